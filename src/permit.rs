use std::fmt;

use authz_policy::{Reason, Verdict, eval::Assessment};
use authz_session::{Position, Reservation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Action, Authorizer, Error, Outcome, Seen, error::catching, finish::finish, in_flight::InFlightCall,
};

/// Permission to run one call, as things stood at the check: run it at once.
///
/// Run exactly [`tool`](Self::tool) with [`args`](Self::args), then [`finish`](Self::finish). A permit that is
/// dropped unfinished records that the outcome is unknown.
#[must_use = "finish the permit with the call's outcome"]
pub struct Permit {
    pub(crate) authz: Authorizer,
    /// Where its decision is on record.
    pub(crate) position: Position,
    pub(crate) action: Action,
    pub(crate) data: Box<PermitData>,
    /// Whether it is finished, or another process is to finish it.
    pub(crate) is_finished: bool,
    /// What a sandbox keeps up while the command runs. It is dropped before the outcome is recorded.
    pub(crate) sandbox: Option<Box<dyn Send + Sync>>,
}

/// What a permit is made of, before it is on record.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PermitData {
    /// Outside observe mode, it allows.
    pub(crate) assessment: Assessment,
    /// In observe mode, whether the effect has happened already.
    pub(crate) is_retry: bool,
    /// Whether it was allowed only to run confined, and has not entered a sandbox yet.
    pub(crate) needs_confinement: bool,
    /// The arguments that were judged, if they are not the ones that were given.
    pub(crate) changed_args: Option<Value>,
    #[serde(skip)]
    pub(crate) reservation: Option<Reservation>,
    pub(crate) call: InFlightCall,
}

impl Permit {
    /// The decision is on record. If it cannot be acted on after all, that goes on record too.
    pub(crate) fn issue(
        authz: &Authorizer,
        position: Position,
        mut action: Action,
        mut data: Box<PermitData>,
    ) -> Result<Permit, Error> {
        if let Some(args) = data.changed_args.take() {
            action.args = args;
        }
        let started = catching(|| {
            data.call.notify_ancestors(authz)?;
            data.call.claim = data.reservation.take().map(Reservation::claim).transpose()?;
            Ok(())
        });
        let permit =
            Permit { authz: authz.clone(), position, action, data, is_finished: false, sandbox: None };
        match started {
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
        self.data.call.claim.as_ref()?.idempotency_key()
    }

    /// What the verdict would have been. Outside observe mode it is always [`Verdict::Allow`].
    pub fn verdict(&self) -> Verdict {
        self.data.assessment.verdict()
    }

    /// In observe mode, why the call would have been refused.
    pub fn reasons(&self) -> &[Reason] {
        self.data.assessment.reasons()
    }

    /// In observe mode, whether the decision would have been [`Done`](crate::Decision::Done).
    pub fn is_retry(&self) -> bool {
        self.data.is_retry
    }

    /// Whether the command was allowed only because it is to [run confined](Action::confined). Then give the permit to
    /// the sandbox: to [`finish`](Self::finish) it with any output from elsewhere is an error.
    pub fn needs_confinement(&self) -> bool {
        self.data.needs_confinement
    }

    /// Scans, labels and records the outcome, and returns what the model may see of it.
    ///
    /// After an error the model must see none of the output, since the session does not know of it.
    pub fn finish(mut self, outcome: Outcome) -> Result<Seen, Error> {
        if self.needs_confinement() && !outcome.had_no_effect && !self.authz.runtime.options.observes_only {
            // What it read is unknown, so its output has no true label.
            return self.record(Outcome::failed("It did not run confined.")).and(Err(Error::NotConfined));
        }
        self.record(outcome)
    }

    fn record(&mut self, outcome: Outcome) -> Result<Seen, Error> {
        self.sandbox = None;
        let seen = catching(|| finish(&self.authz, &mut self.data.call, self.position, outcome))?;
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
