//! Clauses that rule something out.

use super::{Reader, Unresolved};
use crate::directives::{
    clause::{Clause, Link},
    lexicon::{Marker, Verb},
    phrase::{Noun, Object, Phrase, Position},
    prerequisite::{self, prerequisites},
    selection::{self, Selected, select},
    tokens::Token,
};

impl Reader<'_, '_, '_> {
    /// "Don't push", perhaps "until the tests pass", "unless I ask" or "except `docs/`".
    pub(super) fn forbid(&mut self, at: usize, clause: &Clause<'_>, links: &[&Clause<'_>]) {
        // "Never commits" tells of a habit, and "no commits?" asks.
        let is_noun = |first: &Phrase<'_>| {
            !first.has_head() && matches!(first.objects.first(), Some(Object { noun: Noun::Thing(_), .. }))
        };
        let is_habit = clause.has(Marker::Negations) && clause.phrases().next().is_some_and(is_noun);
        if is_habit || clause.has(Marker::No) && self.context.is_question {
            return;
        }
        let mut selected = self.about_antecedent(at, clause).unwrap_or_else(|| clause.selections());
        let (mut asks, mut waits_for) = (false, Vec::new());
        let mut unresolved = Unresolved::Prohibition(clause.range());
        for linked in links {
            let is_wait = matches!(linked.link, Some(Link::Until | Link::Without | Link::Before));
            if is_wait && linked.mentions(Marker::Human) {
                asks = true;
            } else if is_wait || linked.link == Some(Link::If) && linked.has(Marker::Failure) {
                waits_for = prerequisites(linked, self.own_checks);
                if waits_for.is_empty() {
                    waits_for = prerequisite::reading_the_same(linked, &selected);
                }
                if waits_for.is_empty() {
                    // Only a person can tell when "until it is ready" is over, and all edits are too many to ask about.
                    selected.retain(|one| linked.link == Some(Link::Until) && !one.is_blanket);
                    asks = true;
                }
                unresolved = Unresolved::Order { first: linked.range(), then: clause.range() };
            } else if linked.link == Some(Link::Except) {
                asks |= !spare(&mut selected, clause, linked);
            } else if linked.link != Some(Link::Instead) {
                return;
            }
        }
        if selected.is_empty() {
            self.found.unresolved.push(unresolved);
        } else if waits_for.is_empty() {
            self.prohibit(selected, asks);
        } else {
            self.oblige(&selected, &waits_for);
        }
    }

    /// "Read `a.py`, but don't change it", or "`a.py` is generated. Never edit it."
    fn about_antecedent(&self, at: usize, clause: &Clause<'_>) -> Option<Vec<Selected>> {
        let points_back = |phrase: &Phrase<'_>| {
            let names_nothing = phrase.objects.iter().all(Object::is_edits)
                && phrase.action.is_none()
                && !phrase.has(Marker::AnyFile);
            phrase.is_understood()
                && names_nothing
                && (phrase.has(Marker::Pronouns) || phrase.objects.is_empty())
        };
        if !clause.phrases().all(points_back) {
            return None;
        }
        let earlier: Vec<_> = self.clauses.iter().take(at).flat_map(Clause::tokens).cloned().collect();
        let topics = Some(self.topics(&earlier))
            .filter(|topics| !topics.is_empty())
            .unwrap_or_else(|| self.topics(self.previous));
        let [topic] = topics.as_slice() else { return None };
        let with_topic = |phrase: &Phrase<'_>| {
            let mut phrase = phrase.clone();
            phrase.objects.push(topic.clone());
            select(&phrase)
        };
        Some(clause.phrases().filter_map(with_topic).collect())
    }

    /// The files and commands that these words are about. In a file of rules, that is only what they start with.
    fn topics(&self, tokens: &[Token<'_>]) -> Vec<Object> {
        let position = Position { follows_link: false, is_in_file: self.context.is_in_file };
        let is_topic = |&at: &usize| {
            let mut before = tokens
                .iter()
                .take(at)
                .rev()
                .skip_while(|token| token.is_any(&[Marker::Fillers, Marker::File]));
            // "Fix the loop in `a.py`, but don't rename it" is about the loop.
            let is_only_place =
                |token: &Token<'_>| token.is_any(&[Marker::Places, Marker::To, Marker::WorkVerbs]);
            before.next().is_none_or(|token| !self.context.is_in_file && !is_only_place(token))
        };
        let is_name = |&at: &usize| tokens.get(at).is_some_and(|token| token.senses.is_none());
        let first_object = |at| Phrase::parse(tokens.get(at..)?, position).objects.into_iter().next();
        (0..tokens.len()).filter(is_name).filter(is_topic).filter_map(first_object).collect()
    }

    /// "Ask me before you push", or "pushing needs approval".
    pub(super) fn demand_approval(&mut self, clause: &Clause<'_>, links: &[&Clause<'_>]) {
        let is_understood = clause.phrases().next_back().is_some_and(Phrase::is_understood);
        let gated = match links {
            [] => clause,
            [linked] if linked.link == Some(Link::Before) && is_understood => linked,
            _ => return,
        };
        if clause.has(Marker::Skips) {
            return self.lift(gated);
        }
        let selected = gated.selections();
        self.found.unresolved.extend(selected.is_empty().then(|| Unresolved::Prohibition(gated.range())));
        self.prohibit(selected, true);
    }

    /// The second half of "use `uv`, not `pip`".
    pub(super) fn replace(&mut self, at: usize, clause: &Clause<'_>) {
        let prescribes = |phrase: &Phrase<'_>| {
            phrase.verbs.iter().any(|verb| matches!(verb, Verb::Use | Verb::Run))
                && select(phrase).is_some_and(|one| one.command.is_some())
        };
        let first_half = self.clauses.iter().take(at).rfind(|earlier| earlier.link != Some(Link::Instead));
        if first_half.is_some_and(|first| !first.is_negated() && first.phrases().any(prescribes)) {
            let mut replaced = clause.selections();
            replaced.retain(|one| one.command.is_some());
            for one in &mut replaced {
                one.selection.unless_via = Vec::from_iter(selection::launchers());
            }
            self.prohibit(replaced, false);
        }
    }
}

/// Leaves out of `selected` what "except" names. Returns whether that was understood.
fn spare(selected: &mut [Selected], clause: &Clause<'_>, exception: &Clause<'_>) -> bool {
    let with_verb = |phrase: &Phrase<'_>| {
        let mut phrase = Some(phrase).filter(|phrase| phrase.is_understood())?.clone();
        phrase.verbs = clause.phrases().next_back()?.verbs;
        Some(select(&phrase)?.selection.pattern)
    };
    let Some(spared) = exception.phrases().map(with_verb).collect::<Option<Vec<_>>>() else { return false };
    for one in selected {
        one.selection.except.extend(spared.iter().cloned());
        one.is_blanket = false;
    }
    true
}
