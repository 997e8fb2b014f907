use std::{fmt::Debug, sync::Arc};

use aid_lifecycle::*;
use serde_json::json;
use tempfile::TempDir;

use crate::bank::{Bank, Clock};

/// A place for a ledger that can be opened many times: a SQLite file, a PostgreSQL database, or memory.
pub(crate) struct Site {
    pub(crate) address: String,
    #[cfg_attr(not(any(feature = "sqlite", feature = "postgres")), expect(dead_code))]
    pub(crate) dir: TempDir,
    memory: Arc<MemoryStore>,
}

impl Site {
    pub(crate) fn new(kind: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let address = match kind {
            "memory" => String::new(),
            #[cfg(feature = "postgres")]
            "postgres" => {
                let server =
                    std::env::var("AGENT_AUTHZ_TEST_POSTGRES").expect("run under scripts/with-postgres");
                let name = format!("ledger_{}", fastrand::u64(..));
                let mut admin = postgres::Client::connect(&server, postgres::NoTls).unwrap();
                admin.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
                format!("{server} dbname={name}")
            }
            _ => dir.path().join("ledger.db").display().to_string(),
        };
        Self { address, dir, memory: Arc::default() }
    }

    pub(crate) fn store(&self) -> Arc<dyn Store> {
        if self.address.is_empty() { self.memory.clone() } else { connect(&self.address) }
    }
}

pub(crate) fn connect(address: &str) -> Arc<dyn Store> {
    match address {
        #[cfg(feature = "sqlite")]
        path if path.ends_with(".db") => Arc::new(SqliteStore::open(path).unwrap()),
        #[cfg(feature = "postgres")]
        parameters if parameters.contains("dbname=") => Arc::new(PostgresStore::connect(parameters).unwrap()),
        _ => panic!("no store is built in for {address}"),
    }
}

/// Makes a test of each function for SQLite and PostgreSQL, and with `memory`, for that too.
macro_rules! on_stores {
    (memory, $($test:ident),+ $(,)?) => {
        mod memory { $(#[test] fn $test() { super::$test(&super::Site::new("memory")) })+ }
        on_stores!($($test),+);
    };
    ($($test:ident),+ $(,)?) => {
        #[cfg(feature = "sqlite")]
        mod sqlite { $(#[test] fn $test() { super::$test(&super::Site::new("sqlite")) })+ }
        #[cfg(feature = "postgres")]
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
            fn $test() { super::$test(&super::Site::new("postgres")) })+
        }
    };
}
pub(crate) use on_stores;

pub(crate) fn key(n: u8) -> SigningKey {
    SigningKey::from_seed(&[n; 32])
}

pub(crate) static HOLDER: std::sync::LazyLock<SigningKey> = std::sync::LazyLock::new(|| key(2));

pub(crate) fn actor() -> Actor {
    Actor::new("bot", "s1").holding(HOLDER.public())
}

pub(crate) fn refund(order: &str) -> Request {
    Request::new("refund", json!({"order": order, "cents": 900})).via("bank")
}

pub(crate) fn budget() -> Quota {
    Quota::new("cents", 1_000_000)
}

pub(crate) fn intent(request: Request) -> Intent {
    Intent::new(actor(), request).once(Once::in_scope("s1")).charge(budget(), 900)
}

pub(crate) fn granted<T>(admission: Result<Admission<T>, Error>) -> T {
    match admission.unwrap() {
        Admission::Granted(leave) => leave,
        Admission::Done(receipt) => panic!("already done: {receipt:?}"),
    }
}

pub(crate) fn done<T: Debug>(admission: Result<Admission<T>, Error>) -> Receipt {
    match admission.unwrap() {
        Admission::Done(receipt) => receipt,
        granted => panic!("not done: {granted:?}"),
    }
}

#[track_caller]
pub(crate) fn refusal<T: Debug>(result: Result<T, Error>) -> (Stage, Reason) {
    match result {
        Err(Error::Refused(refusal)) => (refusal.stage(), refusal.reason().clone()),
        other => panic!("not a refusal: {other:?}"),
    }
}

/// A boundary in front of a bank, on a clock that the test moves.
pub(crate) struct Rig {
    pub(crate) clock: Clock,
    pub(crate) bank: Arc<Bank>,
    pub(crate) ledger: Ledger,
    pub(crate) boundary: Boundary,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::on(Arc::new(MemoryStore::new()))
    }

    pub(crate) fn on(store: Arc<dyn Store>) -> Self {
        Self::with_bank(store, Arc::default())
    }

    pub(crate) fn with_bank(store: Arc<dyn Store>, bank: Arc<Bank>) -> Self {
        let clock = bank.clock.clone();
        let ledger = Ledger::open(store).unwrap().with_clock(move || clock.now());
        let boundary = Boundary::new(ledger.clone(), key(1)).with_provider("bank", bank.clone());
        Self { clock: bank.clock.clone(), bank, ledger, boundary }
    }

    pub(crate) fn issue(&self, request: &Request) -> Capability {
        let bound = self.boundary.bind(&intent(request.clone())).unwrap();
        granted(self.boundary.issue(bound.lineage(), &actor(), None))
    }

    pub(crate) fn claim(
        &self,
        capability: &Capability,
        request: &Request,
    ) -> Result<Admission<Claim>, Error> {
        self.boundary.claim(&capability.invoke(actor(), request.clone(), &HOLDER))
    }

    pub(crate) fn spend(&self, capability: &Capability, request: &Request) -> Result<Status, Error> {
        self.boundary.commit(granted(self.claim(capability, request)), request)
    }

    /// Reserves, claims and finishes in the ledger alone.
    pub(crate) fn run(&self, intent: &Intent) -> LineageId {
        let claim = self.ledger.claim(granted(self.ledger.reserve(intent))).unwrap();
        let id = claim.lineage();
        self.ledger.finish(claim, Outcome::Done("ok".into())).unwrap();
        id
    }

    pub(crate) fn spent(&self) -> u64 {
        self.ledger.spent(&budget()).unwrap()
    }
}
