//! One way through: every decision leaves through the journal. No record, no permit.

use std::{mem::replace, time::SystemTime};

use aid_lifecycle::LineageId;
use authz_policy::{Reason, ReasonKind, Verdict};
use cap_pattern::{Capability, Pattern};
use ifc_lattice::{Label, Mark};

use crate::{
    Action, Authorizer, Decision, Denial, Error, Explanation, Permit, Receipt, Request, Seen,
    aftermath::Aftermath,
    approval::{self, Consent},
    case::Case,
    decision::Objections,
    error::catching,
    journal::Draft,
    judge::Judgement,
    permit::Leave,
    reservation::Standing,
    session::{Change, State},
};

pub(crate) fn check(authz: &Authorizer, mut action: Action, consent: Option<&Consent<'_>>) -> Decision {
    let (session, tool) = (&authz.session, &*action.tool);
    let span =
        tracing::info_span!("check", session = session.id, tool, verdict = tracing::field::Empty).entered();
    let oversized = action.admit();
    let recorded = catching(|| {
        let started = session.runtime.now();
        let case = Case::new(authz, &action, oversized, false);
        let mut has_lost_a_race = false;
        let decide =
            |state: &mut _| Ok(case.decide(state, consent, started, replace(&mut has_lost_a_race, true)));
        session.commit(decide, |ruled, landed, _| (ruled, landed))
    });
    let decision = match recorded {
        Ok((Ruled::Run(leave), landed)) => {
            Permit::issue(authz, landed, action, leave).map_or_else(unrecorded, Decision::Allow)
        }
        Ok((Ruled::Ask(request), _)) => Decision::Ask(*request),
        Ok((Ruled::Refuse(objections), _)) => Decision::Deny(Denial(objections)),
        Ok((Ruled::Done(done), _)) => Decision::Done(Receipt { effect: done.0, seen: done.1, action }),
        Err(error) => unrecorded(error),
    };
    span.record("verdict", decision.as_str());
    decision
}

fn unrecorded(error: Error) -> Decision {
    tracing::error!(%error, "the decision could not be recorded");
    Decision::Deny(Denial::because(error))
}

pub(crate) fn explain(authz: &Authorizer, mut action: Action) -> Explanation {
    let oversized = action.admit();
    let judged = catching(|| {
        let case = Case::new(authz, &action, oversized, true);
        if let Some(reason) = case.stopped() {
            return Ok((vec![*reason], Vec::new(), Vec::new()));
        }
        authz.session.inspect(|state| {
            case.judge(state, |state, judgement| {
                case.waive(state, None, judgement);
                case.preview(judgement)?;
                let capabilities = judgement.call.as_ruled(state.graph.rules()).collect();
                Ok((std::mem::take(&mut judgement.reasons), capabilities, judgement.marks.to_vec()))
            })
        })
    });
    let (reasons, capabilities, marks) =
        judged.unwrap_or_else(|error| (vec![error.into()], Vec::new(), Vec::new()));
    let tool = Pattern::covering(&Capability::tool(&action.tool)).ok();
    let event = tool.map(|tool| fava_ir::Event::new(tool, capabilities.clone(), marks.clone()));
    Explanation { objections: Objections::new(reasons, false), capabilities, label: marks.into(), event }
}

/// A decision that is not yet on record.
enum Ruled {
    Run(Box<Leave>),
    Ask(Box<Request>),
    Refuse(Objections),
    Done(Box<(LineageId, Seen)>),
}

