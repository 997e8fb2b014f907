//! The last step: every decision goes on record, refusals included.

use std::mem::take;

use authz_policy::{Reason, Verdict};
use authz_session::{NewEntry, Position, Reservation, Transaction, effect_reason};

use super::{
    approvals::Consent,
    prepare::PreparedCall,
    reserve::{PendingDecision, PendingOutcome},
};
use crate::{Answer, Authorizer, Error, permit::PermitData, wording::on_record};

/// Where the decision landed, unless another process got there first.
pub(super) fn journal(
    transaction: &mut Transaction<'_>,
    call: &PreparedCall<'_>,
    consent: Option<&Consent<'_>>,
    decision: &mut PendingDecision,
) -> Result<Option<Position>, Error> {
    let (outcome, effect) = match &decision.outcome {
        PendingOutcome::Allow(data) => {
            (permit_outcome(data), data.reservation.as_ref().map(Reservation::lineage))
        }
        PendingOutcome::Ask(_) => ("ask", None),
        PendingOutcome::Deny(_) => ("deny", None),
        PendingOutcome::Done(stored) => ("done", Some(stored.effect)),
    };
    let changes = take(&mut decision.changes);
    let (reasons, is_quotable) = (decision.reasons(), decision.may_quote(call));
    let sentence = |reason| on_record(reason, is_quotable);
    let (event, decided_by) = match consent {
        Some(consent) => ("resolve", consent.answer.decider()),
        None if matches!(&decision.outcome, PendingOutcome::Allow(data) if data.needs_confinement) => {
            ("check", "allow_if_confined")
        }
        None => ("check", reasons.first().and_then(Reason::rule).unwrap_or("policy")),
    };
    Ok(transaction.append(NewEntry {
        event,
        agent: &call.authz.caller.agent,
        tool: &call.action.tool,
        arguments: Some(call.authz.runtime.environment.excerpt(&call.json, is_quotable)),
        result: None,
        outcome,
        started: Some(call.started),
        label: Some(decision.label.clone()),
        decided_by: decided_by.into(),
        reasons: reasons.iter().map(sentence).chain(effect.map(effect_reason)).collect(),
        changes,
        premise: call.shared.premise(),
    })?)
}

fn permit_outcome(data: &PermitData) -> &'static str {
    match data.assessment.verdict() {
        Verdict::Allow if data.is_retry => "would be done",
        Verdict::Allow => "allow",
        Verdict::Ask => "would ask",
        Verdict::Deny => "would deny",
    }
}

/// Records an answer for which no call could be loaded.
pub(super) fn journal_unusable_answer(
    authz: &Authorizer,
    answer: &Answer,
    reason: &Reason,
) -> Result<(), Error> {
    Ok(authz.session.record(NewEntry {
        outcome: "deny",
        decided_by: answer.decider().into(),
        reasons: vec![reason.to_string()],
        ..NewEntry::of("resolve", Vec::new())
    })?)
}
