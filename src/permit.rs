use std::fmt;

use authz_policy::{Reason, Verdict};
use serde_json::Value;

use crate::{
    Action, Authorizer, Error, Outcome, Seen, aftermath::Aftermath, decision::Objections, error::catching,
    reservation::Reserved, session::Landed,
};

/// Leave to run one call, as things stood at the check: run it at once.
///
/// Run exactly [`tool`](Self::tool) with [`args`](Self::args), then [`finish`](Self::finish). A permit that is
/// dropped unfinished records that the outcome is unknown.
#[must_use = "finish the permit with the call's outcome"]
pub struct Permit {
    pub(crate) authz: Authorizer,
    call: Landed,
    action: Action,
    pub(crate) leave: Box<Leave>,
    is_finished: bool,
}

/// What a permit is made of, before it is on record.
#[derive(Debug)]
pub(crate) struct Leave {
    pub(crate) objections: Objections,
    pub(crate) final_args: Option<Box<Value>>,
    pub(crate) aftermath: Aftermath,
    pub(crate) reserved: Option<Box<Reserved>>,
    pub(crate) is_retry: bool,
}

impl Leave {
    /// As the journal has it.
    pub(crate) fn outcome(&self) -> &'static str {
        match self.objections.verdict() {
            Verdict::Allow if self.is_retry => "would be done",
            Verdict::Allow => "allow",
            Verdict::Ask => "would ask",
            Verdict::Deny => "would deny",
        }
    }
}

impl Permit {
    /// The decision is on record, as `call`. If it cannot be acted on after all, that goes on record too.
    pub(crate) fn issue(
        authz: &Authorizer,
        call: Landed,
        mut action: Action,
        mut leave: Box<Leave>,
    ) -> Result<Permit, Error> {
        if let Some(args) = leave.final_args.take() {
            action.args = *args;
        }
        let readied = catching(|| {
            leave.aftermath.disturb_ancestors(authz)?;
            if let Some(reserved) = leave.reserved.take() {
                leave.aftermath.claim = Some(reserved.claim()?.into());
            }
            Ok(())
        });
        let permit = Permit { authz: authz.clone(), call, action, leave, is_finished: false };
        match readied {
            Ok(()) => Ok(permit),
            Err(error) => permit.finish(Outcome::no_effect(error.to_string())).and(Err(error)),
        }
    }

    /// The tool to run.
    pub fn tool(&self) -> &str {
        &self.action.tool
    }

    /// The arguments that were judged. They may differ from those given, and may hold withheld values.
    pub fn args(&self) -> &Value {
        &self.action.args
    }

    /// For an at-most-once effect, the key to send with it, so that the service drops copies of the request.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.leave.aftermath.claim.as_ref()?.idempotency_key()
    }

    /// What the verdict would have been. Outside observe mode it is always [`Verdict::Allow`].
    pub fn verdict(&self) -> Verdict {
        self.leave.objections.verdict()
    }

    /// In observe mode, why the call would have been refused.
    pub fn reasons(&self) -> &[Reason] {
        &self.leave.objections.reasons
    }

    /// In observe mode, whether the decision would have been [`Done`](crate::Decision::Done).
    pub fn is_retry(&self) -> bool {
        self.leave.is_retry
    }

    /// Scans, labels and records the outcome, and returns what the model may see of it.
    ///
    /// After an error the model must see none of the output, since the session does not know of it.
    pub fn finish(mut self, outcome: Outcome) -> Result<Seen, Error> {
        self.record(outcome)
    }

    fn record(&mut self, outcome: Outcome) -> Result<Seen, Error> {
        let seen =
            catching(|| self.leave.aftermath.finish(&self.authz, self.call, &self.action.tool, outcome))?;
        self.is_finished = true;
        Ok(seen)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if !self.is_finished
            && let Err(error) = self.record(Outcome::unknown())
        {
            tracing::error!(%error, "an unknown outcome could not be recorded, so the call stays in flight");
        }
    }
}

/// Leaves out the arguments, which may hold withheld values.
impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("tool", &self.tool())
            .field("verdict", &self.verdict())
            .finish_non_exhaustive()
    }
}
