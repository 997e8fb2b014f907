//! Who makes a request, and the way from a proposed call to a permit.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use agent_authz::{Action, Authorizer, Decision, Receipt, Request};
use rmcp::{ErrorData, RoleServer, model::InputRequiredResult, service::RequestContext};
use serde::Serialize;
use serde_json::Value;
use tokio_util::task::TaskTracker;

use super::question::{self, Channel, Round};
use crate::blocking::{Held, blocking};

#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) authorizer: Authorizer,
    /// Whether a person, and not the agent itself, answers this client's elicitations.
    pub(crate) approves: bool,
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
    let refusal = format!("This call was refused, and did not run.\n{why}");
    let finished = held.finish(agent_authz::Outcome::no_effect(refusal.as_str())).await;
    finished.map_or_else(Stop::Error, |_| Stop::Refused(refusal))
}
