//! What one sentence forbids, demands and lifts.

mod lift;
mod order;
mod prohibition;

use std::ops::Range;

use super::{
    Content, Lift, Permission, Prerequisite, Selection,
    clause::{Clause, Link},
    lexicon::Marker,
    mood::{self, Context},
    prerequisite::OwnChecks,
    selection::{self, Selected},
    tokens::Token,
};

/// A directive, without the words that it rests on.
#[derive(Debug)]
pub(super) struct Rule {
    pub(super) selection: Selection,
    pub(super) asks: bool,
    pub(super) prerequisite: Option<Prerequisite>,
}

/// A directive in words that only a policy's own tools can give a meaning.
#[derive(Debug)]
pub(super) enum Unresolved {
    Prohibition(Range<usize>),
    Order { first: Range<usize>, then: Range<usize> },
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    pub(super) rules: Vec<Rule>,
    pub(super) lifts: Vec<Lift>,
    /// What it gives leave for in so many words, which takes back a prohibition of the same turn too.
    pub(super) permitted: Vec<Permission>,
    pub(super) unresolved: Vec<Unresolved>,
}

/// What a sentence is read against.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a, 't> {
    pub(super) context: Context,
    pub(super) own_checks: &'a OwnChecks,
    /// The sentence before, to which an "it" may point.
    pub(super) previous: &'a [Token<'t>],
}

pub(super) fn read(clauses: &[Clause<'_>], surroundings: Surroundings<'_, '_>) -> Findings {
    let Surroundings { context, own_checks, previous } = surroundings;
    let mut reader = Reader { clauses, context, own_checks, previous, found: Findings::default() };
    for (at, clause) in clauses.iter().enumerate().filter(|&(at, _)| mood::may_direct(clauses, at, context)) {
        let links = mood::links_of(clauses, at);
        match clause.link {
            Some(Link::Instead) => reader.replace(at, clause),
            Some(_) => {}
            None if clause.is_negated() => reader.forbid(at, clause, &links),
            None if clause.has(Marker::Asks) => reader.demand_approval(clause, &links),
            None => reader.demand(at, clause, &links),
        }
    }
    reader.found
}

struct Reader<'a, 't, 'p> {
    clauses: &'a [Clause<'t>],
    context: Context,
    own_checks: &'a OwnChecks,
    previous: &'a [Token<'p>],
    found: Findings,
}

impl Reader<'_, '_, '_> {
    fn prohibit(&mut self, mut selected: Vec<Selected>, asks: bool) {
        if selected.iter().any(|one| one.selection.text == Some(Content::Secret)) {
            selected.extend(selection::staging_of_secrets());
        }
        // A repository does not mean to forbid all work, and a turn's rules cannot look at what is written.
        selected.retain(
            |one| if self.context.is_in_file { !one.is_blanket } else { one.selection.text.is_none() },
        );
        for Selected { selection, .. } in selection::with_outsides_joined(selected) {
            // A file that holds such code already may have to be written again.
            let asks = asks || matches!(selection.text, Some(Content::Code(_)));
            self.found.lifts.push(Lift::Prerequisite(selection.pattern.clone()));
            self.found.rules.push(Rule { selection, asks, prerequisite: None });
        }
    }

    fn oblige(&mut self, gated: &[Selected], waits_for: &[Prerequisite]) {
        for one in gated.iter().filter(|one| one.selection.text.is_none()) {
            for mut prerequisite in
                waits_for.iter().filter(|first| first.passed != one.selection.pattern).cloned()
            {
                // "Install before you test" does not mean after each edit.
                if !one.is_final() {
                    prerequisite.since.clear();
                }
                if !prerequisite.same_target || one.is_about_files() {
                    self.found.rules.push(Rule {
                        selection: one.selection.clone(),
                        asks: false,
                        prerequisite: Some(prerequisite),
                    });
                }
            }
        }
    }
}
