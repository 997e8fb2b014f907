//! A state folder that has lost something is refused by name, however often it is tried.

use std::{fs, path::Path, thread, time::SystemTime};

use agent_authz::{Action, Authorizer, Error, Outcome, StateFolder, lifecycle::Status};
use serde_json::json;
use tempfile::TempDir;

use crate::shop::Expect;

const JOURNAL: &str = "journal.sqlite";
const LEDGER: &str = "ledger.sqlite";
const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/release-1/state");

fn open(folder: &Path) -> Result<Authorizer, Error> {
    let policy = "version = 1\ndefault = 'allow'\ntools.pay.once = true".parse()?;
    Authorizer::builder(policy).session("s").state(&StateFolder::open(folder)?)?.build()
}

fn pay(folder: &Path, order: u8) {
    let action = Action::new("pay", json!({"order": order}));
    open(folder).unwrap().check(action).permit().finish(Outcome::ok("paid")).unwrap();
}

fn used() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    pay(folder.path(), 1);
    folder
}

fn copy_of(folder: &Path) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

fn execute(database: &Path, sql: &str) {
    rusqlite::Connection::open(database).unwrap().execute_batch(sql).unwrap();
}

#[track_caller]
fn assert_refused(folder: &Path, why: &str) {
    for _ in 0..2 {
        let error = open(folder).unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_database_that_is_deleted_emptied_cut_or_overwritten_is_named() {
    for original in [used(), copy_of(RELEASED.as_ref())] {
        for name in [JOURNAL, LEDGER] {
            let whole = fs::read(original.path().join(name)).unwrap();
            for content in [None, Some(&[][..]), Some(&whole[..whole.len() / 2]), Some(&[b'x'; 8192])] {
                let folder = copy_of(original.path());
                let file = folder.path().join(name);
                content.map_or_else(|| fs::remove_file(&file), |content| fs::write(&file, content)).unwrap();
                assert_refused(folder.path(), name);
                // The way to repair it.
                fs::write(&file, &whole).unwrap();
                open(folder.path()).unwrap();
            }
        }
    }
}

#[test]
fn a_folder_that_has_lost_both_databases_is_no_new_one() {
    let folder = used();
    [JOURNAL, LEDGER].iter().for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());
    assert_refused(folder.path(), "journal.sqlite is gone");
}

#[test]
fn emptied_tables_and_a_lost_key_are_named() {
    for (name, sql, why) in [
        (LEDGER, "DELETE FROM ledger_rows", "the ledger is gone or empty"),
        (
            JOURNAL,
            "DELETE FROM audit_entries; DELETE FROM audit_vault",
            "the journal is gone, empty or without its key",
        ),
        (JOURNAL, "DELETE FROM audit_vault WHERE name = 'digest'", "without its key"),
    ] {
        for folder in [used(), copy_of(RELEASED.as_ref())] {
            execute(&folder.path().join(name), sql);
            assert_refused(folder.path(), why);
        }
    }
}

#[test]
fn a_database_from_another_folder_or_from_an_earlier_day_is_named() {
    let folder = used();
    let earlier = copy_of(folder.path());
    pay(folder.path(), 2);
    StateFolder::open(folder.path()).unwrap().checkpoint(SystemTime::now()).unwrap();
    for (source, name, why) in [
        (&used(), LEDGER, "the ledger belongs to another journal"),
        (&copy_of(RELEASED.as_ref()), LEDGER, "the ledger is not the one that the journal knew"),
        (&earlier, LEDGER, "lacks the last 1 of its reservations"),
        (&earlier, JOURNAL, "the journal is not what its checkpoint signed"),
    ] {
        let mixed = copy_of(folder.path());
        fs::copy(source.path().join(name), mixed.path().join(name)).unwrap();
        assert_refused(mixed.path(), why);
    }
}

#[test]
fn a_tail_that_is_cut_behind_a_checkpoint_is_named() {
    let folder = used();
    StateFolder::open(folder.path()).unwrap().checkpoint(SystemTime::now()).unwrap();
    let start = "(SELECT start FROM audit_chains WHERE name = 'session/s')";
    execute(&folder.path().join(JOURNAL), &format!("DELETE FROM audit_entries WHERE place = {start} + 2"));
    assert_refused(folder.path(), r#"entry 2 of chain "session/s": it is missing"#);
    fs::remove_file(folder.path().join("journal.checkpoint")).unwrap();
    assert_refused(folder.path(), r#"entry 2 of chain "session/s": it is missing"#);
}

#[test]
fn a_lost_signing_key_is_not_replaced_by_a_new_one() {
    let folder = used();
    let state = StateFolder::open(folder.path()).unwrap();
    state.checkpoint(SystemTime::now()).unwrap();
    fs::remove_file(folder.path().join("journal.key")).unwrap();
    assert!(state.signing_key().unwrap_err().to_string().contains("journal.key is gone"));
    assert!(!folder.path().join("journal.key").exists());
}

#[test]
fn processes_that_start_together_on_a_new_folder_see_no_damage() {
    for _ in 0..20 {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path();
        thread::scope(|scope| (0..4).for_each(|order| drop(scope.spawn(move || pay(path, order)))));
        let effects = open(path).unwrap().ledger().lineages().unwrap();
        assert_eq!(effects.iter().filter(|effect| matches!(effect.status(), Status::Done(_))).count(), 4);
    }
}
