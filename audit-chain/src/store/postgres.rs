use std::{
    collections::{BTreeMap, HashMap, hash_map},
    fmt,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use postgres::{
    Client, Config, NoTls, Row, Statement,
    types::{FromSql, ToSql},
};

use super::{head_from_row, sql_int};
use crate::{Durability, Error, Frame, Head, Premise, Store, Vault, entry::check_version};

const CONNECTIONS: usize = 8;
const NETWORK_TIMEOUT: Duration = Duration::from_secs(30);

/// `IF NOT EXISTS` alone would need the right to create tables even where there is nothing to create.
/// The lock keeps replicas that start together from creating them twice. Its number is arbitrary.
const SCHEMA: &str = "
    DO $$ BEGIN IF to_regclass('audit_format') IS NULL THEN
        PERFORM pg_advisory_xact_lock(7023193718592);
        CREATE TABLE IF NOT EXISTS audit_format (version integer NOT NULL);
        INSERT INTO audit_format SELECT 1 WHERE NOT EXISTS (SELECT FROM audit_format);
        CREATE TABLE IF NOT EXISTS audit_heads (chain text PRIMARY KEY, seq bigint NOT NULL, hash bytea NOT NULL);
        CREATE TABLE IF NOT EXISTS audit_entries (
            chain text, seq bigint, hash bytea NOT NULL, body bytea NOT NULL, PRIMARY KEY (chain, seq)
        );
        CREATE TABLE IF NOT EXISTS audit_vault (
            session bytea, name bytea, value bytea NOT NULL, PRIMARY KEY (session, name)
        );
    END IF; END $$";

/// By default, a statement waits for a lock for ever.
const SESSION: &str = "SET default_transaction_isolation = 'read committed'; SET lock_timeout = '30s'";

/// One statement, so one round trip: the entry is inserted only if the premise holds and the head's row moves.
const APPEND: &str = "
    WITH moved AS (
        INSERT INTO audit_heads
        SELECT $1, $2, $3 WHERE ($2::bigint = 1 OR EXISTS (SELECT FROM audit_heads WHERE chain = $1))
        AND NOT EXISTS (SELECT FROM audit_heads WHERE chain = $6 AND seq > $7)
        ON CONFLICT (chain) DO UPDATE SET seq = $2, hash = $3 WHERE audit_heads.hash = $5
        RETURNING chain, seq, hash
    )
    INSERT INTO audit_entries SELECT chain, seq, hash, $4 FROM moved RETURNING seq";

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Connector = dyn Fn() -> Result<Client, BoxError> + Send + Sync;

/// A [`Store`] and [`Vault`] in PostgreSQL, for several machines. It reconnects after a failure.
///
/// Calls block, and are safe inside an async runtime.
pub struct PostgresStore {
    connector: Box<Connector>,
    durability: Durability,
    pool: [Mutex<Option<Connection>>; CONNECTIONS],
    turn: AtomicUsize,
}

struct Connection {
    client: Client,
    statements: HashMap<&'static str, Statement>,
}

impl PostgresStore {
    /// Connects without TLS, given a `postgresql://` URL or `key=value` pairs, and creates the tables if
    /// they are missing. A role that may only read them can verify the journal.
    pub fn connect(parameters: &str, durability: Durability) -> Result<Self, Error> {
        let mut config: Config = parameters.parse().map_err(describe)?;
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(NETWORK_TIMEOUT));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(NETWORK_TIMEOUT));
        // The system's first probe would come after two hours.
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(NETWORK_TIMEOUT / 3);
        }
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(NETWORK_TIMEOUT / 6));
        Self::with_connector(move || config.connect(NoTls), durability)
    }

    /// Like [`connect`](Self::connect), with your own way to make each connection: for TLS, or short-lived passwords.
    pub fn with_connector<E: Into<BoxError>>(
        connector: impl Fn() -> Result<Client, E> + Send + Sync + 'static,
        durability: Durability,
    ) -> Result<Self, Error> {
        let connector = Box::new(move || connector().map_err(Into::into));
        let store = Self { connector, durability, pool: Default::default(), turn: 0.into() };
        store.with(|connection| connection.client.batch_execute(SCHEMA))?;
        for row in store.query("SELECT version FROM audit_format", &[])? {
            check_version(column::<i32>(&row, 0)?.cast_unsigned())?;
        }
        Ok(store)
    }

    fn open(&self) -> Result<Connection, BoxError> {
        let mut client = (self.connector)()?;
        let synchronous = if self.durability == Durability::PowerLoss { "on" } else { "off" };
        client.batch_execute(&format!("{SESSION}; SET synchronous_commit = {synchronous}"))?;
        Ok(Connection { client, statements: HashMap::new() })
    }

    fn with<T: Send>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, postgres::Error> + Send,
    ) -> Result<T, Error> {
        let run = || {
            let mut slot = self.pool.iter().find_map(Mutex::try_lock).unwrap_or_else(|| self.wait_for_slot());
            let mut connection = slot.take().map_or_else(|| self.open(), Ok)?;
            // What broke this connection has probably broken the others.
            let value = work(&mut connection).inspect_err(|_| self.close_idle())?;
            *slot = Some(connection);
            Ok::<_, BoxError>(value)
        };
        off_runtime(run)?.map_err(describe)
    }

    #[expect(clippy::indexing_slicing, reason = "the index is a remainder of the length")]
    fn wait_for_slot(&self) -> MutexGuard<'_, Option<Connection>> {
        self.pool[self.turn.fetch_add(1, Ordering::Relaxed) % CONNECTIONS].lock()
    }

    fn close_idle(&self) {
        self.pool.iter().filter_map(Mutex::try_lock).for_each(|mut slot| *slot = None);
    }

    fn query(&self, sql: &'static str, params: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>, Error> {
        self.with(|Connection { client, statements }| {
            let statement = match statements.entry(sql) {
                hash_map::Entry::Occupied(known) => known.into_mut(),
                hash_map::Entry::Vacant(new) => new.insert(client.prepare(sql)?),
            };
            client.query(statement, params)
        })
    }
}

