//! The ledger's behaviour, on every store.

use std::{sync::Barrier, thread};

use aid_lifecycle::*;
use serde_json::json;

use crate::{bank::HOUR, rig::*};

on_stores!(
    memory,
    a_transaction_is_all_or_nothing_and_ranges_are_in_byte_order,
    an_unknown_outcome_refuses_retries_until_an_operator_settles_it,
    equal_calls_that_do_not_opt_in_all_run,
    of_two_calls_for_the_last_unit_one_is_allowed,
    identity_follows_scope_arguments_and_window,
    a_deliberate_repeat_happens_once,
    a_delegate_spends_its_ancestors_quotas_all_or_nothing,
    a_window_slides_and_a_release_refunds_once,
    only_an_unclaimed_reservation_expires,
    authorities_bound_arguments_and_uses,
    an_atomic_effect_commits_with_its_claim_or_not_at_all,
    forgetting_keeps_what_still_answers_a_retry,
    it_works_inside_an_async_runtime,
);

fn plain() -> Intent {
    Intent::new(actor(), Request::new("fetch", json!({})))
}

fn a_transaction_is_all_or_nothing_and_ranges_are_in_byte_order(site: &Site) {
    let write = |rows: &[(&str, Option<&str>)]| {
        let changes = rows.iter().map(|&(key, value)| (key.to_owned(), value.map(String::from))).collect();
        site.store().transact(Box::new(|_| Ok(changes))).unwrap();
    };
    write(&[
        ("a/b", Some("old")),
        ("a/Z", Some("語")),
        ("a/c", Some("")),
        ("a0", Some("")),
        ("a.", Some("")),
    ]);
    write(&[("a/b", Some("new")), ("a/c", None), ("absent", None)]);
    let store = site.store();
    assert!(store.transact(Box::new(|_| Err(Error::store("stop")))).is_err());
    let mut seen = None;
    let read: Work<'_> = Box::new(|view| {
        seen = Some((view.range("a/", "a0")?, view.get("a/c")?));
        Ok(Changes::new())
    });
    store.transact(read).unwrap();
    assert_eq!(seen, Some((vec![("a/Z".into(), "語".into()), ("a/b".into(), "new".into())], None)));
}

fn an_unknown_outcome_refuses_retries_until_an_operator_settles_it(site: &Site) {
    for (order, outcome) in [("A-17", Outcome::Done("re_1".into())), ("A-18", Outcome::NoEffect)] {
        let (rig, intent) = (Rig::on(site.store()), intent(refund(order)));
        let id = rig.ledger.claim(granted(rig.ledger.reserve(&intent))).unwrap().lineage();

        let restarted = Rig::on(site.store());
        restarted.clock.advance(1000 * HOUR);
        let ledger = restarted.ledger;
        assert_eq!(refusal(ledger.reserve(&intent)), (Stage::Reserve, Reason::OutcomeUnknown(id)));
        let [unknown] = &ledger.unsettled().unwrap()[..] else { panic!() };
        assert_eq!((unknown.request(), unknown.status()), (&refund(order), Status::Unknown));

        ledger.settle(unknown, outcome.clone(), "dana", "Checked the dashboard.").unwrap();
        assert_eq!(ledger.lineage(id).unwrap().settled_by(), Some(("dana", "Checked the dashboard.")));
        assert_eq!((ledger.unsettled().unwrap().len(), rig.spent()), (0, 900));
        match outcome {
            Outcome::Done(result) => assert_eq!(done(ledger.reserve(&intent)).result(), result),
            Outcome::NoEffect => assert_ne!(granted(ledger.reserve(&intent)).lineage(), id),
        }
    }
}

fn equal_calls_that_do_not_opt_in_all_run(site: &Site) {
    let rig = Rig::on(site.store());
    let ids = [(); 3].map(|()| rig.run(&plain().charge(budget(), 1)));
    assert_eq!(rig.spent(), 3);
    assert_eq!(refusal(rig.ledger.lineage(ids[0])).1, Reason::NoSuchLineage(ids[0]));
}

fn of_two_calls_for_the_last_unit_one_is_allowed(site: &Site) {
    let rigs = [Rig::on(site.store()), Rig::on(site.store())];
    for round in 0..20 {
        let hourly = Quota::new(format!("fetches {round}"), 10).per(HOUR);
        rigs[0].run(&plain().charge(hourly.clone(), 9));
        let (fetch, start) = (plain().charge(hourly, 1), Barrier::new(2));
        let allowed = |rig: &Rig| {
            start.wait();
            rig.ledger.reserve(&fetch).map_err(|error| error.refusal().unwrap().to_string()).err()
        };
        let mut refusals = thread::scope(|scope| {
            rigs.each_ref().map(|rig| scope.spawn(|| allowed(rig))).map(|thread| thread.join().unwrap())
        });
        refusals.sort();
        assert_eq!(
            refusals,
            [None, Some(format!("quota `fetches {round}` has 0 of 10 left, and this needs 1"))]
        );
    }
}