impl Case<'_> {
    /// A failure to decide is itself a decision, and is recorded as one.
    fn decide(
        &self,
        state: &mut State,
        consent: Option<&Consent<'_>>,
        started: SystemTime,
        has_lost_a_race: bool,
    ) -> (Draft<'_>, Ruled) {
        let (mut changes, mut label, is_confidential) = (Vec::new(), None, self.is_confidential());
        let unusable = consent.and_then(|consent| consent.use_up(state, started, &mut changes));
        let ruled = catching(|| {
            if has_lost_a_race {
                self.shared.refresh()?;
            }
            if let Some(reason) = unusable.map(Box::new).or_else(|| self.stopped()) {
                return Ok(Ruled::refusing(*reason));
            }
            self.judge(state, |state, judgement| {
                label = Some(judgement.marks.iter().cloned().collect());
                self.rule(state, consent, is_confidential, judgement, &mut changes)
            })
        });
        let ruled = ruled.unwrap_or_else(|error| Ruled::refusing(error.into()));

        let label: Label = label.unwrap_or_else(|| state.marks(state.context).cloned().collect());
        let is_quotable = !is_confidential && self.rewritten.is_none() && !label.has(&Mark::Sensitive);
        let mut draft = Draft {
            agent: &self.authz.caller.agent,
            tool: &self.action.tool,
            arguments: Some(self.authz.runtime().excerpt(&self.text, is_quotable)),
            label: Some(label),
            started: Some(started),
            premise: self.shared.premise(),
            ..Draft::of("check", changes)
        };
        ruled.describe(&mut draft, is_quotable);
        if let Some(consent) = consent {
            (draft.event, draft.decided_by) = ("resolve", consent.answer.decider().to_owned().into());
        }
        (draft, ruled)
    }

    fn rule(
        &self,
        state: &State,
        consent: Option<&Consent<'_>>,
        is_confidential: bool,
        judgement: &mut Judgement<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<Ruled, Error> {
        let (runtime, consented) = (self.authz.runtime(), self.waive(state, consent, judgement));
        let observes_only = runtime.options.observes_only;
        let (mut reserved, mut done) = (None, None);
        // A reservation, a label on a file and the arguments of an ask are all stored before the entry is.
        if judgement.budget.is_some()
            || judgement.call.may_write()
            || Verdict::of(&judgement.reasons) == Verdict::Ask
        {
            self.shared.confirm()?;
        }
        match &judgement.budget {
            None => {}
            Some(budget) if judgement.reasons.is_empty() || observes_only => {
                match runtime.reserve(&self.action.tool, budget)? {
                    Standing::Free(reservation) => reserved = Some(Box::new(reservation)),
                    Standing::Done(effect, seen) => {
                        done = judgement.may_be_told().then(|| (effect, seen).into())
                    }
                    Standing::Refused(reason) => judgement.reasons.push(reason),
                }
            }
            Some(_) => done = self.preview(judgement)?,
        }
        if done.is_some() {
            judgement.reasons.clear();
        }
        let objections = Objections::new(std::mem::take(&mut judgement.reasons), is_confidential);
        Ok(match (objections.verdict(), done) {
            (_, Some(done)) if !observes_only => {
                changes.push(Change::Observed(done.1.label.marks().collect()));
                Ruled::Done(done)
            }
            (Verdict::Deny, _) if !observes_only => Ruled::Refuse(objections.concealed()),
            (Verdict::Ask, _) if !observes_only => {
                Ruled::Ask(approval::ask(self, state, objections, judgement.call, changes)?.into())
            }
            (_, done) => {
                let (called, aftermath) = Aftermath::begin(self, state, judgement)?;
                changes.extend(consented);
                changes.push(Change::Called(called));
                let (objections, final_args) =
                    (objections.concealed(), judgement.final_args.cloned().map(Box::new));
                Ruled::Run(Box::new(Leave {
                    objections,
                    final_args,
                    aftermath,
                    reserved,
                    is_retry: done.is_some(),
                }))
            }
        })
    }

    /// Takes off what people have approved, and returns the change that consent makes.
    fn waive(
        &self,
        state: &State,
        consent: Option<&Consent<'_>>,
        judgement: &mut Judgement<'_>,
    ) -> Option<Change> {
        if Verdict::of(&judgement.reasons) != Verdict::Ask {
            return None;
        }
        let change = approval::waive(self, state, consent, judgement);
        if self.authz.runtime().options.unattended && !judgement.reasons.is_empty() {
            let objection = "it needs an approval, and nobody is there to give one";
            judgement.reasons.push(Reason::new(
                Verdict::Deny,
                ReasonKind::NotApproved,
                &self.action.tool,
                objection,
            ));
        }
        change
    }

    /// Asks the ledger and reserves nothing, so that nobody is asked about a call that is done or cannot run.
    fn preview(&self, judgement: &mut Judgement<'_>) -> Result<Option<Box<(LineageId, Seen)>>, Error> {
        let Some(budget) = &judgement.budget else { return Ok(None) };
        match self.authz.runtime().preview(&self.action.tool, budget)? {
            Standing::Done(effect, seen) if judgement.may_be_told() => {
                judgement.reasons.clear();
                return Ok(Some(Box::new((effect, seen))));
            }
            Standing::Refused(reason) => judgement.reasons.push(reason),
            Standing::Done(..) | Standing::Free(()) => {}
        }
        Ok(None)
    }
}

impl Ruled {
    fn refusing(reason: Reason) -> Ruled {
        Ruled::Refuse(Objections::new(vec![reason], false))
    }

    /// Puts the verdict and its reasons in the entry.
    fn describe(&self, draft: &mut Draft<'_>, is_quotable: bool) {
        let (outcome, objections, effect) = match self {
            Ruled::Run(leave) => {
                (leave.outcome(), Some(&leave.objections), leave.reserved.as_ref().map(|held| held.lineage()))
            }
            Ruled::Ask(request) => ("ask", Some(&request.objections), None),
            Ruled::Refuse(objections) => ("deny", Some(objections), None),
            Ruled::Done(done) => ("done", None, Some(done.0)),
        };
        let rule = objections.and_then(|objections| objections.reasons.first()?.rule());
        draft.outcome = outcome;
        draft.decided_by = rule.map_or("policy".into(), |rule| rule.to_owned().into());
        draft.reasons =
            objections.map(|objections| objections.worded(is_quotable).collect()).unwrap_or_default();
        draft.reasons.extend(effect.map(|effect| format!("effect {effect}")));
    }
}
