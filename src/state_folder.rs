//! The one layout of a state folder, which the command line and the Python package share.

use std::{
    fs::DirBuilder,
    path::{Path, PathBuf},
    sync::Arc,
};

use audit_chain::{Durability, SqliteStore};

use crate::{Builder, Error};

const JOURNAL: &str = "journal.sqlite";
const LEDGER: &str = "ledger.sqlite";

/// A folder with a journal and a ledger in SQLite, as the command line's `--state` names one. Processes on one
/// machine may share it. The journal survives [a crash of the process](Durability::ProcessCrash).
#[derive(Clone, Debug)]
pub struct StateFolder {
    path: PathBuf,
    journal: Arc<SqliteStore>,
}

impl StateFolder {
    /// Opens the folder, and makes it, for its owner only, if it is missing.
    pub fn open(path: impl Into<PathBuf>) -> Result<StateFolder, Error> {
        let (path, mut private) = (path.into(), DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        let unmade = |cause| audit_chain::Error::store(format!("{}: {cause}", path.display()));
        private.recursive(true).create(&path).map_err(unmade)?;
        let journal = SqliteStore::open(path.join(JOURNAL), Durability::ProcessCrash)?.into();
        Ok(StateFolder { path, journal })
    }

    /// Whether `path` has been opened as a state folder before.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        path.as_ref().join(JOURNAL).is_file()
    }

    /// The store of its journal and raw values.
    pub fn journal(&self) -> &Arc<SqliteStore> {
        &self.journal
    }
}

impl Builder {
    /// Keeps the [journal](Self::store) and the [ledger](Self::ledger) in `folder`, which the agent may neither
    /// change nor read.
    pub fn state(mut self, folder: &StateFolder) -> Result<Builder, Error> {
        let ledger = aid_lifecycle::SqliteStore::open(folder.path.join(LEDGER))?;
        self.setting.private.push(folder.path.clone());
        Ok(self.store(folder.journal.clone()).ledger(Arc::new(ledger)).protect(&folder.path))
    }
}
