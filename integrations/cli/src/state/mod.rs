//! What `--state` names: a folder or, as `postgres:`, a database.

pub(crate) mod agents;
mod signing;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use agent_authz::{Authorizer, Builder, StateFolder, audit::Storage};
use anyhow::{Context, ensure};

const DATABASE: &str = "postgres:";

#[derive(Debug)]
pub(crate) enum State {
    Folder(PathBuf, StateFolder),
    #[cfg(feature = "postgres")]
    Database(Box<agent_authz::StateDatabase>),
}

impl State {
    /// What is missing is made.
    pub(crate) fn open(place: &Path) -> anyhow::Result<State> {
        if is_database(place)? {
            return State::connect();
        }
        let folder = StateFolder::open(place).with_context(|| cannot_open(place))?;
        Ok(State::Folder(place.into(), folder))
    }

    /// Fails unless `place` holds state: a misspelt name must not pass for an empty journal.
    pub(crate) fn existing(place: &Path) -> anyhow::Result<State> {
        let is_database = is_database(place)?;
        ensure!(
            is_database || StateFolder::exists(place),
            "{} is no state folder: it has no journal",
            place.display()
        );
        let state = State::open(place)?;
        ensure!(!is_database || !state.journal().heads()?.is_empty(), "the database has no journal");
        Ok(state)
    }

    #[cfg(feature = "postgres")]
    fn connect() -> anyhow::Result<State> {
        let parameters = std::env::var("AGENT_AUTHZ_POSTGRES").ok();
        let parameters = parameters.with_context(|| format!("`{DATABASE}` needs AGENT_AUTHZ_POSTGRES"))?;
        Ok(State::Database(agent_authz::StateDatabase::connect(&parameters)?.into()))
    }

    #[cfg(not(feature = "postgres"))]
    fn connect() -> anyhow::Result<State> {
        anyhow::bail!("this build has no PostgreSQL store: enable the `postgres` feature")
    }

    pub(crate) fn journal(&self) -> Arc<dyn Storage> {
        match self {
            State::Folder(_, folder) => folder.journal().clone(),
            #[cfg(feature = "postgres")]
            State::Database(database) => database.journal().clone(),
        }
    }

    /// Keeps an authorizer's journal and ledger here.
    pub(crate) fn attach(&self, builder: Builder) -> anyhow::Result<Builder> {
        match self {
            State::Folder(path, folder) => builder.state(folder).with_context(|| cannot_open(path)),
            #[cfg(feature = "postgres")]
            State::Database(database) => Ok(builder.database(database)?),
        }
    }

    /// A handle for an operator's changes, which need no policy.
    pub(crate) fn operator(&self) -> anyhow::Result<Authorizer> {
        Ok(self.attach(operator()?)?.build()?)
    }

    pub(crate) fn accept_ledger_loss(&self, by: &str) -> anyhow::Result<()> {
        let operator = self.attach(operator()?.dangerously_accept_ledger_loss())?.build()?;
        Ok(operator.record_ledger_loss(by)?)
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self, State::Folder(_, folder) if folder.journal().is_read_only())
    }
}

fn operator() -> anyhow::Result<Builder> {
    Ok(Authorizer::builder("version = 1".parse()?).agent("operator").session("operator"))
}

/// A connection URL in its place is refused, and not repeated: it holds a password.
pub(crate) fn is_database(place: &Path) -> anyhow::Result<bool> {
    let text = place.to_string_lossy();
    let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme));
    ensure!(!is_url, "put the connection string in AGENT_AUTHZ_POSTGRES, and give `{DATABASE}` here");
    Ok(text == DATABASE)
}

fn cannot_open(folder: &Path) -> String {
    format!("cannot open the state in {}", folder.display())
}
