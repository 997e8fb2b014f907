//! What hooks keep of a coding agent's session from one process to the next, beside its journal.

use std::{
    env,
    fs::{DirBuilder, File},
    mem,
    path::{self, Path, PathBuf},
    sync::mpsc,
    thread,
    time::{Duration, SystemTime},
};

use agent_authz::{Authorizer, Builder, Policy};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::{State, cannot_open, is_database};
use crate::{hook::Agent, setup::EngineName};

const LOCK_FILE: &str = "hooks.lock";
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
const DATABASES: [&str; 2] = ["journal.sqlite", "ledger.sqlite"];
const MAX_LOG_BYTES: u64 = 1 << 20;
/// Each session's record is in the vault of its chain, and so is erased with it.
const RECORD: &str = "hook";
const SESSION_CHAIN: &str = "session/";
/// Long enough for a person who has left the agent to work overnight.
const ASK_LIFETIME: Duration = Duration::from_hours(24);

#[derive(Debug, clap::Args)]
pub(crate) struct StateOption {
    /// The state folder. By default, `agent-authz` in $XDG_STATE_HOME or ~/.local/state.
    #[arg(long, value_name = "DIR", global = true)]
    state: Option<PathBuf>,
}

impl StateOption {
    pub(crate) fn folder(&self) -> anyhow::Result<PathBuf> {
        match &self.state {
            Some(folder) => {
                ensure!(!is_database(folder)?, "hooks keep their state in a folder, not in a database");
                Ok(path::absolute(folder)?)
            }
            None => usual_folder().context("there is no home folder: name a state folder with --state"),
        }
    }

    /// The folder, if another command would not find it without being told.
    pub(crate) fn unusual_folder(&self) -> anyhow::Result<Option<PathBuf>> {
        Ok(Some(self.folder()?).filter(|folder| Some(folder) != usual_folder().as_ref()))
    }
}

fn usual_folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let in_home = || env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(".local/state"));
    Some(named.or_else(in_home)?.join("agent-authz"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentSession {
    pub(crate) id: String,
    pub(crate) setup: AgentSetup,
    /// The calls whose results have not come yet, oldest first.
    pub(crate) pending: Vec<PendingCall>,
    /// When its last ask expires. With the next field, this lets `approvals` pass over most sessions unopened.
    pub(crate) asks_expire: Option<SystemTime>,
    pub(crate) has_accepted_offers: bool,
}

/// How the hook last opened a session, so that `approvals` can open it in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentSetup {
    pub(crate) agent: Agent,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) workspace: PathBuf,
    pub(crate) more_roots: Vec<PathBuf>,
    pub(crate) engine: EngineName,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PendingCall {
    pub(crate) key: String,
    pub(crate) awaited: Awaited,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Awaited {
    Permitted {
        ticket: String,
    },
    /// The agent is to run it through `agent-authz run`, which takes the ticket and finishes the permit.
    Confined {
        id: String,
        ticket: Option<String>,
    },
    /// The agent is asking the person.
    Asked {
        request: String,
    },
}

impl AgentSession {
    pub(crate) fn new(id: &str, setup: AgentSetup) -> AgentSession {
        AgentSession {
            id: id.into(),
            setup,
            pending: Vec::new(),
            asks_expire: None,
            has_accepted_offers: false,
        }
    }
}

/// A state folder, locked: the hooks of parallel calls take turns to read and save their session's record.
#[derive(Debug)]
pub(crate) struct AgentState {
    state: State,
    folder: PathBuf,
    _lock: File,
}

impl AgentState {
    pub(crate) fn open(folder: &Path) -> anyhow::Result<AgentState> {
        let lock = lock(folder).with_context(|| cannot_open(folder))?;
        Ok(AgentState { state: State::open(folder)?, folder: folder.into(), _lock: lock })
    }

    /// For a process that is about to end. Closing a database moves its write-ahead log into it and waits for the
    /// disk several times, so that is left until the log is long enough to slow the next process, which reads it.
    pub(crate) fn close_if_due(self, authz: Authorizer) {
        let logs = DATABASES.map(|database| self.folder.join(format!("{database}-wal")));
        if logs.iter().any(|log| log.metadata().is_ok_and(|log| log.len() > MAX_LOG_BYTES)) {
            drop((authz, self));
        } else {
            mem::forget((authz, self));
        }
    }

    pub(crate) fn session(&self, id: &str) -> anyhow::Result<Option<AgentSession>> {
        let record = self.state.journal().get(&format!("{SESSION_CHAIN}{id}"), RECORD)?;
        (record.map(|record| serde_json::from_slice(&record)).transpose())
            .with_context(|| format!("the record of session {id} is damaged"))
    }

    pub(crate) fn sessions(&self) -> anyhow::Result<Vec<AgentSession>> {
        let chains = self.state.journal().heads()?;
        let ids = chains.keys().filter_map(|chain| chain.strip_prefix(SESSION_CHAIN));
        ids.filter_map(|id| self.session(id).transpose()).collect()
    }

    pub(crate) fn save(&self, session: &AgentSession) -> anyhow::Result<()> {
        let chain = format!("{SESSION_CHAIN}{}", session.id);
        self.state.journal().put(&chain, RECORD, &serde_json::to_vec(session)?)?;
        Ok(())
    }

    pub(crate) fn builder(&self, session: &AgentSession) -> anyhow::Result<Builder> {
        let AgentSetup { agent, policy, workspace, more_roots, engine } = &session.setup;
        let policy =
            Policy::load_unchecked(policy.clone().unwrap_or_else(|| format!("builtin:{agent}").into()))?;
        let builder = Authorizer::builder(policy)
            .workspace(workspace)
            .engine((*engine).into())
            .agent(agent.to_string())
            .session(&session.id)
            .protect(env::current_exe()?)
            .ask_lifetime(ASK_LIFETIME)
            .quick_resume();
        self.state.attach(more_roots.iter().fold(builder, Builder::workspace_root))
    }
}

fn lock(folder: &Path) -> anyhow::Result<File> {
    let mut private = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(folder)?;
    let file = File::options().append(true).create(true).open(folder.join(LOCK_FILE))?;
    if file.try_lock().is_ok() {
        return Ok(file);
    }
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(file.lock().map(|()| file))))?;
    let locked = receiver.recv_timeout(LOCK_TIMEOUT).ok();
    Ok(locked.with_context(|| {
        format!("another process has held {LOCK_FILE} for {} s", LOCK_TIMEOUT.as_secs())
    })??)
}
