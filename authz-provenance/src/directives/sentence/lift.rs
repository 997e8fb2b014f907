//! Whoever tells the agent to do something no longer forbids it.

use super::Reader;
use crate::directives::{
    Lift, Permission,
    clause::{Clause, NEGATIONS},
    lexicon::{Marker, Verb},
    mood,
    phrase::Phrase,
    scan::Kind,
    selection::{self, ANY_WRITE, Selected, select},
};

impl Reader<'_, '_, '_> {
    pub(super) fn lift(&mut self, clause: &Clause<'_>) {
        let is_hedged = |phrase: &&Phrase<'_>| phrase.rest.iter().any(|token| token.is_any(&NEGATIONS));
        let mut asked = Vec::new();
        for phrase in clause.phrases().filter(|phrase| !is_hedged(phrase)) {
            if phrase.has(Marker::Skips) {
                self.found.lifts.extend(select(phrase).map(|one| Lift::Prerequisite(one.selection.pattern)));
            } else {
                asked.extend(asked_for(phrase).iter().map(|one| Permission::of(&one.selection)));
            }
        }
        if asked.is_empty() && mood::sets_work(clause) {
            let places: Vec<_> = places_of_work(clause).map(|one| Permission::of(&one.selection)).collect();
            asked = if places.is_empty() {
                Vec::from_iter(ANY_WRITE.parse().ok().map(Permission::new))
            } else {
                places
            };
        }
        if clause.mentions(Marker::Anyway) {
            self.found.lifts.extend(asked.iter().map(|one| Lift::Wait(one.effect.clone())));
        }
        if clause.has(Marker::Permits) {
            self.found.permitted.extend(asked.iter().cloned());
        }
        self.found.lifts.extend(asked.into_iter().map(Lift::Prohibition));
    }
}

/// What a phrase starts by asking for, whatever follows.
fn asked_for(phrase: &Phrase<'_>) -> Vec<Selected> {
    // "Commit messages should be short" asks for no commit.
    if !phrase.is_understood() && (!phrase.has_head() || phrase.ends_with_verb) {
        return Vec::new();
    }
    let named = select(phrase).filter(|one| phrase.is_understood() || !one.is_blanket);
    // "Push to main" also asks for a push, and "`a.py` is fine now" for whatever was ruled out about it.
    let action = phrase.action.and_then(|action| Selected::of_thing(action, action.usual_meaning()?));
    let verbs =
        [Verb::Change, Verb::Read].into_iter().filter(|_| !phrase.has_head() && phrase.has(Marker::Permits));
    named.into_iter().chain(action).chain(verbs.filter_map(|verb| selection::by_verb(verb, phrase))).collect()
}

/// Writing the `a.py` of "fix the loop in `a.py`".
fn places_of_work<'a>(clause: &'a Clause<'_>) -> impl Iterator<Item = Selected> + 'a {
    let after_place =
        clause.tokens().zip(clause.tokens().skip(1)).filter(|(word, _)| word.is(Marker::Places));
    after_place
        .filter(|(_, name)| name.kind == Kind::Code || name.is_unknown())
        .filter_map(|(_, name)| selection::writing(name.text))
}
