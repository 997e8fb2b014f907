//! What every store must do.

use std::{collections::BTreeSet, thread};

use audit_chain::*;

use crate::support::*;

for_stores!([memory, file, sqlite, postgres] {
    a_refusal_is_read_back_whole,
    a_stale_writer_conflicts_and_catches_up,
    a_head_that_the_store_never_had_is_not_a_race,
    an_append_whose_premise_has_failed_conflicts,
    racing_writers_lose_nothing,
    long_chains_are_read_in_pages,
    a_long_chain_is_pruned_at_any_entry,
    each_of_many_chains_keeps_to_itself,
    pruning_keeps_verification_and_resumption,
    the_vault_keeps_and_erases,
    replicas_agree_on_one_value,
    it_works_inside_an_async_runtime,
});

fn a_refusal_is_read_back_whole(site: &Site) {
    Chain::new(site.open(), "a").unwrap().append(&refusal()).unwrap();
    let mut entries = Vec::new();
    let keep = |entry: &Entry| {
        entries.push(entry.clone());
        Ok::<_, Error>(())
    };
    Chain::new(site.open(), "a").unwrap().catch_up(keep).unwrap();
    let [entry] = &entries[..] else { panic!("{entries:?}") };
    assert_eq!(
        [entry.chain(), entry.event(), entry.agent(), entry.permission_set(), entry.session(), entry.tool()],
        ["a", "check", "coder", "default", "a", "bash"]
    );
    assert_eq!([entry.outcome(), entry.label(), entry.decided_by()], ["deny", "untrusted, secret", "policy"]);
    assert_eq!(entry.reasons().collect::<Vec<_>>(), ["No secret leaves.", "No rule allows it."]);
    assert_eq!(
        (entry.time(), entry.duration().as_micros(), entry.changes()),
        (at(1), 300, &[0, 255, 16][..])
    );
    assert_eq!(entry.arguments().unwrap().text(), r#"{"command":"echo 語\n"}"#);
    assert_eq!(entry.result().unwrap().text(), "refused\0");
}

fn a_stale_writer_conflicts_and_catches_up(site: &Site) {
    let mut ours = write(site.open(), "a", &[]);
    for theirs in ["first", "second"] {
        write(site.open(), "a", &[theirs]);
        write(site.open(), "b", &["elsewhere"]);
        let before = ours.head();
        assert!(matches!(ours.append(&note("lost")), Err(Error::Conflict)));
        assert_eq!(ours.head(), before);
        assert_eq!(unread(&mut ours), [theirs]);
    }
    let head = ours.append(&note("third")).unwrap();
    assert_eq!(read(site.open(), "a"), ["first", "second", "third"]);
    assert_eq!(site.open().heads().unwrap()["a"], head);
    assert_eq!(Chain::names(&*site.open()).unwrap(), ["a", "b"]);
}

fn a_head_that_the_store_never_had_is_not_a_race(site: &Site) {
    let elsewhere = Site::new("memory").open();
    write(elsewhere.clone(), "a", &["one", "two"]);
    let frames = elsewhere.read("a", 0, 2).unwrap();
    for notes in [&[][..], &["another one"]] {
        write(site.open(), "a", notes);
        assert!(matches!(site.open().append("a", frames[0].head(), &frames[1]), Err(Error::Conflict)));
    }
}

fn an_append_whose_premise_has_failed_conflicts(site: &Site) {
    let mut ours = write(site.open(), "a", &[]);
    ours.append_if(Premise::new("unwritten", 0), &note("first")).unwrap();
    for known in 0..2 {
        write(site.open(), "b", &["news"]);
        write(site.open(), "c", &["elsewhere"; 3]);
        assert!(matches!(ours.append_if(Premise::new("b", known), &note("stale")), Err(Error::Conflict)));
        ours.append_if(Premise::new("b", known + 1), &note("informed")).unwrap();
    }
    write(site.open(), "a", &["theirs"]);
    assert!(matches!(ours.append_if(Premise::new("b", u64::MAX), &note("late")), Err(Error::Conflict)));
    assert_eq!(read(site.open(), "a"), ["first", "informed", "informed", "theirs"]);
    assert_eq!(Chain::names(&*site.open()).unwrap(), ["a", "b", "c"]);
}

fn racing_writers_lose_nothing(site: &Site) {
    let stores =
        thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| site.open())).map(|open| open.join().unwrap()));
    thread::scope(|scope| {
        for writer in 0..12 {
            let store = &stores[writer % 2];
            scope.spawn(move || {
                let mut chain = Chain::new(store.clone(), ["a", "b", "c"][writer % 3]).unwrap();
                for n in 0..10 {
                    insist(&mut chain, |_| format!("{writer}.{n}"));
                }
            });
        }
    });
    let notes: BTreeSet<_> = ["a", "b", "c"].into_iter().flat_map(|name| read(site.open(), name)).collect();
    assert_eq!((notes.len(), Verifier::new().store(&*site.open()).unwrap().entries()), (120, 120));
}

