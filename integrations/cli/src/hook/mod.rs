//! `agent-authz hook`: answers one event of a coding agent.

mod agent;
pub(crate) mod confine;
mod event;
mod guard;
pub(crate) mod options;
mod reply;
mod result;

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    path,
    process::{self, ExitCode},
    sync::mpsc,
    thread,
    time::Duration,
};

use agent_authz::ir::ValidIr;
use anyhow::{Context, anyhow, ensure};

pub(crate) use self::{agent::Agent, event::Stage};
use self::{event::Event, guard::Guard, options::HookOptions, reply::Reply};
use crate::{
    state::agents::{AgentSession, AgentSetup, AgentState},
    terminal::{plain, say},
};

/// An agent runs the call if a hook takes too long, so the hook gives up first.
const DEADLINE: Duration = Duration::from_secs(20);

// What a hook's exit status means. With any failure but `BLOCK`, the call runs.
const PROCEED: u8 = 0;
const WARN: u8 = 1;
const BLOCK: u8 = 2;

#[derive(Debug, clap::Args)]
pub(crate) struct Hook {
    #[command(flatten)]
    options: HookOptions,
}

impl Hook {
    pub(crate) fn run(self) -> ExitCode {
        ExitCode::from(catching(|| self.answer()).unwrap_or_else(|error| block(&error)))
    }

    /// Returns the exit status.
    fn answer(&self) -> anyhow::Result<u8> {
        let event = Event::from_stdin()?;
        let Some(stage) = event.stage(self.options.agent)? else { return Ok(PROCEED) };
        // Before the state is locked: the model may be slow, or be an agent with hooks of its own.
        let task =
            if stage == Stage::Prompt { self.options.ask_model(event.prompt()?.by_user)? } else { None };
        let time_out = || {
            let error = anyhow!("it had no answer after {} s", DEADLINE.as_secs());
            process::exit(self.fail(&event, stage, &error).into())
        };
        match with_deadline(time_out, || catching(|| self.handle(&event, stage, task))) {
            Ok(reply) => Ok(self.send(&event, reply)),
            Err(error) => Ok(self.fail(&event, stage, &error)),
        }
    }

    fn send(&self, event: &Event, reply: Reply) -> u8 {
        match reply.in_protocol(self.options.agent, event).map(say) {
            Some(Err(error)) => block(&error.into()),
            _ => PROCEED,
        }
    }

    fn fail(&self, event: &Event, stage: Stage, error: &anyhow::Error) -> u8 {
        match stage {
            // Claude Code shows the model the result whatever the exit status.
            Stage::AfterCall if self.options.agent == Agent::ClaudeCode => {
                self.send(event, Reply::Withhold(failure("withheld the result", error)))
            }
            // To block the end of a turn is to make the agent go on.
            Stage::EndOfTurn => {
                eprintln!("{}", failure("did not record the reply", error));
                WARN
            }
            _ => block(error),
        }
    }

    fn handle(&self, event: &Event, stage: Stage, task: Option<ValidIr>) -> anyhow::Result<Reply> {
        // So that a `cd` cannot change what a relative `--policy` or `--state` names.
        if let Some(folder) = self.options.agent.project_folder() {
            env::set_current_dir(&folder).with_context(|| format!("cannot enter {}", folder.display()))?;
        }
        let state_folder = &self.options.state.folder()?;
        let state = AgentState::open(state_folder)?;
        let stored = state.session(&event.session_id)?;
        let setup = self.setup(event, stored.as_ref())?;
        let mut session = match stored.clone() {
            Some(session) => AgentSession { setup, ..session },
            None => AgentSession::new(&event.session_id, setup),
        };
        let authz = state.builder(&session)?.build()?;
        let unusual_state = self.options.state.unusual_folder()?;
        let unusual_state = unusual_state.as_deref();
        let reply =
            Guard { state: &state, state_folder, session: &mut session, authz: &authz, event, unusual_state }
                .handle(stage)?;
        task.into_iter().try_for_each(|task| authz.take_on(task))?;
        if stored.as_ref() != Some(&session) {
            state.save(&session)?;
        }
        state.close_if_due(authz);
        Ok(reply)
    }

    /// A session keeps the workspace of its first event, wherever the agent goes from there.
    fn setup(&self, event: &Event, stored: Option<&AgentSession>) -> anyhow::Result<AgentSetup> {
        let mut roots =
            self.options.workspace.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?.into_iter();
        let workspace = (roots.next())
            .or_else(|| stored.map(|session| session.setup.workspace.clone()))
            .or_else(|| self.options.agent.project_folder())
            .unwrap_or_else(|| event.folder().into());
        ensure!(!workspace.is_file(), "the workspace {} is a file", workspace.display());
        let policy = self.options.policy.as_ref().map(path::absolute).transpose()?;
        let (agent, engine) = (self.options.agent, self.options.judging.engine);
        Ok(AgentSetup { agent, policy, workspace, more_roots: roots.collect(), engine })
    }
}

fn catching<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked")))
}

/// Runs `time_out` if the work is late. The work stays on the main thread, where memory is quicker to get.
fn with_deadline<T>(time_out: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            if done.recv_timeout(DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout) {
                time_out();
            }
        });
        work()
    })
}

fn block(error: &anyhow::Error) -> u8 {
    eprintln!("{}", failure("blocked this", error));
    BLOCK
}

fn failure(consequence: &str, error: &anyhow::Error) -> String {
    plain(&format!("agent-authz failed, and so {consequence}: {error:#}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error() {
        let error = super::catching::<()>(|| panic!("a bug")).unwrap_err();
        assert_eq!(error.to_string(), "it panicked");
    }
}
