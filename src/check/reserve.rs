//! The fourth step: set aside what the decision needs before it is journaled. For an allow that is quota, an
//! at-most-once effect and the labels on its files; for an ask, its arguments.

use authz_policy::{Reason, ReasonKind, Verdict, eval::Assessment};
use authz_session::{Change, LedgerAnswer, Reservation, State, StoredResult};
use ifc_lattice::Label;

use super::{approvals::Approved, asks::open_ask, evaluate::EvaluatedCall, prepare::PreparedCall};
use crate::{Error, Request, in_flight::InFlightCall, permit::PermitData, wording::presentable};

/// A decision that is not yet on record.
pub(super) struct PendingDecision {
    pub(super) outcome: PendingOutcome,
    /// The label of all that feeds the call.
    pub(super) label: Label,
    pub(super) changes: Vec<Change>,
}

pub(super) enum PendingOutcome {
    Allow(Box<PermitData>),
    Ask(Box<Request>),
    Deny(Assessment),
    Done(StoredResult),
}

impl PendingDecision {
    /// For a call that was not evaluated.
    pub(super) fn denial(reason: Reason, state: &State) -> PendingDecision {
        PendingDecision {
            outcome: PendingOutcome::Deny(reason.into()),
            label: state.label(),
            changes: Vec::new(),
        }
    }
}

/// The assessment once the ledger has had its say.
pub(super) struct Budgeted {
    pub(super) assessment: Assessment,
    reservation: Option<Reservation>,
    /// The effect has happened already, and the caller may have this in place of running it.
    done: Option<StoredResult>,
}

pub(super) fn reserve(
    call: &PreparedCall<'_>,
    state: &State,
    evaluated: &EvaluatedCall<'_>,
    approved: Approved,
) -> Result<PendingDecision, Error> {
    let EvaluatedCall { evaluation, .. } = evaluated;
    let has_failed = approved.assessment.reasons().iter().any(|reason| reason.kind() == ReasonKind::Internal);
    let runs_anyway = !has_failed && call.authz.runtime.options.lets_run(approved.assessment.verdict());
    // A lost race would not undo what is stored here, so the shared state must be known to be current.
    if evaluation.budget().is_some()
        || evaluated.call.may_write()
        || approved.assessment.verdict() == Verdict::Ask
    {
        call.shared.confirm()?;
    }
    let Budgeted { assessment, reservation, done } =
        if runs_anyway || approved.assessment == Assessment::Allow {
            reserve_budget(call, evaluated, approved.assessment)?
        } else {
            preview(call, evaluated, approved.assessment)?
        };
    let assessment = assessment.sorted();

    let (outcome, changes) = match (assessment.verdict(), done) {
        (_, Some(stored)) if !runs_anyway => {
            let observed = Change::Observed(stored.label.marks().collect());
            (PendingOutcome::Done(stored), vec![observed])
        }
        (Verdict::Deny, _) if !runs_anyway => {
            (PendingOutcome::Deny(presentable(assessment, call.is_confidential)), Vec::new())
        }
        (Verdict::Ask, _) if !runs_anyway => {
            let (request, changes) = open_ask(call, state, evaluated, assessment)?;
            (PendingOutcome::Ask(Box::new(request)), changes)
        }
        (_, done) => {
            let (in_flight, mut start) = InFlightCall::begin(
                call.authz,
                state,
                &call.action.tool,
                &evaluated.call,
                evaluation,
                call.is_confidential,
            )?;
            start.uses.clone_from(&call.withheld);
            start.provenance = approved.provenance;
            let data = PermitData {
                assessment: presentable(assessment, call.is_confidential),
                is_retry: done.is_some(),
                needs_confinement: evaluation.needs_confinement(),
                changed_args: evaluated.call.changed_args().or(call.rewritten.as_ref()).cloned(),
                reservation,
                call: in_flight,
            };
            (
                PendingOutcome::Allow(Box::new(data)),
                approved.changes.into_iter().chain([Change::Called(start)]).collect(),
            )
        }
    };
    Ok(PendingDecision { outcome, label: evaluation.marks().iter().cloned().collect(), changes })
}

fn reserve_budget(
    call: &PreparedCall<'_>,
    evaluated: &EvaluatedCall<'_>,
    assessment: Assessment,
) -> Result<Budgeted, Error> {
    let answer = evaluated
        .evaluation
        .budget()
        .map(|budget| call.authz.runtime.environment.reserve(&call.action.tool, budget));
    Ok(budgeted(evaluated, assessment, answer.transpose()?, Some))
}

/// Asks the ledger and reserves nothing, so that nobody is asked about a call that is done or cannot run.
pub(super) fn preview(
    call: &PreparedCall<'_>,
    evaluated: &EvaluatedCall<'_>,
    assessment: Assessment,
) -> Result<Budgeted, Error> {
    let answer = evaluated
        .evaluation
        .budget()
        .map(|budget| call.authz.runtime.environment.preview(&call.action.tool, budget));
    Ok(budgeted(evaluated, assessment, answer.transpose()?, |()| None))
}

fn budgeted<T>(
    evaluated: &EvaluatedCall<'_>,
    assessment: Assessment,
    answer: Option<LedgerAnswer<T>>,
    reservation: fn(T) -> Option<Reservation>,
) -> Budgeted {
    let may_return_it =
        evaluated.evaluation.budget().is_some_and(|budget| budget.may_return_stored_result(&assessment));
    match answer {
        Some(LedgerAnswer::Granted(granted)) => {
            Budgeted { assessment, reservation: reservation(granted), done: None }
        }
        Some(LedgerAnswer::Done(stored)) if may_return_it => {
            Budgeted { assessment: Assessment::Allow, reservation: None, done: Some(stored) }
        }
        Some(LedgerAnswer::Refused(reason)) => {
            Budgeted { assessment: assessment.and(reason), reservation: None, done: None }
        }
        Some(LedgerAnswer::Done(_)) | None => Budgeted { assessment, reservation: None, done: None },
    }
}
