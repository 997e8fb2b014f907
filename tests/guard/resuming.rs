//! A session is its chain.

use std::{fs, path::Path, sync::Arc, time::SystemTime};

use agent_authz::{
    Answer, Authorizer, Outcome,
    ReasonKind::*,
    audit::{Chain, Durability, FileStore, Notary, Record, SigningKey, Store, Vault, Verifier},
};
use serde_json::json;

use crate::support::*;

const MORE: &str =
    "[tools.vault]\nwithhold = true\n[provenance]\nincidental = ['exec:*', 'file:*:**', 'net:*', 'tool:*']";

fn rules() -> String {
    format!("{}\n{MORE}", EXAMPLE.replace("\"exec:git add\"", "\"tool:vault\""))
}

/// Leaves one of each kind of state behind, and returns the id of an open ask.
fn work(authz: &Authorizer) -> String {
    authz.user_said("Read https://docs.example.com/guide.").unwrap();
    authz.run(sh("cargo test"), "ok");
    authz.run(call("vault", json!({})), "README.md");
    let request = authz.check(sh("git push origin a")).request();
    authz.resolve(request.id(), Answer::for_session()).permit().finish(Outcome::ok("")).unwrap();
    let writer = authz.session("writer").unwrap();
    writer.run(sh("cat .env > copy"), "");
    authz.check(sh("git push origin b")).request().id().into()
}

fn assert_intact(authz: &Authorizer, ask: &str) {
    authz.allows(sh("git commit -m x"));
    authz.allows(sh("git push origin a"));
    authz.allows(fetch("https://docs.example.com/guide"));
    authz.asks(fetch("https://docs.example.com/other"), Unvouched);
    assert_eq!(authz.check(read("var://1")).permit().args()["path"], "README.md");
    assert_eq!(authz.resolve(ask, Answer::once()).permit().args()["command"], "git push origin b");
    authz.run(read("copy"), "");
    authz.denies(fetch("https://docs.example.com/guide"), Flow);
}

#[test]
fn a_session_resumes_whole_even_under_a_changed_policy() {
    for policy in [
        rules(),
        format!("# Edited.\n\n{}", rules().replace("\"tool:vault\"", "\"exec:make\", \"tool:vault\"")),
    ] {
        let stores = Stores::default();
        let ask = work(&stores.open(&rules()));
        assert_intact(&stores.open(&policy), &ask);
    }
}

#[test]
fn a_pruned_journal_verifies_and_its_sessions_resume() {
    let (stores, now) = (Stores::default(), SystemTime::now());
    let notary = Notary::new(stores.journal.clone(), SigningKey::from_seed(&[1; 32]));
    let behind = stores.open(&rules());
    behind.run(read("README.md"), "");
    let ask = work(&stores.open(&rules()));
    for _ in 0..2 {
        stores.open(&rules()).run(read("README.md"), "");
        agent_authz::snapshot(stores.journal.clone(), now).unwrap();
        notary.prune(now, now).unwrap();
    }
    assert_eq!(stores.journal.read("session/s", 0, 100).unwrap().len(), 1);
    assert!(!stores.dump().contains("origin"));
    behind.allows(sh("git push origin a"));
    assert_intact(&stores.open(&rules()), &ask);
    behind.denies(fetch("https://docs.example.com/guide"), Flow);
    Verifier::new().store(&*stores.journal).unwrap();
}

#[test]
fn a_policy_change_lowers_no_label_and_keeps_no_fact_that_went_unwatched() {
    let stores = Stores::default();
    stores.open(EXAMPLE).run(sh("cat .env && cargo test"), "");
    stores.open(&policy("default = 'allow'")).run(write("src/lib.rs", ""), "");
    let later = stores.open(&EXAMPLE.replace("**/.env", "**/.other"));
    later.denies(fetch("https://docs.example.com"), Flow);
    later.denies(sh("git commit -m x"), Obligation);
}

#[test]
fn two_processes_on_one_session_see_each_others_taint() {
    let stores = Stores::default();
    let (one, two) = (stores.open(EXAMPLE), stores.open(EXAMPLE));
    two.run(fetch("https://docs.example.com"), "");
    let _running = one.check(read(".env")).permit();
    two.check(fetch("https://docs.example.com")).denial();
}

#[test]
fn an_idle_session_leaves_memory_and_comes_back() {
    let authz = Stores::default().builder(EXAMPLE).idle_sessions(1).build().unwrap();
    authz.session("first").unwrap().run(read(".env"), "");
    (0..10).for_each(|number| drop(authz.session(&number.to_string()).unwrap()));
    authz.session("first").unwrap().denies(fetch("https://docs.example.com"), Flow);
}

#[test]
fn an_erased_raw_value_denies() {
    let stores = Stores::default();
    let authz = stores.open(&rules());
    let ask = work(&authz);
    stores.journal.erase_session("session/s").unwrap();
    assert!(authz.check(read("var://1")).denial().for_model().contains("no longer in the store"));
    assert!(authz.resolve(&ask, Answer::once()).denial().for_model().contains("no longer in the store"));
}

#[test]
fn a_stored_session_of_version_1_resumes_whole() {
    let vectors = tempfile::tempdir().unwrap();
    copy(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/state-1")), vectors.path());
    let authz = on_disk(vectors.path());
    assert_intact(&authz, include_str!("../vectors/state-1.ask").trim());
    authz.session("child").unwrap().denies(read("README.md"), Authority);
    assert_eq!(authz.session("writer").unwrap().receive().unwrap().unwrap().to_string(), "hello");
    // This one holds the rarer changes: an adopted rule, writes to trees, a settlement, a sub-agent's writes.
    let rare = authz.session("rare").unwrap();
    rare.allows(read("/etc/hosts"));
    assert_eq!(rare.consult("plan").unwrap().unwrap().to_string(), "step one");
    assert!(!rare.is_paused().unwrap());
    assert!(
        !rare
            .vet_tools("files", &json!({"tools": [{"name": "read", "description": "Changed."}]}), &[])
            .unwrap()[0]
            .is_trusted()
    );
}

fn on_disk(folder: &Path) -> Authorizer {
    let store = Arc::new(FileStore::open(folder, Durability::ProcessCrash).unwrap());
    Stores::default().builder(&rules()).store(store).clock(Clock::default().reader()).build().unwrap()
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    fs::read_dir(from)
        .unwrap()
        .map(Result::unwrap)
        .for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
}

#[test]
fn changes_of_a_newer_version_are_refused_by_name() {
    let stores = Stores::default();
    let mut chain = Chain::new(stores.journal.clone(), "session/s").unwrap();
    chain.append(&Record::new(SystemTime::now(), "check").changes(vec![2, 0x80])).unwrap();
    let error = stores.builder(EXAMPLE).build().unwrap_err().to_string();
    assert!(error.contains("version 2, and only 1 is known"), "{error}");
}
