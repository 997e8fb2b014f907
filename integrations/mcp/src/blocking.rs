//! The authorizer may wait on a store or a hook, so it is never called on the runtime's own threads.

use agent_authz::{Committed, Outcome, Permit, Seen};
use rmcp::ErrorData;
use tokio_util::task::TaskTracker;

/// Runs `work` to its end, even if the future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ErrorData> {
    tokio::task::spawn_blocking(work).await.map_err(internal)
}

pub(crate) fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

/// A permit that is finished, or dropped, off the runtime.
#[derive(Debug)]
pub(crate) struct Held {
    permit: Option<(Permit, tokio_util::task::task_tracker::TaskTrackerToken)>,
    pub(crate) tool: String,
    pub(crate) args: serde_json::Value,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) needs_commit: bool,
}

impl Held {
    /// Counts in `running` until its outcome is on record.
    pub(crate) fn new(permit: Permit, running: &TaskTracker) -> Held {
        Held {
            tool: permit.tool().into(),
            args: permit.args().clone(),
            idempotency_key: permit.idempotency_key().map(String::from),
            needs_commit: permit.needs_commit(),
            permit: Some((permit, running.token())),
        }
    }

    pub(crate) async fn finish(self, outcome: Outcome) -> Result<Seen, ErrorData> {
        let seen = self.use_up(|permit| permit.finish(outcome)).await?;
        seen.map_err(|error| internal(format!("The call ran, but its result is kept back: {error}")))
    }

    pub(crate) async fn commit(self) -> Result<Committed, ErrorData> {
        let committed = self.use_up(Permit::commit).await?;
        committed.map_err(|error| internal(format!("The call may have taken effect: {error}")))
    }

    async fn use_up<T: Send + 'static>(
        mut self,
        end: impl FnOnce(Permit) -> T + Send + 'static,
    ) -> Result<T, ErrorData> {
        let (permit, running) = self.permit.take().ok_or_else(|| internal("the permit is used up"))?;
        blocking(move || (end(permit), running)).await.map(|(ended, _running)| ended)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A thread of its own, since the runtime may be shutting down.
        if let Some(permit) = self.permit.take()
            && let Err(error) = std::thread::Builder::new().spawn(move || drop(permit))
        {
            tracing::error!(%error, "an unknown outcome was recorded on the runtime");
        }
    }
}
