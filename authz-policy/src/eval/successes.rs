//! Facts that expire, and facts that hold for one value: "this very file was read".
//!
//! The permission graph knows only whether a fact was established. When, and for what, is kept here.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use authz_provenance::{Fingerprint, scalars};
use cap_pattern::Extent;
use fava_graph::Fact;
use tool_effects::{ArgPath, Effect};

use super::{
    call::{Call, CapabilityUse},
    facts::is_surely_one_of,
    view::SessionView,
};
use crate::compile::{Join, WatchedFact};

/// When each such fact was last established, by the keyed hash of its name and its value.
#[derive(Debug, Default)]
pub struct Successes(HashMap<Fingerprint, SystemTime>);

impl Successes {
    /// A call that was checked at `time` has succeeded.
    pub fn record(&mut self, successes: &[Fingerprint], time: SystemTime) {
        for &success in successes {
            self.0.entry(success).and_modify(|latest| *latest = time.max(*latest)).or_insert(time);
        }
    }
}

/// What such facts come to for one call.
#[derive(Clone, Debug, Default)]
pub(super) struct QualifiedFacts {
    pub(super) if_successful: Vec<Fingerprint>,
    pub(super) expired: Vec<Fact>,
    joins: Vec<(Fact, Met)>,
}

#[derive(Clone, Debug)]
enum Met {
    ByCall(bool),
    /// For these targets, each in its step.
    ByTargets(HashSet<(usize, String)>),
}

impl QualifiedFacts {
    /// `is_tested` says that the call establishes the fact if it succeeds.
    pub(super) fn add(
        &mut self,
        fact: &WatchedFact,
        is_tested: bool,
        call: &Call<'_>,
        session: &SessionView<'_>,
    ) {
        let key = |value: &str| Fingerprint::of(session.spender.key, &["fact", &fact.name, value]);
        // A success that lies in the future was dated by another clock, and counts for nothing.
        let is_fresh = |time: &SystemTime| {
            let age = session.now.duration_since(*time);
            fact.terms.lifetime.is_none_or(|lifetime| age.is_ok_and(|age| age <= lifetime))
        };
        let holds = |value: &str| session.successes.0.get(&key(value)).is_some_and(is_fresh);
        match &fact.terms.join {
            None => {
                self.expired.extend((!holds("")).then(|| fact.name.clone()));
                self.if_successful.extend(is_tested.then(|| key("")));
            }
            Some(Join::Argument { own, earlier }) => {
                let needed = values(own, call);
                let is_met = !needed.is_empty() && needed.iter().all(|value| holds(value));
                self.joins.push((fact.name.clone(), Met::ByCall(is_met)));
                self.if_successful
                    .extend(values(earlier, call).iter().filter(|_| is_tested).map(|value| key(value)));
            }
            // A sandbox asks about one file for all that are like it, so no single file may answer.
            Some(Join::Target) if call.is_supposed => {
                self.joins.push((fact.name.clone(), Met::ByCall(false)))
            }
            Some(Join::Target) => {
                let (met, shown) = join_targets(fact, call, holds);
                self.joins.push((fact.name.clone(), Met::ByTargets(met)));
                self.if_successful.extend(shown.into_iter().map(key));
            }
        }
    }

    /// Whether each fact with a join holds for this capability.
    pub(super) fn joined<'a>(
        &'a self,
        used: &'a CapabilityUse<'_>,
    ) -> impl Iterator<Item = (&'a Fact, bool)> {
        self.joins.iter().map(|(fact, met)| match met {
            Met::ByCall(is_met) => (fact, *is_met),
            Met::ByTargets(targets) => {
                let is_met = |step| targets.contains(&(step, used.capability.target().into()));
                (fact, used.capability.extent() == Extent::Exact && used.step().is_some_and(is_met))
            }
        })
    }
}

/// Each value of an argument, as text, so that `7` and `"7"` are one.
fn values(argument: &ArgPath, call: &Call<'_>) -> Vec<String> {
    let selected = argument.select(call.args()).filter(|_| argument.fits(call.args()));
    selected.flat_map(scalars).map(String::from).collect()
}

/// The targets for which the fact holds, each with its step, and those for which the call's success establishes it.
fn join_targets<'a>(
    fact: &WatchedFact,
    call: &'a Call<'_>,
    holds: impl Fn(&str) -> bool,
) -> (HashSet<(usize, String)>, Vec<&'a str>) {
    let (mut met, mut shown) = (HashSet::new(), Vec::new());
    let Some(effects) = call.effects() else { return (met, shown) };
    let mut tested_by = HashMap::<&str, Vec<usize>>::new();
    for (number, step) in effects.steps().iter().enumerate() {
        let exact = || step.effects().iter().filter(|effect| effect.capability().extent() == Extent::Exact);
        for target in exact().map(|effect| effect.capability().target()) {
            let mut earlier = tested_by.get(target).into_iter().flatten();
            if earlier.any(|&earlier| effects.succeeded_before(earlier, number)) || holds(target) {
                met.insert((number, target.into()));
            }
        }
        // `ls` names a file, and does not read it.
        let tests = |effect: &&Effect| !effect.is_name_only() && is_surely_one_of(&fact.terms.passed, effect);
        for target in exact().filter(tests).map(|effect| effect.capability().target()) {
            tested_by.entry(target).or_default().push(number);
            shown.extend(effects.success_implies(number).then_some(target));
        }
    }
    (met, shown)
}
