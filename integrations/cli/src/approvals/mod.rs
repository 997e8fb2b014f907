//! `agent-authz approvals`: what a person answers from another terminal while a coding agent works.

mod lasting;
mod waiting;

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

use agent_authz::{Authorizer, Request, StateFolder};
use anyhow::{Context, ensure};

use self::waiting::Choice;
use crate::{
    state::agents::{AgentSession, AgentState, StateOption},
    terminal::{plain, say},
};

/// As much of a request's id as a person types.
const SHORT_ID_CHARS: usize = 8;

#[derive(Debug, clap::Args)]
pub(crate) struct Approvals {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    state: StateOption,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show the calls that wait for an answer, and the approvals that last.
    List,
    /// Show a call that waits, and approve it once or for longer. It needs a terminal.
    Approve {
        /// The start of the request's id. By default, the newest request.
        id: Option<String>,
        /// Approve this call only, with no further question.
        #[arg(long, requires = "id", conflicts_with = "offer")]
        once: bool,
        /// Accept the offer of this number, with no further question.
        #[arg(long, requires = "id", value_name = "NUMBER")]
        offer: Option<usize>,
    },
    /// Turn down a call that waits.
    Refuse { id: String },
    /// End an approval that lasts.
    Withdraw { id: String },
    /// Print a workspace's lasting approvals as lines of a policy.
    Policy {
        /// The workspace, or a folder in it.
        #[arg(long, value_name = "DIR", default_value = ".")]
        workspace: PathBuf,
    },
}

impl Approvals {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let folder = self.state.folder()?;
        ensure!(StateFolder::exists(&folder), "no hook has run with the state folder {}", folder.display());
        match self.command {
            Command::List => {
                waiting::list(&folder)?;
                lasting::list(&folder)?;
            }
            Command::Approve { id, once, offer } => {
                let choice = offer.map(Choice::Offer).or(once.then_some(Choice::Once));
                waiting::approve(&folder, id.as_deref(), choice)?;
            }
            Command::Refuse { id } => waiting::refuse(&folder, &id)?,
            Command::Withdraw { id } => lasting::withdraw(&folder, &id)?,
            Command::Policy { workspace } => lasting::print_policy(&folder, &workspace)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What a person types to answer `request`.
pub(crate) fn command_to_approve(request: &Request, unusual_state: Option<&Path>) -> anyhow::Result<String> {
    let mut command = format!("agent-authz approvals approve {}", short_id(request));
    if let Some(folder) = unusual_state {
        let folder = folder.to_str().context("the state folder's name is not UTF-8")?;
        command += &format!(" --state {}", shlex::try_quote(folder)?);
    }
    Ok(command)
}

fn short_id(request: &Request) -> &str {
    request.id().get(..SHORT_ID_CHARS).unwrap_or(request.id())
}

/// Looks into each of the `wanted` sessions. Hooks wait meanwhile, so the lock is let go after each.
fn collect<T>(
    folder: &Path,
    wanted: impl Fn(&AgentSession) -> bool,
    look: impl Fn(&Authorizer) -> Result<Vec<T>, agent_authz::Error>,
) -> anyhow::Result<Vec<(AgentSession, T)>> {
    let sessions = AgentState::open(folder)?.sessions()?;
    let mut found = Vec::new();
    for session in sessions.into_iter().filter(wanted) {
        let state = AgentState::open(folder)?;
        match state.builder(&session).and_then(|builder| Ok(look(&builder.build()?)?)) {
            Ok(items) => found.extend(items.into_iter().map(|item| (session.clone(), item))),
            // One project's policy may be gone or broken, which must not hide the others.
            Err(error) => {
                eprintln!("{}", plain(&format!("warning: session {} is left out: {error:#}", session.id)))
            }
        }
    }
    Ok(found)
}

/// Who answers, for the journal.
fn person() -> String {
    env::var("USER").unwrap_or_else(|_| "the user".into())
}

fn say_plain(line: &str) -> std::io::Result<()> {
    say(plain(line))
}
