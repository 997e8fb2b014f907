//! Who makes a request, and the way from a proposed call to a permit.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use agent_authz::{Action, AsyncAuthorizer, AsyncDecision, AsyncPermit, Authorizer, Receipt, Request};
use parking_lot::Mutex;
use rmcp::{ErrorData, RoleServer, model::InputRequiredResult, service::RequestContext};
use serde::Serialize;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use super::question::{self, Channel, Round};
use crate::{
    blocking::internal,
    meta::{TASK, TURN},
};

pub(super) const REFUSED: &str = "This call was refused, and did not run.";

#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) authorizer: Authorizer,
    /// Whether a person, and not the agent itself, answers this client's elicitations.
    pub(crate) approves: bool,
    /// Whether the client, and never its model, writes a request's `_meta`.
    pub(crate) gives_task: bool,
    pub(crate) tally: Arc<Tally>,
}

/// How many decisions of each kind a caller has had, and which of its calls are running.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Tally {
    allow: AtomicU64,
    ask: AtomicU64,
    deny: AtomicU64,
    done: AtomicU64,
    #[serde(serialize_with = "count")]
    pub(crate) running: TaskTracker,
    /// Parallel calls carry the same words, which must be said once.
    #[serde(skip)]
    hearing: Mutex<()>,
}

impl Tally {
    /// Waits until no call is running.
    pub(crate) async fn settled(&self) {
        self.running.close();
        self.running.wait().await;
    }
}

fn count<S: serde::Serializer>(running: &TaskTracker, serializer: S) -> Result<S::Ok, S::Error> {
    running.len().serialize(serializer)
}

/// Why a request is answered without running.
#[derive(Debug)]
pub(super) enum Stop {
    Refused(String),
    Done(Receipt),
    /// The client must come back with a person's answer.
    Question(InputRequiredResult),
    Error(ErrorData),
}

impl From<ErrorData> for Stop {
    fn from(error: ErrorData) -> Stop {
        Stop::Error(error)
    }
}

enum Step {
    Run(AsyncPermit),
    Ask(Request),
}

impl Caller {
    /// Takes our own answer out of `round`, and leaves what is meant for the server.
    pub(super) async fn permit(
        &self,
        tool: &str,
        args: Value,
        round: &mut Round,
        context: &RequestContext<RoleServer>,
    ) -> Result<AsyncPermit, Stop> {
        self.hear(context).await?;
        let channel = Channel::of(context).filter(|_| self.approves);
        let call = match channel {
            Some(Channel::Retry) => question::digest(tool, &args),
            _ => String::new(),
        };
        let (authorizer, action) = (self.handle(), Action::new(tool, args).id(context.id.to_string()));
        let mut step = match round.take_answer(&call).filter(|_| channel.is_some()) {
            Some((id, answer)) => self.step(authorizer.resolve(&id, answer).await)?,
            None => self.step(authorizer.check(action).await)?,
        };
        // An approval can lead to another ask, if a new reason has come up since.
        loop {
            let request = match step {
                Step::Run(permit) if permit.call().tool == tool => return Ok(permit),
                Step::Run(permit) => return Err(abandon(permit, "The answer belongs to another call.").await),
                Step::Ask(request) => request,
            };
            let answer = match channel {
                Some(Channel::Retry) => return Err(Stop::Question(question::defer(&request, call, round)?)),
                Some(Channel::Request) => question::put(&request, context).await,
                None => None,
            };
            let unanswered =
                || format!("{}\nNobody could be asked through this client.", request.for_model());
            let answer = answer.ok_or_else(|| Stop::Refused(unanswered()))?;
            step = self.step(authorizer.resolve(request.id(), answer).await)?;
        }
    }

    /// A call whose task cannot be taken in does not run, since the words may forbid it.
    async fn hear(&self, context: &RequestContext<RoleServer>) -> Result<(), Stop> {
        let task = match context.meta.get(TASK) {
            None | Some(Value::Null) => return Ok(()),
            Some(Value::String(task)) if self.gives_task => task.clone(),
            Some(Value::String(_)) => {
                return Err(self
                    .refuse(format!("`{TASK}` needs `gives_task = true` in the access file."))
                    .await);
            }
            Some(_) => return Err(self.refuse(format!("`{TASK}` must be text.")).await),
        };
        let (tally, turn) =
            (self.tally.clone(), context.meta.get(TURN).map(Value::to_string).unwrap_or_default());
        let hear = move |authorizer: &Authorizer| {
            let _hearing = tally.hearing.lock();
            authorizer.user_said_once(&task, &turn)
        };
        match self.handle().with(hear).await {
            Ok(()) => Ok(()),
            Err(error) => Err(self.refuse(format!("The task could not be read: {error}.")).await),
        }
    }

    /// Refuses a request before any check, and journals that.
    pub(super) async fn refuse(&self, why: String) -> Stop {
        let refusal = format!("{REFUSED}\n{why}");
        match self.handle().with(move |authorizer| authorizer.record_refusal("the gateway", &why)).await {
            Ok(()) => Stop::Refused(refusal),
            Err(error) => Stop::Error(internal(error)),
        }
    }

    fn handle(&self) -> AsyncAuthorizer {
        self.authorizer.clone().into()
    }

    /// Counts a decision, and a permit as running until its outcome is on record.
    #[expect(clippy::result_large_err, reason = "every step of a request has this error")]
    fn step(&self, decision: AsyncDecision) -> Result<Step, Stop> {
        let tally = &self.tally;
        let (counter, step) = match decision {
            AsyncDecision::Allow(mut permit) => {
                permit.keep_until_recorded(tally.running.token());
                (&tally.allow, Ok(Step::Run(permit)))
            }
            AsyncDecision::Ask(request) => (&tally.ask, Ok(Step::Ask(request))),
            AsyncDecision::Deny(denial) => (&tally.deny, Err(Stop::Refused(denial.for_model()))),
            AsyncDecision::Done(receipt) => (&tally.done, Err(Stop::Done(receipt))),
        };
        counter.fetch_add(1, Ordering::Relaxed);
        step
    }
}

/// Closes a permit that cannot be used.
pub(super) async fn abandon(permit: AsyncPermit, why: &str) -> Stop {
    let refusal = format!("{REFUSED}\n{why}");
    let finished = permit.finish(agent_authz::Outcome::no_effect(refusal.as_str())).await;
    finished.map_or_else(|error| Stop::Error(internal(error)), |_| Stop::Refused(refusal))
}
