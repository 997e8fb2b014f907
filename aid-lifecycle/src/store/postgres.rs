use std::{fmt, thread, time::Duration};

use parking_lot::Mutex;
use postgres::{Client, Config, NoTls, Transaction, types::Type};

use crate::{BoxError, Changes, Error, Store, View, Work};

/// Transactions take turns on this lock. Its number is arbitrary.
const LOCK: &str = "SELECT pg_advisory_xact_lock(7023193718593)";

/// A replica that stalls while it holds the lock is cut off before the others give up.
const SESSION: &str = "
    SET synchronous_commit = on;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '20s';
    SET lock_timeout = '30s';";

/// `IF NOT EXISTS` would need the right to create tables even where there is nothing to create.
const SCHEMA: &str = r#"
    DO $$ BEGIN IF to_regclass('ledger_rows') IS NULL THEN
        CREATE TABLE IF NOT EXISTS ledger_rows (key text COLLATE "C" PRIMARY KEY, value text NOT NULL);
    END IF; END $$"#;

const WRITE: &str = "
    WITH change (key, value) AS (SELECT * FROM unnest($1, $2)),
         deleted AS (DELETE FROM ledger_rows WHERE key IN (SELECT key FROM change WHERE value IS NULL))
    INSERT INTO ledger_rows SELECT * FROM change WHERE value IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET value = excluded.value";

/// A store in PostgreSQL, for several machines. It reconnects after a failure.
///
/// Calls block, and are safe inside an async runtime.
pub struct PostgresStore {
    connector: Box<dyn Fn() -> Result<Client, BoxError> + Send + Sync>,
    client: Mutex<Option<Client>>,
}

struct Rows<'a>(Transaction<'a>);

impl PostgresStore {
    /// Connects without TLS, given a `postgresql://` URL or `key=value` pairs, and creates the table if it
    /// is missing.
    pub fn connect(parameters: &str) -> Result<Self, Error> {
        let mut config: Config = parameters.parse().map_err(failed)?;
        let patience = config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(30));
        config.connect_timeout(patience);
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(patience));
        // The system's first probe would come after two hours.
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(patience / 3);
        }
        config.keepalives_interval(config.get_keepalives_interval().unwrap_or(patience / 6));
        Self::with_connector(move || config.connect(NoTls))
    }

    /// Like [`connect`](Self::connect), with your own way to make a connection: for TLS, or short-lived passwords.
    pub fn with_connector<E: Into<BoxError>>(
        connector: impl Fn() -> Result<Client, E> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let connector = Box::new(move || connector().map_err(Into::into));
        let store = Self { connector, client: Mutex::new(None) };
        store.locked(|rows| rows.0.batch_execute(SCHEMA).map_err(failed))?;
        Ok(store)
    }

    fn locked(&self, work: impl FnOnce(&mut Rows<'_>) -> Result<(), Error> + Send) -> Result<(), Error> {
        let connect = || -> Result<_, BoxError> {
            let mut client = (self.connector)()?;
            client.batch_execute(SESSION)?;
            Ok(client)
        };
        on_own_thread(|| {
            let mut kept = self.client.lock();
            let mut client = kept.take().map_or_else(connect, Ok).map_err(failed)?;
            let result = client.transaction().map_err(failed).and_then(|transaction| {
                let mut rows = Rows(transaction);
                rows.0.batch_execute(LOCK).map_err(failed)?;
                work(&mut rows)?;
                rows.0.commit().map_err(failed)
            });
            *kept = (!matches!(result, Err(Error::Store(_)))).then_some(client);
            result
        })
    }
}

/// The client blocks on its own runtime, which tokio forbids on a thread that is running another.
fn on_own_thread(work: impl FnOnce() -> Result<(), Error> + Send) -> Result<(), Error> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, work).map_err(Error::store)?;
        worker.join().unwrap_or_else(|_| Err(Error::store("the transaction panicked")))
    })
}

fn failed(error: impl Into<BoxError>) -> Error {
    let error = error.into();
    let detail = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    Error::store(format!("PostgreSQL: {error}{detail}"))
}

impl Rows<'_> {
    fn write(&mut self, changes: Changes) -> Result<(), Error> {
        if changes.is_empty() {
            return Ok(());
        }
        let (keys, values): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        self.0
            .query_typed(WRITE, &[(&keys, Type::TEXT_ARRAY), (&values, Type::TEXT_ARRAY)])
            .map(drop)
            .map_err(failed)
    }
}

impl View for Rows<'_> {
    fn get(&mut self, key: &str) -> Result<Option<String>, Error> {
        let rows = self.0.query_typed("SELECT value FROM ledger_rows WHERE key = $1", &[(&key, Type::TEXT)]);
        rows.and_then(|rows| rows.first().map(|row| row.try_get(0)).transpose()).map_err(failed)
    }

    fn range(&mut self, start: &str, end: &str) -> Result<Vec<(String, String)>, Error> {
        let select = "SELECT key, value FROM ledger_rows WHERE key >= $1 AND key < $2 ORDER BY key";
        let rows = self.0.query_typed(select, &[(&start, Type::TEXT), (&end, Type::TEXT)]);
        rows.and_then(|rows| rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect())
            .map_err(failed)
    }
}

impl Store for PostgresStore {
    fn transact(&self, work: Work<'_>) -> Result<(), Error> {
        self.locked(|rows| work(rows).and_then(|changes| rows.write(changes)))
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        let _ = on_own_thread(|| self.client.lock().take().map_or(Ok(()), Client::close).map_err(failed));
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}