fn long_chains_are_read_in_pages(site: &Site) {
    write(site.open(), "a", &["x"; 300]);
    assert_eq!(read(site.open(), "a").len(), 300);
    let page = site.open().read("a", 10, 2).unwrap();
    assert_eq!(page.iter().map(|frame| frame.head().seq()).collect::<Vec<_>>(), [11, 12]);
}

fn a_long_chain_is_pruned_at_any_entry(site: &Site) {
    let (long, store) = ("x".repeat(500), site.open());
    let chain = write(store.clone(), "a", &[long.as_str(); 300]);
    let all = store.read("a", 0, 1000).unwrap();
    chain.tidy();
    assert_eq!((all.len(), &store.read("a", 0, 1000).unwrap()), (300, &all));
    for first in [2, 170, 300, 1000] {
        site.open().prune(&[("a".to_owned(), first)].into()).unwrap();
        assert_eq!(site.open().read("a", 0, 1000).unwrap(), all[first.min(300) as usize - 1..]);
    }
}

fn each_of_many_chains_keeps_to_itself(site: &Site) {
    let names = ["b", "a", "ab"];
    for round in ["one", "two", "three"] {
        names.iter().for_each(|name| drop(write(site.open(), name, &[round])));
    }
    site.open().prune(&[("a".to_owned(), u64::MAX), ("absent".to_owned(), 2)].into()).unwrap();
    let positions = |name, after| -> Vec<_> {
        site.open().read(name, after, 10).unwrap().iter().map(|frame| frame.head().seq()).collect()
    };
    assert_eq!(names.map(|name| positions(name, 0)), [vec![1, 2, 3], vec![3], vec![1, 2, 3]]);
    assert!(positions("b", u64::MAX).is_empty() && positions("absent", 0).is_empty());
    assert_eq!(Chain::names(&*site.open()).unwrap(), ["a", "ab", "b"]);
}

fn pruning_keeps_verification_and_resumption(site: &Site) {
    let notary = Notary::new(site.open(), key(1));
    let mut behind = write(site.open(), "a", &["one"]);
    let early = notary.checkpoint(at(0)).unwrap();
    let mut writer = write(site.open(), "a", &["two"]);
    writer.snapshot(at(1), b"old state").unwrap();
    writer.snapshot(at(5), b"too recent").unwrap();
    write(site.open(), "b", &["no snapshot"]);

    notary.prune(at(2), at(6)).unwrap();
    writer.append(&note("three")).unwrap();

    assert_eq!(read(site.open(), "a"), ["old state", "too recent", "three"]);
    assert_eq!(unread(&mut behind), ["old state", "too recent", "three"]);
    assert_eq!(read(site.open(), "b"), ["no snapshot"]);
    let verifier = Verifier::new().key(key(1).did()).extending(early);
    let report = verifier.store(&*site.open()).unwrap();
    assert_eq!((report.chains(), report.entries(), report.unsigned()), (2, 4, 1));
    assert_eq!(verifier.export(export(&notary).as_bytes()).unwrap().entries(), 4);
}

fn the_vault_keeps_and_erases(site: &Site) {
    let (ours, theirs) = (site.open(), site.open());
    let odd = "../語\0";
    for (session, name, value) in [("a", "x", "old"), ("a", "x", "new"), ("a", odd, ""), (odd, "x", "other")]
    {
        ours.put(session, name, value.as_bytes()).unwrap();
    }
    let values =
        || [("a", "x"), ("a", odd), (odd, "x")].map(|(session, name)| theirs.get(session, name).unwrap());
    assert_eq!(values(), [Some(b"new".to_vec()), Some(vec![]), Some(b"other".to_vec())]);
    for _ in 0..2 {
        ours.erase("a", "x").unwrap();
        assert_eq!(values().map(|value| value.is_some()), [false, true, true]);
    }
    for _ in 0..2 {
        ours.erase_session("a").unwrap();
        assert_eq!(values().map(|value| value.is_some()), [false, false, true]);
    }
}

fn replicas_agree_on_one_value(site: &Site) {
    let propose = |n| site.open().get_or_put("", "key", &[n]).unwrap();
    let kept = thread::scope(|scope| {
        [1, 2, 3, 4].map(|n| scope.spawn(move || propose(n))).map(|t| t.join().unwrap())
    });
    assert_eq!(BTreeSet::from(kept), BTreeSet::from([propose(5)]));
}

fn it_works_inside_an_async_runtime(site: &Site) {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        write(site.open(), "a", &["one"]);
        assert_eq!(read(site.open(), "a"), ["one"]);
    });
}