fn identity_follows_scope_arguments_and_window(site: &Site) {
    let rig = Rig::on(site.store());
    let call = |arguments: &str, once: &Once| {
        Intent::new(actor(), Request::new("pay", serde_json::from_str(arguments).unwrap())).once(once.clone())
    };
    let is_done =
        |arguments, once| matches!(rig.ledger.preview(&call(arguments, once)).unwrap(), Admission::Done(_));

    let (session, other) = (Once::in_scope("s1"), Once::in_scope("s2"));
    rig.run(&call(r#"{"to": {"a": 1, "b": 2}, "cents": 900}"#, &session));
    assert!(is_done(r#"{"cents": 900.0, "to": {"b": 2, "a": 1}}"#, &session));
    assert!(!is_done(r#"{"to": {"a": 1, "b": 2}, "cents": 901}"#, &session));
    assert!(!is_done(r#"{"to": {"a": 1, "b": 2}, "cents": 900}"#, &other));

    let by_order = Once::in_scope("tenant").identified_by(["order"]).within(2 * HOUR);
    rig.run(&call(r#"{"order": 1, "memo": "first"}"#, &by_order));
    assert_eq!(refusal(rig.ledger.reserve(&call("{}", &by_order))).1, Reason::Unidentified("order".into()));
    for expected in [true, false] {
        rig.clock.advance(HOUR);
        assert_eq!(is_done(r#"{"order": 1, "memo": "reworded"}"#, &by_order), expected);
    }
}

fn a_deliberate_repeat_happens_once(site: &Site) {
    let rig = Rig::on(site.store());
    let first = rig.run(&intent(refund("A")));
    let repeat = intent(refund("A")).once(Once::in_scope("s1").repeating(first));

    // Calling a repeat off does not make the ledger forget the first effect.
    rig.ledger.release(granted(rig.ledger.reserve(&repeat)).lineage()).unwrap();
    assert_eq!(done(rig.ledger.reserve(&intent(refund("A")))).lineage(), first);

    let second = rig.run(&repeat);
    assert_eq!((done(rig.ledger.reserve(&repeat)).lineage(), rig.spent()), (second, 1800));
}

fn a_delegate_spends_its_ancestors_quotas_all_or_nothing(site: &Site) {
    let rig = Rig::on(site.store());
    let parent = Quota::new("parent", 100);
    let child = |name| parent.delegate(name, 80);
    let spend =
        |name, amount| intent(refund(name)).charge(child(name).delegate("grandchild", u64::MAX), amount);
    let too_much = refusal(rig.ledger.reserve(&spend("first", 81))).1;
    assert_eq!(too_much.to_string(), "quota `parent/first` has 80 of 80 left, and this needs 81");
    rig.run(&spend("first", 60));
    for amount in [60, u64::MAX] {
        assert!(matches!(
            refusal(rig.ledger.reserve(&spend("second", amount))).1,
            Reason::QuotaExhausted { .. }
        ));
    }
    assert_eq!((rig.ledger.spent(&child("second")).unwrap(), rig.spent()), (0, 900));
    rig.run(&spend("second", 40));
    assert_eq!(rig.ledger.spent(&parent).unwrap(), 100);
}

fn a_window_slides_and_a_release_refunds_once(site: &Site) {
    let (rig, quota) = (Rig::on(site.store()), Quota::new("calls", 10).per(2 * HOUR));
    let call = |amount| plain().charge(quota.clone(), amount).valid_for(9 * HOUR);
    let spent = || rig.ledger.spent(&quota).unwrap();
    let lapsing = granted(rig.ledger.reserve(&call(1))).lineage();
    rig.clock.advance(HOUR);
    rig.run(&call(2));
    let current = granted(rig.ledger.reserve(&call(4))).lineage();
    assert_eq!(spent(), 7);
    rig.clock.advance(HOUR);
    assert_eq!(spent(), 6);
    for (id, expected) in [(lapsing, 6), (current, 2)] {
        rig.ledger.release(id).unwrap();
        assert_eq!(spent(), expected);
    }
    rig.clock.advance(HOUR);
    assert_eq!(spent(), 0);
}

fn only_an_unclaimed_reservation_expires(site: &Site) {
    let rig = Rig::on(site.store());
    let [unclaimed, claimed] = ["A", "B"].map(|order| granted(rig.ledger.reserve(&intent(refund(order)))));
    let _claim = rig.ledger.claim(claimed).unwrap();
    assert_eq!(
        refusal(rig.ledger.reserve(&intent(refund("A")))).1,
        Reason::AlreadyReserved(unclaimed.lineage())
    );
    rig.clock.advance(HOUR);
    assert_eq!(rig.spent(), 900);
    assert_eq!(refusal(rig.ledger.claim(unclaimed)), (Stage::Claim, Reason::Spent));
    assert!(matches!(rig.ledger.reserve(&intent(refund("A"))), Ok(Admission::Granted(_))));
}

fn authorities_bound_arguments_and_uses(site: &Site) {
    let rig = Rig::on(site.store());
    let frontier = Frontier::new("small refunds", "refund", 2)
        .argument("order", Constraint::OneOf(vec![json!("A"), json!("B")]))
        .argument("cents", Constraint::Between(1..=1000));
    let within =
        |tool, arguments| Intent::new(actor(), Request::new(tool, arguments)).under(frontier.clone());
    for (tool, arguments) in [
        ("pay", json!({"order": "A", "cents": 1})),
        ("refund", json!({"order": "C", "cents": 1})),
        ("refund", json!({"order": "A", "cents": 1001})),
        ("refund", json!({"order": "A", "cents": "5"})),
        ("refund", json!({"order": "A"})),
        ("refund", json!({"order": "A", "cents": 1, "to": "elsewhere"})),
        ("refund", json!([])),
    ] {
        assert!(matches!(
            refusal(rig.ledger.reserve(&within(tool, arguments))),
            (Stage::Bind, Reason::OutsideAuthority(_))
        ));
    }
    let manifest = Authority::manifest("today", [refund("A"), refund("B")]);
    let listed = |order| Intent::new(actor(), refund(order)).under(manifest.clone());
    assert!(matches!(refusal(rig.ledger.reserve(&listed("C"))).1, Reason::OutsideAuthority(_)));

    for (intent, uses) in
        [(within("refund", json!({"order": "B", "cents": 1000})), 2), (listed("A"), 1), (listed("B"), 1)]
    {
        for _ in 0..uses {
            rig.run(&intent);
        }
        assert!(matches!(refusal(rig.ledger.reserve(&intent)).1, Reason::QuotaExhausted { .. }));
    }
}

/// Counts refunds, and then fails or declines if the order says so.
struct Till;

impl AtomicProvider for Till {
    fn name(&self) -> &str {
        "bank"
    }

    fn state(&self, _: &Request, records: &mut Records<'_>) -> Result<String, BoxError> {
        Ok(records.get("tally")?.unwrap_or_default())
    }

    fn apply(&self, request: &Request, records: &mut Records<'_>) -> Result<Outcome, BoxError> {
        let tally = self.state(request, records)? + "|";
        records.set("tally", Some(&tally));
        match request.args()?["order"].as_str() {
            Some("fails") => Err("the till jammed".into()),
            Some("declined") => Ok(Outcome::NoEffect),
            _ => Ok(Outcome::Done(tally)),
        }
    }
}

fn an_atomic_effect_commits_with_its_claim_or_not_at_all(site: &Site) {
    let rig = Rig::on(site.store());
    let invoke = |request: Request| rig.issue(&request).invoke(actor(), request, &HOLDER);
    let commit = |invocation: &Invocation| rig.boundary.commit_atomic(invocation, &Till);

    let invocation = invoke(refund("A").expecting(""));
    let status = commit(&invocation).unwrap();
    assert!(matches!(&status, Status::Done(receipt) if receipt.result() == "|"));
    assert_eq!(commit(&invocation).unwrap(), status);
    assert_eq!(commit(&invoke(refund("declined"))).unwrap(), Status::Released);
    assert!(matches!(commit(&invoke(refund("fails"))), Err(Error::Provider { .. })));
    assert_eq!(refusal(commit(&invoke(refund("B").expecting("")))), (Stage::Commit, Reason::StateChanged));

    rig.clock.advance(HOUR);
    assert_eq!(rig.ledger.records("bank", |records| records.get("tally")).unwrap().unwrap(), "|");
    assert_eq!((rig.spent(), rig.ledger.unsettled().unwrap().len()), (900, 0));
}

fn forgetting_keeps_what_still_answers_a_retry(site: &Site) {
    let rig = Rig::on(site.store());
    let brief = intent(refund("brief")).once(Once::in_scope("s1").within(HOUR));
    let (kept, _) = (rig.run(&intent(refund("kept"))), rig.run(&brief));
    let _unknown = rig.ledger.claim(granted(rig.ledger.reserve(&intent(refund("unknown"))))).unwrap();
    rig.clock.advance(HOUR);
    assert_eq!(rig.ledger.forget(rig.clock.now()).unwrap(), 1);
    assert_eq!(done(rig.ledger.reserve(&intent(refund("kept")))).lineage(), kept);
    rig.run(&brief);
    assert_eq!((rig.spent(), rig.ledger.unsettled().unwrap().len()), (3600, 1));
}

fn it_works_inside_an_async_runtime(site: &Site) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { Rig::on(site.store()).run(&intent(refund("A"))) });
    assert_eq!(Rig::on(site.store()).spent(), 900);
}
