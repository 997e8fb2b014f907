//! Facts about the past, such as "the tests have passed since the last edit", and how one call bears on them.

use std::path::Path;

use cap_pattern::{Capability, Kind, Match, Pattern};
use fava_graph::Fact;
use fava_ir::Obligation;
use tool_effects::{Basis, Effects, Step};

use crate::{Call, selector::any_covers};

/// A fact, with what establishes it and what voids it.
#[derive(Clone, Debug)]
pub struct Watch {
    fact: Fact,
    pub(crate) passed: Vec<Pattern>,
    pub(crate) since: Vec<Pattern>,
    holds_at_first: bool,
}

impl Watch {
    /// The name says all that the fact means, so that a changed rule cannot inherit the old one's fact.
    pub(crate) fn new(passed: Vec<Pattern>, since: Vec<Pattern>, holds_at_first: bool) -> Watch {
        let list =
            |patterns: &[Pattern]| patterns.iter().map(Pattern::as_str).collect::<Vec<_>>().join(" or ");
        let fact = match (since.as_slice(), holds_at_first) {
            ([], _) => format!("{} succeeded", list(&passed)),
            (_, false) => format!("{} succeeded, with no {} since", list(&passed), list(&since)),
            (_, true) => format!("{} succeeded after the last {}", list(&passed), list(&since)),
        };
        Watch { fact: fact.into(), passed, since, holds_at_first }
    }

    /// Watches what an obligation of the task waits for.
    pub fn of_task(fact: Fact, obligation: &Obligation) -> Watch {
        Watch {
            fact,
            passed: vec![obligation.passed.clone()],
            since: obligation.since.clone(),
            holds_at_first: false,
        }
    }

    /// Its name.
    pub fn fact(&self) -> &Fact {
        &self.fact
    }

    /// Whether it holds in a new session.
    pub fn holds_at_first(&self) -> bool {
        self.holds_at_first
    }

    fn is_shown_by(&self, step: &Step, workspace: &str) -> bool {
        // Tests that pass in another project say nothing of the files that are watched.
        let is_here = |cwd: &str| {
            Path::new(cwd).starts_with(workspace)
                || self.may_void(&Capability::tree(Kind::FileWrite, cwd))
                    && !Path::new(workspace).starts_with(cwd)
        };
        let runs_here = || step.possible_cwds().next().is_some() && step.possible_cwds().all(is_here);
        (!self.is_about_files() || runs_here())
            && step.effects().iter().any(|effect| {
                effect.basis() != Basis::Possible && any_covers(&self.passed, effect.capability())
            })
    }

    fn is_voided_by(&self, step: &Step) -> bool {
        step.writes_unknown() && self.is_about_files()
            || step.effects().iter().any(|effect| self.may_void(effect.capability()))
    }

    fn is_about_files(&self) -> bool {
        self.since
            .iter()
            .flat_map(Pattern::kinds)
            .any(|kind| matches!(kind, Kind::FileWrite | Kind::FileDelete))
    }

    fn may_void(&self, capability: &Capability) -> bool {
        self.since.iter().any(|pattern| pattern.matches(capability) != Match::No)
    }
}

/// How one call bears on the watched facts.
#[derive(Clone, Debug, Default)]
pub struct FactPlan {
    voids: Vec<Fact>,
    tests: Vec<Fact>,
    /// For each step, what the call itself has made of a fact by the time that it runs.
    local: Vec<Vec<(Fact, bool)>>,
}

impl FactPlan {
    /// Works it out from the order of the call's steps.
    #[inline]
    pub fn new<'a>(watches: impl Iterator<Item = &'a Watch>, call: &Call<'_>) -> FactPlan {
        let mut plan = FactPlan::default();
        for watch in watches {
            let (voids, tests) = match call.effects() {
                Some(effects) => plan.follow(watch, effects, call.workspace),
                None => (!watch.since.is_empty(), false),
            };
            let tests = tests || any_covers(&watch.passed, &call.itself);
            plan.voids.extend((voids || watch.may_void(&call.itself)).then(|| watch.fact.clone()));
            plan.tests.extend(tests.then(|| watch.fact.clone()));
        }
        plan
    }

    /// Fills in the local facts, and says whether the call voids the fact, and whether its success shows it.
    fn follow(&mut self, watch: &Watch, effects: &Effects, workspace: &str) -> (bool, bool) {
        let steps = effects.steps();
        let those = |test: &dyn Fn(&Step) -> bool| -> Vec<usize> {
            steps.iter().enumerate().filter(|(_, step)| test(step)).map(|(at, _)| at).collect()
        };
        let (proofs, writers) =
            (those(&|step| watch.is_shown_by(step, workspace)), those(&|step| watch.is_voided_by(step)));
        // For each proof, the writes that are not certainly over when it starts. Its own are excused.
        let proofs: Vec<(usize, Vec<usize>)> = (proofs.into_iter())
            .map(|proof| {
                (
                    proof,
                    writers
                        .iter()
                        .copied()
                        .filter(|&w| w != proof && !effects.ends_before(w, proof))
                        .collect(),
                )
            })
            .collect();

        self.local.resize(steps.len(), Vec::new());
        for (user, local) in self.local.iter_mut().enumerate() {
            let too_late = |&writer: &usize| writer == user || effects.ends_before(user, writer);
            if proofs
                .iter()
                .any(|(proof, later)| effects.succeeded_before(*proof, user) && later.iter().all(too_late))
            {
                local.push((watch.fact.clone(), true));
            } else if !writers.iter().all(too_late) {
                local.push((watch.fact.clone(), false));
            }
        }
        let shown: Vec<_> = proofs
            .iter()
            .filter(|(proof, later)| later.is_empty() && effects.success_implies(*proof))
            .collect();
        (writers.iter().any(|writer| shown.iter().all(|(proof, _)| proof != writer)), !shown.is_empty())
    }

    /// The facts that the call voids from the moment that it is permitted.
    pub fn voids(&self) -> &[Fact] {
        &self.voids
    }

    /// The facts that it establishes if it succeeds, and voids if not.
    pub fn tests(&self) -> &[Fact] {
        &self.tests
    }

    pub(crate) fn local(&self, step: usize) -> &[(Fact, bool)] {
        self.local.get(step).map_or(&[], Vec::as_slice)
    }
}
