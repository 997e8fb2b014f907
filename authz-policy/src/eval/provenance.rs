//! Task scope and vouched targets. They bind an effectful call once untrusted data feeds it, or the task is risky.

use std::{collections::HashSet, ptr};

use authz_provenance::{Lookup, Scope, ToolCall, ToolRules, Unvouched, Vouching};
use cap_pattern::{Capability, Kind};
use ifc_lattice::Mark;
use tool_effects::Basis;

use super::{assessment::Assessment, call::Call, condition::EvalContext, view::SessionView};
use crate::{
    compile::{CompiledPolicy, any_covers},
    reason::{Reason, ReasonKind, Verdict},
};

/// With provenance on, it also returns where the call's targets came from, and what its result may vouch for.
pub(super) fn assess(
    policy: &CompiledPolicy,
    context: &EvalContext<'_>,
    session: &SessionView<'_>,
) -> (Assessment, Option<Box<(Vouching, Lookup)>>) {
    let (call, provenance) = (context.call, &policy.provenance);
    let is_untrusted = provenance.enabled && context.marks.contains(&Mark::Untrusted);
    let traced = provenance.enabled.then(|| Box::new(trace(policy, call, session, is_untrusted)));
    let because = match session.scope.risk() {
        _ if !call.is_effectful() => return (Assessment::Allow, traced),
        _ if is_untrusted => "The session has seen untrusted content.".into(),
        Some(posture) => format!("The task is {posture}."),
        None => return (Assessment::Allow, traced),
    };
    let unvouched = traced.iter().flat_map(|traced| &traced.0.unvouched).map(unvouched);
    let unasked = unasked(policy, session.scope, call).into_iter().map(|effect| {
        Reason::new(Verdict::Ask, ReasonKind::OutOfScope, effect, "the task did not ask for this")
            .advising(&because)
    });
    (Assessment::all(unvouched.chain(unasked)), traced)
}

fn trace(
    policy: &CompiledPolicy,
    call: &Call<'_>,
    session: &SessionView<'_>,
    is_untrusted: bool,
) -> (Vouching, Lookup) {
    let undeclared = ToolRules::default();
    let tool_call = ToolCall {
        rules: call.tool.map_or(&undeclared, |tool| &tool.provenance),
        args: call.args(),
        effects: call.effects(),
        is_shell: call.is_shell(),
    };
    let vouching = if call.is_effectful() {
        policy.provenance.vouch(session.origins, &tool_call, is_untrusted)
    } else {
        Vouching::default()
    };
    (vouching, policy.provenance.lookup(session.origins, &tool_call, is_untrusted))
}

fn unvouched(target: &Unvouched) -> Reason {
    let advice = match &target.seen_in {
        Some(place) => format!("It came only from {place}."),
        None => "It is not in the user's words or in a trusted field.".into(),
    };
    let objection = format!("nobody trusted gave this {}", target.kind);
    Reason::new(Verdict::Ask, ReasonKind::Unvouched, &target.value, objection).advising(&advice)
}

/// The effects of an effectful call that nobody asked for.
fn unasked<'a>(policy: &CompiledPolicy, scope: &Scope, call: &'a Call<'_>) -> Vec<&'a Capability> {
    let stated = || call.uses().filter(|used| used.basis == Basis::Stated);
    let destinations: Vec<_> = stated()
        .map(|used| used.capability)
        .filter(|sink| matches!(sink.kind(), Kind::Send | Kind::Net))
        .collect();
    let is_asked =
        |effect| any_covers(&policy.provenance.incidental, effect) || scope.covers(effect, &destinations);
    if is_asked(&call.itself) {
        return Vec::new();
    }
    // Where a command reaches belongs to that command, if it was asked for. Its targets are vouched apart.
    let asked_steps: HashSet<_> = stated()
        .filter(|used| used.capability.kind() == Kind::Exec && is_asked(used.capability))
        .filter_map(|used| used.step())
        .collect();
    let reached: HashSet<_> = stated()
        .filter(|used| matches!(used.capability.kind(), Kind::Net | Kind::Send | Kind::Credential))
        .filter(|used| used.step().is_some_and(|step| asked_steps.contains(&step)))
        .map(|used| ptr::from_ref(used.capability))
        .collect();
    let effects: Vec<_> = call.effectful().collect();
    if effects.is_empty() {
        return vec![&call.itself];
    }
    effects
        .into_iter()
        .filter(|&effect| !reached.contains(&ptr::from_ref(effect)) && !is_asked(effect))
        .collect()
}
