//! A claim as a monitor: labels and facts of its own that follow the calls, and the calls that breach it.

use authz_policy::compile::{Property, any_covers};
use cap_pattern::{Kind, Pattern};
use fava_smt::proof::{Effect, Formula, Model};
use tool_effects::Basis;

use crate::{
    classes::Partition,
    symbolic_policy::{SymbolicPolicy, SymbolicUse},
    symbols::{Symbol, Symbols},
};

pub(crate) struct Monitor<'a> {
    property: &'a Property,
    /// The label that `after` leaves.
    after: usize,
    /// The fact that `unless_passed` establishes.
    passed: usize,
    /// Each step of a task, with the fact that it is done.
    stages: Vec<(&'a [Pattern], usize)>,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(property: &'a Property, symbols: &Symbols<'_>) -> Monitor<'a> {
        let stages = property.possible.chunks(1).enumerate();
        Monitor {
            property,
            after: symbols.number(Symbol::MonitorAfter),
            passed: symbols.number(Symbol::MonitorPassed),
            stages: stages.map(|(at, stage)| (stage, symbols.number(Symbol::MonitorStage(at)))).collect(),
        }
    }

    pub(crate) fn divide(&self, partition: &mut Partition) {
        let Property { never, except, after, unless_passed, since, possible, .. } = self.property;
        for patterns in [never, except, after, unless_passed, since]
            .map(Vec::as_slice)
            .into_iter()
            .chain(possible.chunks(1))
        {
            partition.add(patterns);
        }
    }

    pub(crate) fn start(&self, model: &mut Model) {
        if self.property.only_if_changed {
            model.grant(self.passed);
        }
    }

    /// Adds what the claim makes of a capability to what the policy does.
    pub(crate) fn follow(&self, policy: &SymbolicPolicy<'_>, used: &SymbolicUse<'_>, effect: &mut Effect) {
        if !self.stages.is_empty() {
            effect.denied = effect.denied.clone() | std::mem::take(&mut effect.asked);
        }
        if used.requested.basis == Basis::Possible {
            return;
        }
        let (property, kind) = (self.property, used.requested.capability.kind());
        let covers = |patterns: &[Pattern]| any_covers(patterns, used.requested.capability);
        effect.labels.extend(covers(&property.after).then_some(self.after));
        effect.shows.extend(covers(&property.unless_passed).then_some((self.passed, Formula::TRUE)));
        effect.voids.extend(covers(&property.since).then_some(self.passed));

        let is_named = !used.is_stale && (used.requested.basis == Basis::Stated || kind == Kind::Tool);
        let mut is_due = Formula::TRUE;
        for (at, &(stage, done)) in self.stages.iter().enumerate() {
            let is_next = std::mem::replace(&mut is_due, Formula::Holds(done));
            match is_named && covers(stage) {
                true if at + 1 == self.stages.len() => effect.breach_if_allowed = is_next,
                true => effect.shows.push((done, is_next)),
                false => {}
            }
        }

        // Data leaves by `git push` as well as by a host that is spelt out.
        let is_flow = !(property.carrying.is_empty() && property.after.is_empty());
        let counts = is_named || is_flow && matches!(kind, Kind::Net | Kind::Send);
        if counts && covers(&property.never) && !covers(&property.except) {
            let carried = property.carrying.iter().map(|mark| policy.carries(mark, |_| true));
            let after = (!property.after.is_empty()).then_some(Formula::Carries(self.after));
            let owed = (!property.unless_passed.is_empty()).then(|| !Formula::Holds(self.passed));
            let breach = Formula::all(carried.chain(after).chain(owed));
            if property.even_if_approved {
                effect.breach_if_approved = breach;
            } else {
                effect.breach_if_allowed = breach;
            }
        }
    }
}

/// An old policy is the monitor of a new one: it stops nothing, and its objections are breaches.
pub(crate) fn held_against(new: Effect, old: Effect) -> Effect {
    fn both<T: Ord>(mut new: Vec<T>, old: Vec<T>) -> Vec<T> {
        new.extend(old);
        new.sort();
        new.dedup();
        new
    }
    Effect {
        labels: both(new.labels, old.labels),
        returns: both(new.returns, old.returns),
        shows: both(new.shows, old.shows),
        voids: both(new.voids, old.voids),
        breach_if_allowed: old.asked,
        breach_if_approved: old.denied,
        ..new
    }
}
