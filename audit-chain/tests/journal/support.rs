use std::{
    env,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, SystemTime},
};

use audit_chain::*;
use tempfile::TempDir;

pub(crate) trait Backend: Store + Vault {}
impl<T: Store + Vault> Backend for T {}

/// Somewhere to keep a journal, which can be opened many times and from another process.
pub(crate) struct Site {
    /// `KIND:PLACE`
    pub(crate) address: String,
    pub(crate) dir: TempDir,
    memory: Arc<MemoryStore>,
}

impl Site {
    pub(crate) fn new(kind: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let place = match kind {
            #[cfg(feature = "postgres")]
            "postgres" => {
                let name = format!("journal_{}", fastrand::u64(..));
                admin(&format!("CREATE DATABASE {name}"));
                format!("{} dbname={name}", server())
            }
            _ => dir.path().display().to_string(),
        };
        Self { address: format!("{kind}:{place}"), dir, memory: Arc::default() }
    }

    pub(crate) fn open(&self) -> Arc<dyn Backend> {
        if self.address.starts_with("memory:") { self.memory.clone() } else { open(&self.address).unwrap() }
    }

    /// Runs one of this program's ignored tests against this site, in a process that survives a file-size limit.
    pub(crate) fn child(&self, test: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#"trap '' XFSZ; exec "$@""#, "sh"]).arg(env::current_exe().unwrap());
        command.args(["--exact", test, "--ignored", "--nocapture", "--quiet"]);
        command.env("JOURNAL_SITE", &self.address).stdout(Stdio::piped());
        command
    }
}

pub(crate) fn open(address: &str) -> Result<Arc<dyn Backend>, Error> {
    let durability = Durability::PowerLoss;
    Ok(match address.split_once(':').unwrap() {
        ("file", dir) => Arc::new(FileStore::open(dir, durability)?),
        #[cfg(feature = "sqlite")]
        ("sqlite", dir) => Arc::new(SqliteStore::open(format!("{dir}/journal.db"), durability)?),
        #[cfg(feature = "postgres")]
        ("postgres", parameters) => Arc::new(PostgresStore::connect(parameters, durability)?),
        (kind, _) => panic!("no store is called {kind}"),
    })
}

/// The store that the parent test chose, if this process is a child.
pub(crate) fn parents_store() -> Option<Arc<dyn Backend>> {
    env::var("JOURNAL_SITE").ok().map(|address| open(&address).unwrap())
}

#[cfg(feature = "postgres")]
fn server() -> String {
    env::var("AGENT_AUTHZ_TEST_POSTGRES").expect("run this test under scripts/with-postgres")
}

#[cfg(feature = "postgres")]
pub(crate) fn admin(sql: &str) {
    postgres::Client::connect(&server(), postgres::NoTls).unwrap().batch_execute(sql).unwrap();
}

/// Makes a test of each function for each of the named stores.
macro_rules! for_stores {
    ([$($store:ident),*] $tests:tt) => { $(for_stores!($store $tests);)* };
    (sqlite $tests:tt) => { #[cfg(feature = "sqlite")] for_stores!(@ sqlite #[test] $tests); };
    (postgres $tests:tt) => {
        #[cfg(feature = "postgres")]
        for_stores!(@ postgres #[ignore = "needs PostgreSQL: run under scripts/with-postgres"] $tests);
    };
    ($store:ident $tests:tt) => { for_stores!(@ $store #[test] $tests); };
    (@ postgres #[$ignore:meta] { $($test:ident),* $(,)? }) => {
        mod postgres { $(#[test] #[$ignore] fn $test() { super::$test(&super::Site::new("postgres")) })* }
    };
    (@ $store:ident #[test] { $($test:ident),* $(,)? }) => {
        mod $store { $(#[test] fn $test() { super::$test(&super::Site::new(stringify!($store))) })* }
    };
}
pub(crate) use for_stores;

pub(crate) fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + seconds)
}

pub(crate) fn key(n: u8) -> SigningKey {
    SigningKey::from_seed(&[n; 32])
}

pub(crate) fn note(text: &str) -> Record<'_> {
    Record::new(at(0), "check").changes(text.as_bytes())
}

/// A record with every field set.
pub(crate) fn refusal() -> Record<'static> {
    let (key, arguments) = (DigestKey::new(&[7; 32]), r#"{"command":"echo 語\n"}"#);
    Record::new(at(1), "check")
        .agent("coder")
        .permission_set("default")
        .session("a")
        .tool("bash")
        .arguments(Excerpt::redacted(arguments, key.digest(arguments.as_bytes())))
        .result(Excerpt::new("refused\0 at length", 8, &key))
        .outcome("deny")
        .duration(Duration::from_micros(300))
        .label("untrusted, secret")
        .decided_by("policy")
        .reason("No secret leaves.")
        .reason("No rule allows it.")
        .changes(&[0, 255, 16][..])
}

/// Appends notes to the end of a chain.
pub(crate) fn write(store: Arc<dyn Store>, name: &str, notes: &[&str]) -> Chain {
    let mut chain = Chain::new(store, name).unwrap();
    unread(&mut chain);
    for text in notes {
        chain.append(&note(text)).unwrap();
    }
    chain
}

pub(crate) fn unread(chain: &mut Chain) -> Vec<String> {
    let mut notes = Vec::new();
    let read = chain.catch_up(|entry| {
        notes.push(String::from_utf8_lossy(entry.changes()).into_owned());
        Ok::<_, Error>(())
    });
    assert_eq!(read.unwrap(), notes.len() as u64);
    notes
}

pub(crate) fn read(store: Arc<dyn Store>, name: &str) -> Vec<String> {
    unread(&mut Chain::new(store, name).unwrap())
}

/// Appends a note that depends on the head, however often the race is lost.
pub(crate) fn insist(chain: &mut Chain, text: impl Fn(Head) -> String) -> Head {
    loop {
        match chain.append(&note(&text(chain.head()))) {
            Err(Error::Conflict) => drop(unread(chain)),
            appended => return appended.unwrap(),
        }
    }
}

pub(crate) fn export(notary: &Notary) -> String {
    let mut text = Vec::new();
    notary.export(&mut text, at(9)).unwrap();
    String::from_utf8(text).unwrap()
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, Error>, expected: &str) {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(expected), "{message:?} does not say {expected:?}");
}
