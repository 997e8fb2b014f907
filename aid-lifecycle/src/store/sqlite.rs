use std::{
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use crate::{Error, Store, View, Work};

/// A commit changes a few small rows that lie far apart, so small pages leave less to write and sync.
/// Without `fullfsync`, a sync on macOS leaves them in the drive's cache.
const SET_UP: &str = "
    PRAGMA busy_timeout = 30000;
    PRAGMA page_size = 1024;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    CREATE TABLE IF NOT EXISTS ledger_rows (key TEXT PRIMARY KEY, value TEXT NOT NULL);";

/// A store in a SQLite database in WAL mode, synced at every commit. Processes on one machine may share it.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
    connection: Mutex<Connection>,
}

struct Rows<'a>(&'a Connection);

impl SqliteStore {
    /// Opens the database at `path`, and creates it, for its owner only, if it is missing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = std::path::absolute(path).map_err(Error::store)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        if let Err(cause) = options.write(true).create_new(true).open(&path)
            && cause.kind() != ErrorKind::AlreadyExists
        {
            return Err(failed(&path, cause));
        }
        let connection = connect(&path).map_err(|cause| failed(&path, cause))?.into();
        Ok(Self { path, connection })
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // The busy timeout does not cover two processes that switch a new database to WAL at once.
    for _ in 0..100 {
        match connection.execute_batch(SET_UP) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                thread::sleep(Duration::from_millis(10))
            }
            done => return done.map(|()| connection),
        }
    }
    connection.execute_batch(SET_UP).map(|()| connection)
}

fn failed(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::store(format!("{}: {cause}", path.display()))
}

impl Store for SqliteStore {
    fn transact(&self, work: Work<'_>) -> Result<(), Error> {
        let failed_here = |cause| failed(&self.path, cause);
        // A deleted database would take writes and lose them.
        self.path.metadata().map_err(|cause| failed(&self.path, cause))?;
        let mut connection = self.connection.lock();
        let transaction =
            connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed_here)?;
        let write = |(key, value): (String, Option<String>)| match value {
            Some(value) => transaction
                .prepare_cached(
                    "INSERT INTO ledger_rows VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
                )?
                .execute([key, value]),
            None => transaction.prepare_cached("DELETE FROM ledger_rows WHERE key = ?1")?.execute([key]),
        };
        work(&mut Rows(&transaction))?
            .into_iter()
            .try_for_each(|change| write(change).map(drop))
            .map_err(failed_here)?;
        transaction.commit().map_err(failed_here)
    }
}

impl View for Rows<'_> {
    fn get(&mut self, key: &str) -> Result<Option<String>, Error> {
        let select = self.0.prepare_cached("SELECT value FROM ledger_rows WHERE key = ?1");
        select
            .and_then(|mut select| select.query_row([key], |row| row.get(0)).optional())
            .map_err(Error::store)
    }

    fn range(&mut self, start: &str, end: &str) -> Result<Vec<(String, String)>, Error> {
        let select = self
            .0
            .prepare_cached("SELECT key, value FROM ledger_rows WHERE key >= ?1 AND key < ?2 ORDER BY key");
        select
            .and_then(|mut select| select.query_map([start, end], |row| row.try_into())?.collect())
            .map_err(Error::store)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_commit_is_synced_through_the_drives_cache() {
        let folder = tempfile::tempdir().unwrap();
        let connection = super::connect(&folder.path().join("ledger")).unwrap();
        let setting = |name| connection.pragma_query_value(None, name, |row| row.get::<_, u8>(0)).unwrap();
        assert_eq!((setting("synchronous"), setting("fullfsync")), (2, 1));
    }
}
