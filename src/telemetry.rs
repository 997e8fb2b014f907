//! The spans of a call. Fields have OpenTelemetry's names where it has one, and quote no more than the journal does.

use authz_policy::Reason;
use tracing::Span;

use crate::wording::on_record;

/// `session` and `tool` repeat two of the other fields, under the names that the first release gave them.
macro_rules! call_span {
    ($name:literal, $authz:expr, $tool:expr, $id:expr) => {{
        let (tool, id): (&str, Option<&str>) = ($tool, $id);
        tracing::info_span!(
            $name,
            gen_ai.conversation.id = $authz.session_id(),
            gen_ai.agent.name = Some($authz.caller.agent.as_str()).filter(|name| !name.is_empty()),
            gen_ai.tool.name = $crate::telemetry::bounded(tool),
            gen_ai.tool.call.id = id.map($crate::telemetry::bounded),
            namespace = $authz.namespace_name(),
            session = $authz.session_id(),
            tool = $crate::telemetry::bounded(tool),
            verdict = tracing::field::Empty,
            security_rule.name = tracing::field::Empty,
            reason = tracing::field::Empty,
            outcome = tracing::field::Empty,
            "error.type" = tracing::field::Empty,
        )
    }};
}
pub(crate) use call_span;

/// A span opens before the call's limits are checked.
pub(crate) fn bounded(name: &str) -> &str {
    const MAX_BYTES: usize = 256;
    name.split_at(name.floor_char_boundary(MAX_BYTES)).0
}

pub(crate) fn record_reason(span: &Span, reason: &Reason, may_quote: bool) {
    span.record("security_rule.name", reason.rule()).record("reason", on_record(reason, may_quote));
}
