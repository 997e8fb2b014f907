//! `allow_if_confined`: a sandbox stands in for knowing what a command does.

use cap_pattern::{Extent, Kind};
use fava_graph::Labelling;

use super::{
    access::{CallMatcher, within_ceilings},
    assessment::Assessment,
    call::CapabilityUse,
    condition::EvalContext,
    flows,
    table::Ground,
    view::SessionView,
};
use crate::compile::CompiledPolicy;

/// Whether the call is to run confined, and the rules have nothing against it but programs that they do not know and
/// code that is not understood.
pub(super) fn suffices(
    policy: &CompiledPolicy,
    context: &EvalContext<'_>,
    session: &SessionView<'_>,
    own_labels: &[Labelling],
) -> bool {
    let (call, authority) = (context.call, session.authority);
    let passes = |used: CapabilityUse<'_>| {
        let matcher = CallMatcher { context, used: &used, capability: used.capability, authority };
        let objections = policy.access.objections(used.requested(), authority.ring, &matcher);
        objections.iter().all(|objection| is_left_to_sandbox(&used, objection.ground))
    };
    policy.allows_if_confined
        && call.is_confined
        && call.effects().is_some()
        && policy.command(call).is_some()
        && call.uses().all(passes)
        && within_ceilings(call, &authority)
            .and(flows::within_clearance(policy, call, own_labels))
            .and(flows::assess(policy, context, session, own_labels))
            == Assessment::Allow
}

fn is_left_to_sandbox(used: &CapabilityUse<'_>, ground: Ground<'_>) -> bool {
    let kind = used.capability.kind();
    let is_unknown_file = kind.is_file() && used.capability.extent() == Extent::Unknown;
    match ground {
        Ground::Unmatched => kind == Kind::Exec || is_unknown_file,
        Ground::MaybeDenied(_) => is_unknown_file,
        // A sandbox lets a program delete what it may write, so it would not enforce this one.
        Ground::Asked(_) => is_unknown_file && kind != Kind::FileDelete,
        Ground::Denied(_) | Ground::PartlyDenied(_) | Ground::MaybeRun(_) | Ground::AboveRing(_) => false,
    }
}
