use std::{
    collections::BTreeMap,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Transaction, TransactionBehavior,
};

use super::{
    batch::{Append, Batcher},
    folder::{at, private_file},
    head_from_row, sql_int,
};
use crate::{Durability, Error, Frame, Head, Premise, Store, Vault, entry::check_version};

/// How long to wait for another process's write before failing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// An entry's key is its chain's start plus its position. So an append changes one tree, and mostly one page.
const CHAIN_PLACES: i64 = 1 << 35;
/// How many chains' starts are remembered.
const KNOWN_CHAINS: usize = 1024;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS audit_format (version INTEGER NOT NULL);
    INSERT INTO audit_format SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM audit_format);
    CREATE TABLE IF NOT EXISTS audit_chains (start INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS audit_entries (place INTEGER PRIMARY KEY, hash BLOB NOT NULL, body BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS audit_vault (session TEXT, name TEXT, value BLOB NOT NULL, PRIMARY KEY (session, name));";

/// A [`Store`] and [`Vault`] in a SQLite database in WAL mode. Processes on one machine may share it.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
    database: Mutex<Database>,
    batcher: Batcher,
    durability: Durability,
    is_read_only: bool,
}

impl SqliteStore {
    /// Opens the database at `path`, and creates it, for its owner only, if it is missing. One that cannot be written,
    /// as on a read-only mount, is opened for reading.
    pub fn open(path: impl AsRef<Path>, durability: Durability) -> Result<Self, Error> {
        let path = std::path::absolute(&path).map_err(at(path.as_ref()))?;
        match private_file().create_new(true).open(&path) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(at(&path)(cause)),
            _ => {}
        }
        let (opened, is_read_only) = match open_for_writing(&path, durability) {
            Err(error)
                if matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) =>
            {
                (open_for_reading(&path), true)
            }
            opened => (opened, false),
        };
        let (connection, version) =
            opened.map_err(|cause| Error::store(format!("{}: {cause}", path.display())))?;
        check_version(version)?;
        let database = Mutex::new(Database { connection, starts: Default::default() });
        Ok(Self { path, database, batcher: Batcher::default(), durability, is_read_only })
    }

    /// Whether it could be opened only for reading. Each write then fails.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    fn with<T>(&self, work: impl FnOnce(&mut Database) -> rusqlite::Result<T>) -> Result<T, Error> {
        // SQLite would go on writing to a deleted file.
        self.path.metadata().map_err(at(&self.path))?;
        self.reading(work)
    }

    fn reading<T>(&self, work: impl FnOnce(&mut Database) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&mut self.database.lock())
            .map_err(|cause| Error::store(format!("{}: {cause}", self.path.display())))
    }

    /// Deletes values, and empties the write-ahead log, where their old pages would linger. A reader that outlasts
    /// the busy timeout keeps the log as it is, and SQLite does not count that as a failure.
    fn scrub(&self, delete: &str, params: impl Params) -> Result<(), Error> {
        self.with(|Database { connection, .. }| match connection.execute(delete, params)? {
            0 => Ok(()),
            _ => connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"),
        })
    }
}

const FORMAT: &str = "SELECT version FROM audit_format";

/// Also returns the version of the database's format.
fn open_for_writing(path: &Path, durability: Durability) -> rusqlite::Result<(Connection, u32)> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // SQLite does not wait when two processes switch a new database to WAL at once.
    let mut tries = 1..100;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || tries.next().is_none() {
            return Err(error);
        }
        thread::sleep(Duration::from_millis(10));
    }
    let synchronous = if durability == Durability::PowerLoss { "FULL" } else { "NORMAL" };
    connection.pragma_update(None, "synchronous", synchronous)?;
    // Otherwise a sync on macOS leaves the pages in the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    connection.pragma_update(None, "secure_delete", true)?;
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    let transaction = connection.transaction()?;
    transaction.execute_batch(SCHEMA)?;
    let version = transaction.query_one(FORMAT, [], |row| row.get(0))?;
    // A database of another version is left as it was found.
    if check_version(version).is_ok() { transaction.commit() } else { transaction.rollback() }?;
    Ok((connection, version))
}

