use std::{
    collections::BTreeMap,
    env, fs,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use agent_authz::{
    Action, Decision, Outcome, ReasonKind,
    audit::{Durability, Error, FileStore, Frame, Head, MemoryStore, Store, Vault, Verifier},
};
use rlimit::Resource;
use serde_json::json;

use crate::{fetch, open, sh};

fn mail() -> Action {
    Action::new("send_email", json!({"to": "ana@a.example"}))
}

#[track_caller]
fn assert_unrecordable(decision: Decision) {
    let Decision::Deny(denial) = decision else { panic!("{decision:?}") };
    assert!(
        denial.reasons()[0].kind() == ReasonKind::Internal
            && denial.for_model().contains("the journal failed")
    );
}

#[test]
fn a_full_disk_denies_and_then_recovers_with_nothing_reserved() {
    // A limit on file size binds the whole process, and a shell can have it ignore the signal that comes with it.
    if env::var_os("IS_LIMITED").is_none() {
        let mut child = Command::new("sh");
        child
            .args(["-c", "trap '' XFSZ; exec \"$0\" a_full_disk_denies"])
            .arg(env::current_exe().unwrap())
            .env("IS_LIMITED", "1");
        let output = child.output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    let folder = tempfile::tempdir().unwrap();
    let store = Arc::new(FileStore::open(&folder, Durability::PowerLoss).unwrap());
    let authz = open(store.clone());
    let Decision::Allow(running) = authz.check(sh("cat README.md")) else { panic!() };

    let ((soft, hard), size) =
        (Resource::FSIZE.get().unwrap(), fs::metadata(folder.path().join(FileStore::JOURNAL)).unwrap().len());
    Resource::FSIZE.set(size + 10, hard).unwrap();
    assert_unrecordable(authz.check(mail()));
    assert!(running.finish(Outcome::ok("text")).is_err());
    Resource::FSIZE.set(soft, hard).unwrap();

    assert_eq!(authz.check(mail()).as_str(), "allow");
    Verifier::new().store(&*store).unwrap();
}

#[test]
fn a_lost_store_denies_and_then_recovers() {
    let folder = tempfile::tempdir().unwrap();
    let (here, away) = (folder.path().join("state"), folder.path().join("away"));
    let authz = open(FileStore::open(&here, Durability::ProcessCrash).unwrap().into());
    fs::rename(&here, &away).unwrap();
    assert_unrecordable(authz.check(fetch()));
    assert!(authz.pause().is_err());
    fs::rename(&away, &here).unwrap();
    assert_eq!(authz.check(fetch()).as_str(), "deny", "a pause holds though it was not recorded");
    authz.unpause().unwrap();
    assert_eq!(authz.check(fetch()).as_str(), "allow");
}

/// Each authorizer has a store of its own, opened on the same place.
fn share_a_session<S: Store + Vault + 'static>(connect: impl Fn() -> S) {
    let [one, two] = [(); 2].map(|()| open(connect().into()));
    std::thread::scope(|scope| {
        for authz in [&one, &two] {
            scope.spawn(move || (0..50).for_each(|_| assert_eq!(authz.check(fetch()).as_str(), "allow")));
        }
    });
    drop(one.check(sh("cat .env")));
    assert_eq!(two.check(fetch()).as_str(), "deny");
    assert_eq!(Verifier::new().store(&connect()).unwrap().entries(), 1 + 2 * 100 + 2 + 1);
}

#[test]
fn two_writers_of_one_file_leave_it_intact() {
    let folder = tempfile::tempdir().unwrap();
    share_a_session(|| FileStore::open(&folder, Durability::ProcessCrash).unwrap());
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn two_machines_share_a_session_in_postgres() {
    let server = env::var("AGENT_AUTHZ_TEST_POSTGRES").unwrap();
    share_a_session(|| agent_authz::audit::PostgresStore::connect(&server, Durability::PowerLoss).unwrap());
}

/// A store whose next append lands, and then reports a failure, as when a connection drops after the commit.
#[derive(Debug, Default)]
struct Forgetful {
    inner: MemoryStore,
    loses_an_answer: AtomicBool,
}

impl Store for Forgetful {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        self.inner.append(chain, expected, frame)?;
        if self.loses_an_answer.swap(false, Ordering::Relaxed) {
            Err(Error::store("no answer"))
        } else {
            Ok(())
        }
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        self.inner.read(chain, after, limit)
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        self.inner.heads()
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), Error> {
        self.inner.prune(keep_from)
    }
}

impl Vault for Forgetful {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        self.inner.put(session, name, value)
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        self.inner.get_or_put(session, name, value)
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.inner.get(session, name)
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        self.inner.erase(session, name)
    }

    fn erase_session(&self, session: &str) -> Result<(), Error> {
        self.inner.erase_session(session)
    }
}

#[test]
fn an_append_that_lands_but_reports_a_failure_leaves_the_session_usable() {
    let store = Arc::new(Forgetful::default());
    let authz = open(store.clone());
    let Decision::Allow(tests) = authz.check(sh("cargo test")) else { panic!() };
    store.loses_an_answer.store(true, Ordering::Relaxed);
    assert!(tests.finish(Outcome::ok("")).is_err());
    store.loses_an_answer.store(true, Ordering::Relaxed);
    assert_unrecordable(authz.check(mail()));
    for authz in [authz, open(store)] {
        assert_eq!([sh("git commit -m x"), mail()].map(|action| authz.check(action).as_str()), ["allow"; 2]);
    }
}
