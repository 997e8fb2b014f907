//! Clauses with no negation, which may put one thing before another.

use super::{Reader, Unresolved};
use crate::directives::{
    Prerequisite, Sample,
    clause::{Clause, Link, Separator},
    lexicon::{Marker, Verb, World},
    mood,
    phrase::Phrase,
    prerequisite::prerequisites,
    selection::{self, Selected},
};

impl<'a, 't> Reader<'a, 't, '_> {
    pub(super) fn demand(&mut self, at: usize, clause: &Clause<'_>, links: &[&Clause<'_>]) {
        let is_command = mood::is_command(clause, self.context);
        let linked = match links {
            [] if is_command => return self.demand_alone(at, clause),
            [linked] => linked,
            _ => return,
        };
        // "Commit only when I say so", and not "when I say so, commit only your own changes".
        let is_only_then = clause.has(Marker::Only) && linked.range().start > clause.range().start;
        match linked.link {
            Some(Link::Before) => self.demand_before(at, clause, linked),
            Some(Link::After | Link::If) if is_only_then && linked.mentions(Marker::Human) => {
                self.prohibit(clause.selections(), true);
            }
            Some(Link::After | Link::If) if is_command => self.demand_after(clause, linked),
            Some(Link::After) if clause.mentions(Marker::Only) => {
                self.found.unresolved.push(Unresolved::Order { first: linked.range(), then: clause.range() });
            }
            Some(Link::Without)
                if !self.context.is_in_file && (is_command || mood::starts_like_a_command(clause)) =>
            {
                self.lift(clause);
                self.prohibit(linked.selections(), false);
                self.found.unresolved.push(Unresolved::Prohibition(linked.range()));
            }
            Some(Link::Instead | Link::Except) if is_command => self.lift(clause),
            _ => {}
        }
    }

    /// "Only edit `src/`", "run the tests, then commit", "commit, but run the tests first", or just "commit".
    fn demand_alone(&mut self, at: usize, clause: &Clause<'_>) {
        if self.context.is_in_file {
            return;
        }
        let selected = clause.selections();
        let is_change =
            |phrase: &Phrase<'_>| phrase.verbs.contains(&Verb::Change) && !phrase.objects.is_empty();
        if clause.has(Marker::Only)
            && clause.phrases().all(is_change)
            && selected.len() == clause.phrases().count()
        {
            self.prohibit(Vec::from_iter(Selected::all_other_files(&selected)), false);
        }
        let order = match self.command_before(at) {
            Some(earlier) if clause.separator == Separator::Then => Some((earlier, clause)),
            Some(earlier) if clause.has(Marker::First) => Some((clause, earlier)),
            _ => None,
        };
        if let Some((first, then)) = order {
            // A bare "then" may only tell a story, except where a check comes before handing work over.
            let (mut waits_for, mut gated) = (prerequisites(first, self.own_checks), then.selections());
            if !first.has(Marker::First) {
                waits_for.retain(|one| !one.since.is_empty());
                gated.retain(Selected::is_final);
            }
            gated.retain(|one| !one.is_blanket);
            self.oblige(&gated, &waits_for);
        }
        self.lift(clause);
    }

    fn command_before(&self, at: usize) -> Option<&'a Clause<'t>> {
        let earlier = self.clauses.get(at.checked_sub(1)?)?;
        (earlier.link.is_none() && !earlier.is_negated() && mood::is_command(earlier, self.context))
            .then_some(earlier)
    }

    /// "Run the tests before you push."
    fn demand_before(&mut self, at: usize, clause: &Clause<'_>, linked: &Clause<'_>) {
        let waits_for = prerequisites(clause, self.own_checks);
        let points_back = |verb| {
            linked.phrases().all(|phrase| {
                phrase.is_understood() && phrase.objects.is_empty() && phrase.verbs.contains(&verb)
            })
        };
        let gated = match linked.selections() {
            // "Read a file before you edit it."
            none if none.is_empty() && points_back(Verb::Change) => {
                waits_for.iter().filter_map(selection::writing_of).collect()
            }
            // "Commit, but run the tests before you do."
            none if none.is_empty() && points_back(Verb::Run) => {
                self.command_before(at).map(Clause::selections).unwrap_or_default()
            }
            gated => gated,
        };
        if gated.is_empty() {
            self.found.unresolved.push(Unresolved::Order { first: clause.range(), then: linked.range() });
        } else if mood::is_command(clause, self.context) {
            self.oblige(&gated, &waits_for);
        }
    }

    /// "Push once the tests pass."
    fn demand_after(&mut self, clause: &Clause<'_>, linked: &Clause<'_>) {
        let changes = linked.selections();
        if !changes.is_empty() && changes.iter().all(|one| matches!(one.selection.sample, Sample::Write(_))) {
            return self.demand_on_change(clause, linked, &changes);
        }
        let waits_for = prerequisites(linked, self.own_checks);
        let is_about_success =
            !linked.has(Marker::Failure) && (linked.link == Some(Link::After) || linked.has(Marker::Success));
        if waits_for.is_empty() || !is_about_success {
            return;
        }
        // "After the commit, run the tests" does not keep them from running earlier.
        let mut gated = clause.selections();
        gated.retain(|one| one.is_final() || clause.has(Marker::Only));
        self.oblige(&gated, &waits_for);
        self.lift(clause);
    }

    /// "After changing `api/`, run `make gen`", or "when you change it, read `api/NOTES.md`".
    fn demand_on_change(&mut self, clause: &Clause<'_>, linked: &Clause<'_>, changes: &[Selected]) {
        let is_read = |one: &Prerequisite| matches!(one.sample, Sample::Read(_));
        let (mut reads, mut others): (Vec<_>, Vec<_>) =
            prerequisites(clause, self.own_checks).into_iter().partition(is_read);
        reads.retain(|read| linked.link == Some(Link::If) && !read.same_target);
        self.oblige(changes, &reads);

        // Nothing says when the work is over, so it is the commit that waits.
        let commit = World::get()
            .thing("commit")
            .and_then(|commit| Selected::of_thing(commit, commit.usual_meaning()?));
        others.retain(|one| !one.since.is_empty() || matches!(one.sample, Sample::Write(_)));
        for one in &mut others {
            one.since = changes.iter().map(|change| change.selection.pattern.clone()).collect();
            one.change = changes.first().map(|change| change.selection.sample.clone());
            one.only_if_changed = true;
        }
        self.oblige(commit.as_slice(), &others);
    }
}