/// A reader of a database in WAL mode needs the log and its index beside it, and cannot make them here.
fn open_for_reading(path: &Path) -> rusqlite::Result<(Connection, u32)> {
    let (parameters, locking) = match ["-wal", "-shm"].map(|suffix| beside(path, suffix).exists()) {
        [true, true] => ("", "NORMAL"),
        // An exclusive reader keeps the index in memory, but the system gives it no lock on a read-only file.
        [true, false] => ("?vfs=unix-none", "EXCLUSIVE"),
        [false, _] => ("?immutable=1", "NORMAL"),
    };
    let escaped: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02X}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}{parameters}"), flags)?;
    connection.pragma_update(None, "locking_mode", locking)?;
    let version = connection.query_one(FORMAT, [], |row| row.get(0))?;
    Ok((connection, version))
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// One statement compares and appends. If the head has moved or the premise has failed, the hash is null, so the row
/// is ignored.
const APPEND: &str = "
    INSERT OR IGNORE INTO audit_entries VALUES (?1 + ?2, CASE ?5 WHEN coalesce(
        (SELECT hash FROM audit_entries WHERE place BETWEEN ?1 AND ?6 ORDER BY place DESC LIMIT 1), zeroblob(32)
    ) THEN iif(EXISTS (SELECT 1 FROM audit_entries WHERE place > ?7 AND place <= ?8), NULL, ?3) END, ?4)";

/// A connection, and the chains that it has looked up.
#[derive(Debug)]
struct Database {
    connection: Connection,
    starts: foldhash::HashMap<Box<str>, i64>,
}

impl Database {
    /// Where the chain's entries start, if it has been given a place. That never changes.
    fn start_of(&mut self, chain: &str) -> rusqlite::Result<Option<i64>> {
        if let Some(&start) = self.starts.get(chain) {
            return Ok(Some(start));
        }
        let mut find = self.connection.prepare_cached("SELECT start FROM audit_chains WHERE name = ?1")?;
        let start = find.query_row([chain], |row| row.get(0)).optional()?;
        if self.starts.len() == KNOWN_CHAINS {
            self.starts.clear();
        }
        self.starts.extend(start.map(|start| (chain.into(), start)));
        Ok(start)
    }

