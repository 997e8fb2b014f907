use std::collections::HashSet;

use cap_pattern::{Capability, Kind, Match, Pattern};
use fava_ir::{Ir, Posture};
use tool_effects::{Basis, Effect, Effects};

use super::Provenance;
use crate::{Call, Reason, ReasonKind, Verdict, selector::any_covers};

/// The effects that the user has asked for so far.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Each effect, with the sinks that it is limited to, if any.
    asked: Vec<(Pattern, Vec<Pattern>)>,
    risk: Option<Posture>,
}

impl Scope {
    /// Adds one turn's task. A calm turn does not clear an earlier one's risk.
    pub fn extend(&mut self, task: &Ir) {
        for action in &task.actions {
            let sinks = task.sinks.iter().filter(|sink| action.to.contains(&sink.id));
            let asked = (action.effect.clone(), sinks.map(|sink| sink.target.clone()).collect());
            if !self.asked.contains(&asked) {
                self.asked.push(asked);
            }
        }
        self.risk = self.risk.or(Some(task.posture).filter(|&posture| posture != Posture::Benign));
    }

    pub(crate) fn risk(&self) -> Option<Posture> {
        self.risk
    }

    fn covers(&self, effect: &Capability, call: &Call<'_>) -> bool {
        let reached =
            || call.stated().filter(|capability| matches!(capability.kind(), Kind::Send | Kind::Net));
        self.asked.iter().any(|(asked, sinks)| {
            asked.matches(effect) == Match::Yes
                && (sinks.is_empty() || reached().all(|sink| any_covers(sinks, sink)))
        })
    }
}

impl Provenance {
    /// The effects of an effectful call that nobody asked for. `because` says why that matters now.
    pub(crate) fn out_of_scope(&self, scope: &Scope, call: &Call<'_>, because: &str) -> Vec<Reason> {
        let asked = |effect| any_covers(&self.incidental, effect) || scope.covers(effect, call);
        if asked(&call.itself) {
            return Vec::new();
        }
        let effects: Vec<_> = call.effectful().collect();
        // Where a command reaches belongs to that command, if it was asked for. Its targets are vouched apart.
        let steps = call.effects().into_iter().flat_map(Effects::steps).map(|step| {
            step.effects().iter().filter(|effect| effect.basis() == Basis::Stated).map(Effect::capability)
        });
        let commands =
            steps.filter(|step| step.clone().any(|effect| effect.kind() == Kind::Exec && asked(effect)));
        let reached: HashSet<_> = commands
            .flatten()
            .filter(|effect| matches!(effect.kind(), Kind::Net | Kind::Send | Kind::Credential))
            .map(std::ptr::from_ref)
            .collect();
        let asked = |effect| reached.contains(&std::ptr::from_ref(effect)) || asked(effect);
        let reason = |effect: &Capability| {
            Reason::new(Verdict::Ask, ReasonKind::OutOfScope, effect, "the task did not ask for this")
                .advising(because)
        };
        match effects.as_slice() {
            [] => vec![reason(&call.itself)],
            _ => effects.into_iter().filter(|&effect| !asked(effect)).map(reason).collect(),
        }
    }
}
