//! `agent-authz hook`: answers one event of a coding agent.

mod agent;
pub(crate) mod confine;
mod event;
mod guard;
mod reply;
mod result;

use std::{
    env,
    path::{self, PathBuf},
    process::ExitCode,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};

pub(crate) use self::{agent::Agent, event::Stage};
use self::{event::Event, guard::Guard, reply::Reply};
use crate::{
    state::agents::{AgentSession, AgentSetup, AgentState, StateOption},
    terminal::{plain, say},
};

/// An agent runs the call if a hook takes too long, so the hook gives up first.
const DEADLINE: Duration = Duration::from_secs(20);
/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;
/// The exit status by which a hook blocks. With any other failure, the call runs.
const BLOCK: u8 = 2;

#[derive(Debug, clap::Args)]
pub(crate) struct Hook {
    agent: Agent,
    /// The policy file. By default, the agent's preset.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    state: StateOption,
    /// What `{workspace}` means; it can be repeated. By default, the folder in which the agent's session began.
    #[arg(long, value_name = "DIR")]
    workspace: Vec<PathBuf>,
}

impl Hook {
    pub(crate) fn run(self) -> ExitCode {
        self.answer().unwrap_or_else(|error| {
            eprintln!("{}", failure("blocked this", &error));
            ExitCode::from(BLOCK)
        })
    }

    fn answer(self) -> anyhow::Result<ExitCode> {
        let agent = self.agent;
        let event = Arc::new(within_deadline(Event::from_stdin)?);
        let Some(stage) = event.stage(agent)? else { return Ok(ExitCode::SUCCESS) };
        let handled = {
            let event = event.clone();
            within_deadline(move || self.handle(&event, stage))
        };
        let reply = match (handled, stage) {
            (Ok(reply), _) => reply,
            // Claude Code shows the model the result whatever the exit status.
            (Err(error), Stage::AfterCall) if agent == Agent::ClaudeCode => {
                Reply::Withhold(failure("withheld the result", &error))
            }
            // To block the end of a turn is to make the agent go on.
            (Err(error), Stage::EndOfTurn) => {
                eprintln!("{}", failure("did not record the reply", &error));
                return Ok(ExitCode::FAILURE);
            }
            (Err(error), _) => return Err(error),
        };
        if let Some(json) = reply.in_protocol(agent, &event) {
            say(json)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn handle(&self, event: &Event, stage: Stage) -> anyhow::Result<Reply> {
        // So that a `cd` cannot change what a relative `--policy` or `--state` names.
        if let Some(folder) = self.agent.project_folder() {
            env::set_current_dir(&folder).with_context(|| format!("cannot enter {}", folder.display()))?;
        }
        let state_folder = &self.state.folder()?;
        let state = AgentState::open(state_folder)?;
        let stored = state.session(&event.session_id)?;
        let setup = self.setup(event, stored.as_ref())?;
        let mut session = match stored.clone() {
            Some(session) => AgentSession { setup, ..session },
            None => AgentSession::new(&event.session_id, setup),
        };
        let authz = state.builder(&session)?.build()?;
        let unusual_state = self.state.unusual_folder()?;
        let unusual_state = unusual_state.as_deref();
        let reply = Guard { state: &state, state_folder, session: &mut session, authz, event, unusual_state }
            .handle(stage)?;
        if stored.as_ref() != Some(&session) {
            state.save(&session)?;
        }
        Ok(reply)
    }

    /// A session keeps the workspace of its first event, wherever the agent goes from there.
    fn setup(&self, event: &Event, stored: Option<&AgentSession>) -> anyhow::Result<AgentSetup> {
        let mut roots = self.workspace.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?.into_iter();
        let workspace = (roots.next())
            .or_else(|| stored.map(|session| session.setup.workspace.clone()))
            .or_else(|| self.agent.project_folder())
            .unwrap_or_else(|| event.folder().into());
        ensure!(!workspace.is_file(), "the workspace {} is a file", workspace.display());
        let policy = self.policy.as_ref().map(path::absolute).transpose()?;
        Ok(AgentSetup { agent: self.agent, policy, workspace, more_roots: roots.collect() })
    }
}

/// Turns a hang or a panic into an error.
fn within_deadline<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())))?;
    receiver.recv_timeout(DEADLINE).map_err(|error| match error {
        mpsc::RecvTimeoutError::Timeout => anyhow!("it had no answer after {} s", DEADLINE.as_secs()),
        mpsc::RecvTimeoutError::Disconnected => anyhow!("it panicked"),
    })?
}

fn failure(consequence: &str, error: &anyhow::Error) -> String {
    plain(&format!("agent-authz failed, and so {consequence}: {error:#}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error() {
        let error = super::within_deadline::<()>(|| panic!("a bug")).unwrap_err();
        assert_eq!(error.to_string(), "it panicked");
    }
}
