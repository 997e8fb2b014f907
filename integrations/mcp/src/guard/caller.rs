//! Who makes a request, and the way from a proposed call to a permit.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use agent_authz::{Action, Authorizer, Decision, Receipt, Request};
use parking_lot::Mutex;
use rmcp::{ErrorData, RoleServer, model::InputRequiredResult, service::RequestContext};
use serde::Serialize;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use super::question::{self, Channel, Round};
use crate::{
    blocking::{Held, blocking, internal},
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
    Run(Held),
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
    ) -> Result<Held, Stop> {
        self.hear(context).await?;
        let channel = Channel::of(context).filter(|_| self.approves);
        let call = match channel {
            Some(Channel::Retry) => question::digest(tool, &args),
            _ => String::new(),
        };
        let action = Action::new(tool, args);
        let mut step = match round.take_answer(&call).filter(|_| channel.is_some()) {
            Some((id, answer)) => self.decide(move |authorizer| authorizer.resolve(&id, answer)).await?,
            None => self.decide(|authorizer| authorizer.check(action)).await?,
        };
        // An approval can lead to another ask, if a new reason has come up since.
        loop {
            let request = match step {
                Step::Run(held) if held.tool == tool => return Ok(held),
                Step::Run(held) => return Err(abandon(held, "The answer belongs to another call.").await),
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
            step = self.decide(move |authorizer| authorizer.resolve(request.id(), answer)).await?;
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
        let (caller, turn) = (self.clone(), context.meta.get(TURN).map(Value::to_string).unwrap_or_default());
        let heard = blocking(move || {
            let _hearing = caller.tally.hearing.lock();
            caller.authorizer.user_said_once(&task, &turn)
        });
        match heard.await? {
            Ok(()) => Ok(()),
            Err(error) => Err(self.refuse(format!("The task could not be read: {error}.")).await),
        }
    }

    /// Refuses a request before any check, and journals that.
    pub(super) async fn refuse(&self, why: String) -> Stop {
        let (authorizer, refusal) = (self.authorizer.clone(), format!("{REFUSED}\n{why}"));
        match blocking(move || authorizer.record_refusal("the gateway", &why).map_err(internal)).await {
            Ok(Ok(())) => Stop::Refused(refusal),
            Ok(Err(error)) | Err(error) => Stop::Error(error),
        }
    }

    async fn decide(
        &self,
        decide: impl FnOnce(&Authorizer) -> Decision + Send + 'static,
    ) -> Result<Step, Stop> {
        let Caller { authorizer, tally, .. } = self.clone();
        let decided = blocking(move || {
            let (counter, step) = match decide(&authorizer) {
                Decision::Allow(permit) => (&tally.allow, Ok(Step::Run(Held::new(permit, &tally.running)))),
                Decision::Ask(request) => (&tally.ask, Ok(Step::Ask(request))),
                Decision::Deny(denial) => (&tally.deny, Err(Box::new(Stop::Refused(denial.for_model())))),
                Decision::Done(receipt) => (&tally.done, Err(Box::new(Stop::Done(receipt)))),
            };
            counter.fetch_add(1, Ordering::Relaxed);
            step
        });
        decided.await?.map_err(|stop| *stop)
    }
}

/// Closes a permit that cannot be used.
pub(super) async fn abandon(held: Held, why: &str) -> Stop {
    let refusal = format!("{REFUSED}\n{why}");
    let finished = held.finish(agent_authz::Outcome::no_effect(refusal.as_str())).await;
    finished.map_or_else(Stop::Error, |_| Stop::Refused(refusal))
}