/// The client starts a runtime of its own, which panics on a thread that already has one.
fn off_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, work)?
            .join()
            .map_err(|_| Error::store("the PostgreSQL client panicked"))
    })
}

/// The client's own message is only a category, such as "db error".
fn describe(error: impl Into<BoxError>) -> Error {
    let error = error.into();
    Error::store(match error.source() {
        Some(cause) => format!("PostgreSQL: {error}: {cause}"),
        None => format!("PostgreSQL: {error}"),
    })
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T, Error> {
    row.try_get(index).map_err(describe)
}

fn head(row: &Row) -> Result<Head, Error> {
    head_from_row(column(row, 0)?, column(row, 1)?)
}

impl Store for PostgresStore {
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
        let (seq, hash, prev) = (sql_int(frame.head().seq()), frame.head().hash(), expected.hash());
        let (hash, prev, known) =
            (hash.as_bytes().as_slice(), prev.as_bytes().as_slice(), sql_int(premise.seq));
        let inserted =
            self.query(APPEND, &[&chain, &seq, &hash, &frame.body(), &prev, &premise.chain, &known])?;
        if inserted.is_empty() { Err(Error::Conflict) } else { Ok(()) }
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        let read =
            "SELECT seq, hash, body FROM audit_entries WHERE chain = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        let rows = self.query(read, &[&chain, &sql_int(after), &sql_int(limit)])?;
        rows.iter().map(|row| Ok(Frame::new(head(row)?, column::<&[u8]>(row, 2)?))).collect()
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        // From the entries, so that a verifier sees all that a reader would.
        let heads =
            "SELECT DISTINCT ON (chain) seq, hash, chain FROM audit_entries ORDER BY chain DESC, seq DESC";
        self.query(heads, &[])?.iter().map(|row| Ok((column(row, 2)?, head(row)?))).collect()
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), Error> {
        let (chains, firsts): (Vec<_>, Vec<_>) =
            keep_from.iter().map(|(chain, &first)| (chain, sql_int(first))).unzip();
        let prune = "
            DELETE FROM audit_entries AS entry
            USING unnest($1::text[], $2::bigint[]) AS keep (chain, seq) JOIN audit_heads AS head USING (chain)
            WHERE entry.chain = keep.chain AND entry.seq < least(keep.seq, head.seq)";
        self.query(prune, &[&chains, &firsts]).map(drop)
    }
}

impl Vault for PostgresStore {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        let put = "INSERT INTO audit_vault VALUES ($1, $2, $3) ON CONFLICT (session, name) DO UPDATE SET value = $3";
        self.query(put, &[&session.as_bytes(), &name.as_bytes(), &value]).map(drop)
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        let put = "INSERT INTO audit_vault VALUES ($1, $2, $3)
                   ON CONFLICT (session, name) DO UPDATE SET value = audit_vault.value RETURNING value";
        let rows = self.query(put, &[&session.as_bytes(), &name.as_bytes(), &value])?;
        column(rows.first().ok_or_else(|| Error::store("PostgreSQL returned no row"))?, 0)
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let get = "SELECT value FROM audit_vault WHERE session = $1 AND name = $2";
        self.query(get, &[&session.as_bytes(), &name.as_bytes()])?
            .first()
            .map(|row| column(row, 0))
            .transpose()
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        let erase = "DELETE FROM audit_vault WHERE session = $1 AND name = $2";
        self.query(erase, &[&session.as_bytes(), &name.as_bytes()]).map(drop)
    }

    fn erase_session(&self, session: &str) -> Result<(), Error> {
        self.query("DELETE FROM audit_vault WHERE session = $1", &[&session.as_bytes()]).map(drop)
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        // Closing a connection also needs the client's runtime.
        let _ = off_runtime(|| self.close_idle());
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("durability", &self.durability).finish_non_exhaustive()
    }
}