    fn start(&mut self, chain: &str) -> rusqlite::Result<i64> {
        if let Some(start) = self.start_of(chain)? {
            return Ok(start);
        }
        // Past the last start that fits, the sum is no integer, and SQLite refuses it.
        let add =
            "INSERT OR IGNORE INTO audit_chains SELECT coalesce(max(start), 0) + ?2, ?1 FROM audit_chains";
        self.connection.prepare_cached(add)?.execute((chain, CHAIN_PLACES))?;
        self.start_of(chain)?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    /// The start of the append's chain, and the places that its premise needs empty.
    fn places(&mut self, append: &Append<'_>) -> rusqlite::Result<(i64, [i64; 2])> {
        let (other, known) = &append.premise;
        let empty = past(self.start(other)?, *known);
        Ok((self.start(&append.chain)?, empty))
    }

    fn insert(&mut self, batch: &[Append<'_>]) -> rusqlite::Result<Vec<bool>> {
        let places: Vec<_> = batch.iter().map(|append| self.places(append)).collect::<Result<_, _>>()?;
        let transaction = (batch.len() > 1).then(|| self.connection.unchecked_transaction()).transpose()?;
        let mut statement = self.connection.prepare_cached(APPEND)?;
        let insert =
            |(Append { expected, frame, .. }, (start, [after, until])): (&Append<'_>, (_, [_; 2]))| {
                let (seq, hash, prev) = (sql_int(frame.head().seq()), frame.head().hash(), expected.hash());
                let row =
                    (start, seq, hash.as_bytes(), frame.body(), prev.as_bytes(), end(start), after, until);
                Ok(statement.execute(row)? == 1)
            };
        let won = batch.iter().zip(places).map(insert).collect::<rusqlite::Result<_>>()?;
        transaction.map_or(Ok(()), Transaction::commit).map(|()| won)
    }
}

/// The last place of the chain that has this start.
fn end(start: i64) -> i64 {
    start | (CHAIN_PLACES - 1)
}

/// The places of that chain that lie past a position: those after the first, and up to the second.
fn past(start: i64, seq: u64) -> [i64; 2] {
    [start.saturating_add(sql_int(seq)), end(start)]
}

impl Store for SqliteStore {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        self.append_if(Premise::vacuous(chain), chain, expected, frame)
    }

    fn append_if(
        &self,
        premise: Premise<'_>,
        chain: &str,
        expected: Head,
        frame: &Frame,
    ) -> Result<(), Error> {
        if sql_int(frame.head().seq()) >= CHAIN_PLACES {
            return Err(Error::store(format!("a chain in SQLite has fewer than {CHAIN_PLACES} entries")));
        }
        let append = Append::new(premise, chain, expected, frame);
        self.batcher.submit(append, |batch| self.with(|database| database.insert(batch)))
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        // A bound LIMIT would make SQLite plan the statement again on each call.
        let read = "SELECT place - ?1, hash, body FROM audit_entries WHERE place > ?2 AND place <= ?3 ORDER BY place";
        let rows: Vec<(i64, Vec<u8>, Vec<u8>)> = self.reading(|database| {
            let Some(start) = database.start_of(chain)? else { return Ok(Vec::new()) };
            let [after, until] = past(start, after);
            database
                .connection
                .prepare_cached(read)?
                .query_map((start, after, until), |row| row.try_into())?
                .take(limit)
                .collect()
        })?;
        rows.into_iter().map(|(seq, hash, body)| Ok(Frame::new(head_from_row(seq, &hash)?, body))).collect()
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        let heads = "
            SELECT name, place - start, hash FROM audit_chains JOIN audit_entries
            ON place = (SELECT max(place) FROM audit_entries WHERE place BETWEEN start AND start | ?1)";
        let rows: Vec<(String, i64, Vec<u8>)> = self.with(|Database { connection, .. }| {
            connection.prepare(heads)?.query_map([CHAIN_PLACES - 1], |row| row.try_into())?.collect()
        })?;
        rows.into_iter().map(|(chain, seq, hash)| Ok((chain, head_from_row(seq, &hash)?))).collect()
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), Error> {
        let delete = "
            DELETE FROM audit_entries WHERE place >= ?1
            AND place < min(?2, (SELECT max(place) FROM audit_entries WHERE place BETWEEN ?1 AND ?3))";
        self.with(|database| {
            let mut stretches = Vec::new();
            for (chain, &first) in keep_from {
                let start = database.start_of(chain)?;
                stretches
                    .extend(start.map(|start| (start, start.saturating_add(sql_int(first)), end(start))));
            }
            let transaction = database.connection.transaction()?;
            for places in stretches {
                transaction.prepare_cached(delete)?.execute(places)?;
            }
            transaction.commit()
        })
    }

    /// Each commit is in the write-ahead log until SQLite has synced it into the database.
    fn sync(&self) -> Result<(), Error> {
        if self.durability == Durability::PowerLoss {
            return Ok(());
        }
        let log = beside(&self.path, "-wal");
        File::options().write(true).open(&log).and_then(|log| log.sync_data()).map_err(at(&log))
    }
}

const ERASE: &str = "DELETE FROM audit_vault WHERE session = ?1 AND name = ?2";

impl Vault for SqliteStore {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        let put = "INSERT OR REPLACE INTO audit_vault VALUES (?1, ?2, ?3)";
        self.with(|Database { connection, .. }| {
            connection.prepare_cached(put)?.execute((session, name, value)).map(drop)
        })
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        let put = "INSERT INTO audit_vault VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = value RETURNING value";
        self.with(|Database { connection, .. }| {
            connection.query_one(put, (session, name, value), |row| row.get(0))
        })
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let get = "SELECT value FROM audit_vault WHERE session = ?1 AND name = ?2";
        self.with(|Database { connection, .. }| {
            connection.prepare_cached(get)?.query_row((session, name), |row| row.get(0)).optional()
        })
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        self.scrub(ERASE, (session, name))
    }

    fn erase_lazily(&self, session: &str, name: &str) -> Result<(), Error> {
        self.with(|Database { connection, .. }| connection.execute(ERASE, (session, name)).map(drop))
    }

    fn erase_session(&self, session: &str) -> Result<(), Error> {
        self.scrub("DELETE FROM audit_vault WHERE session = ?1", [session])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_append_that_must_survive_power_loss_is_synced_through_the_drives_cache() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(folder.path().join("journal"), Durability::PowerLoss).unwrap();
        let setting = |name| {
            store.with(|it| it.connection.pragma_query_value(None, name, |row| row.get::<_, u8>(0))).unwrap()
        };
        assert_eq!((setting("synchronous"), setting("fullfsync")), (2, 1));
    }
}
