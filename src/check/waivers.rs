//! A waiver names one reason for one exact call, so that an approval covers nothing else.

use authz_policy::Reason;
use authz_provenance::Fingerprint;
use serde_json::Value;

use super::prepare::PreparedCall;

/// Arguments of a shell tool that a model words anew each time, and that change nothing of what is run.
const REMARKS: [&str; 7] = [
    "description",
    "explanation",
    "justification",
    "max_output_tokens",
    "timeout",
    "timeout_ms",
    "yield_time_ms",
];

/// One for each reason.
pub(super) fn waivers(call: &PreparedCall<'_>, reasons: &[Reason]) -> Vec<Fingerprint> {
    match without_remarks(call) {
        Some(essence) => bound_to(&essence.to_string(), call, reasons),
        None => bound_to(&call.json, call, reasons),
    }
}

/// The waivers as the first release stored them, in which every argument counts.
pub(super) fn literal_waivers(call: &PreparedCall<'_>, reasons: &[Reason]) -> Vec<Fingerprint> {
    bound_to(&call.json, call, reasons)
}

fn without_remarks(call: &PreparedCall<'_>) -> Option<Value> {
    let tool = call.authz.policy().tools.get(&*call.action.tool).filter(|tool| tool.is_shell)?;
    let has_role =
        |name: &str| tool.spec.arguments().iter().any(|(_, argument)| argument.to_string() == name);
    let mut arguments = call.action.args.as_object()?.clone();
    arguments.retain(|name, _| !REMARKS.contains(&name.as_str()) || has_role(name));
    Some(arguments.into())
}

fn bound_to(json: &str, call: &PreparedCall<'_>, reasons: &[Reason]) -> Vec<Fingerprint> {
    let environment = &call.authz.runtime.environment;
    let args = environment.key.digest(json.as_bytes()).to_string();
    let waiver = |reason: &Reason| {
        let mut parts = vec![&*call.action.tool, &args, reason.subject(), reason.objection()];
        parts.extend(call.action.cwd.as_deref());
        environment.fingerprint(&parts)
    };
    reasons.iter().map(waiver).collect()
}
