//! Crashes, full disks and lost databases.
#![cfg(unix)]

use std::{
    fs,
    io::{BufRead, BufReader},
    thread,
    time::Duration,
};

use audit_chain::*;
use rlimit::Resource;

use crate::support::*;

for_stores!([file, sqlite, postgres] {
    a_writer_killed_at_200_points_loses_no_acknowledged_entry,
    two_processes_append_to_one_chain,
});

mod on_disk {
    use super::*;

    for_stores!([file, sqlite] {
        a_full_disk_refuses_then_recovers,
        a_lost_file_refuses_then_recovers,
        an_erased_value_leaves_no_trace_in_any_file,
    });
}

/// Writes each entry's own position as its state, and prints each head once it is acknowledged.
#[test]
#[ignore = "a child process of other tests"]
fn child_writer() {
    let Some(store) = parents_store() else { return };
    let mut chain = write(store, "a", &[]);
    for n in 0..100 {
        // Every other entry spans pages.
        let head = insist(&mut chain, |head| format!("{:1$}", head.seq() + 1, n % 2 * 5000));
        println!("acknowledged {} {}", head.seq(), head.hash());
    }
}

fn acknowledged(line: &str) -> Option<(u64, String)> {
    let (seq, hash) = line.strip_prefix("acknowledged ")?.split_once(' ')?;
    Some((seq.parse().unwrap(), hash.to_owned()))
}

fn assert_stored(store: &dyn Store, chain: &str, (seq, hash): (u64, String)) {
    assert_eq!(store.read(chain, seq - 1, 1).unwrap()[0].head().hash().to_string(), hash);
}

fn a_writer_killed_at_200_points_loses_no_acknowledged_entry(site: &Site) {
    let mut random = fastrand::Rng::with_seed(1);
    // Each writer reads its whole journal as it starts, so the kills are spread over several.
    for _ in 0..20 {
        let site = Site::new(site.address.split_once(':').unwrap().0);
        let store = site.open();
        for _ in 0..10 {
            let mut child = site.child("failures::child_writer").spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let mut heads = lines.filter_map(|line| acknowledged(&line.unwrap()));
            let first = heads.next().unwrap();
            thread::sleep(Duration::from_micros(random.u64(..2000)));
            child.kill().unwrap();
            child.wait().unwrap();
            heads.chain([first]).for_each(|head| assert_stored(&*store, "a", head));
        }
        // Each writer resumed with the state that an uninterrupted one would have had.
        let states: Vec<u64> =
            read(site.open(), "a").iter().map(|state| state.trim().parse().unwrap()).collect();
        assert_eq!(states, (1..=states.len() as u64).collect::<Vec<_>>());
        Verifier::new().store(&*store).unwrap();
    }
}

fn two_processes_append_to_one_chain(site: &Site) {
    let children = [(); 2].map(|()| site.child("failures::child_writer").spawn().unwrap());
    for output in children.map(|child| child.wait_with_output().unwrap()) {
        assert!(output.status.success());
        let store = site.open();
        let lines = String::from_utf8(output.stdout).unwrap();
        lines.lines().filter_map(acknowledged).for_each(|head| assert_stored(&*store, "a", head));
    }
    assert_eq!(Verifier::new().store(&*site.open()).unwrap().entries(), 200);
}

/// A limit on file size makes the kernel cut a write short and then refuse it, as a full disk does.
#[test]
#[ignore = "a child process of other tests"]
fn child_with_a_full_disk() {
    let Some(store) = parents_store() else { return };
    let mut chain = write(store, "a", &["before"]);
    let (head, (soft, hard)) = (chain.head(), Resource::FSIZE.get().unwrap());
    Resource::FSIZE.set(100_000, hard).unwrap();
    assert!(matches!(chain.append(&note(&"x".repeat(200_000))), Err(Error::Store(_))));
    assert_eq!(chain.head(), head);
    Resource::FSIZE.set(soft, hard).unwrap();
    chain.append(&note("after")).unwrap();
}

fn a_full_disk_refuses_then_recovers(site: &Site) {
    assert!(site.child("failures::child_with_a_full_disk").output().unwrap().status.success());
    assert_eq!(read(site.open(), "a"), ["before", "after"]);
    assert_eq!(Verifier::new().store(&*site.open()).unwrap().entries(), 2);
}

fn a_lost_file_refuses_then_recovers(site: &Site) {
    let mut chain = write(site.open(), "a", &["before"]);
    let away = site.dir.path().with_extension("away");
    fs::rename(&site.dir, &away).unwrap();
    let refused = chain.append(&note("lost"));
    fs::rename(&away, &site.dir).unwrap();
    assert_fails(refused, &site.dir.path().display().to_string());
    chain.append(&note("after")).unwrap();
    assert_eq!(read(site.open(), "a"), ["before", "after"]);
}

fn an_erased_value_leaves_no_trace_in_any_file(site: &Site) {
    let found =
        || std::process::Command::new("grep").args(["-rq", "hunter2"]).arg(site.dir.path()).status().unwrap();
    let store = site.open();
    store.put("a", "password", b"hunter2").unwrap();
    assert_eq!(found().code(), Some(0));
    store.erase("a", "password").unwrap();
    assert_eq!(found().code(), Some(1));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn a_lost_postgres_refuses_then_recovers() {
    let site = Site::new("postgres");
    let name = site.address.rsplit_once('=').unwrap().1;
    let mut chain = write(site.open(), "a", &["before"]);
    admin(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
    admin(&format!("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '{name}'"));
    assert_fails(chain.append(&note("lost")), "PostgreSQL");
    assert_fails(chain.append(&note("lost")), "not currently accepting connections");
    admin(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true"));
    chain.append(&note("after")).unwrap();
    assert_eq!(read(site.open(), "a"), ["before", "after"]);
}

#[test]
fn a_line_torn_at_any_byte_is_dropped() {
    let site = Site::new("file");
    let path = site.dir.path().join(FileStore::JOURNAL);
    write(site.open(), "a", &["one", "two"]);
    let whole = fs::read(&path).unwrap();
    let first_line = whole.iter().position(|&byte| byte == b'\n').unwrap();
    for length in first_line..whole.len() - 1 {
        fs::write(&path, &whole[..length]).unwrap();
        let store = std::sync::Arc::new(FileStore::open(&site.dir, Durability::ProcessCrash).unwrap());
        write(store, "a", &["again"]);
        assert_eq!(read(site.open(), "a"), ["one", "again"]);
    }
}

#[test]
fn a_store_that_was_put_back_is_not_mistaken_for_a_race() {
    let site = Site::new("file");
    let mut chain = write(site.open(), "a", &["one"]);
    fs::write(site.dir.path().join(FileStore::JOURNAL), "").unwrap();
    assert_fails(chain.append(&note("two")), r#"entry 1 of chain "a": it is missing"#);
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn a_postgres_role_that_may_only_read_can_verify() {
    let (site, role) = (Site::new("postgres"), format!("auditor_{}", fastrand::u64(..)));
    write(site.open(), "a", &["one"]);
    admin(&format!("CREATE ROLE {role} LOGIN PASSWORD 'test' IN ROLE pg_read_all_data"));
    let store = open(&format!("{} user={role} password=test", site.address)).unwrap();
    assert_eq!(Verifier::new().store(&*store).unwrap().entries(), 1);
    assert_fails(store.put("a", "name", b"value"), "permission denied");
}

#[cfg(feature = "postgres")]
#[test]
fn a_connector_may_fail_in_its_own_way() {
    let store = PostgresStore::with_connector(|| Err("no password was issued"), Durability::PowerLoss);
    assert_fails(store, "no password was issued");
}
