//! The committed vectors, which no release may stop reading, and the ledger's limits.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use aid_lifecycle::*;
use serde_json::{Value, json};

use crate::{bank::*, rig::*};

const BUNDLE: &str = include_str!("../vectors/bundle.json");

fn verify(text: &str) -> Result<Evidence, Error> {
    text.parse::<Bundle>()?.verify(key(1).public())
}

fn stored(rows: &str) -> Arc<MemoryStore> {
    let store = Arc::new(MemoryStore::new());
    store.transact(Box::new(|_| Ok(serde_json::from_str(rows).unwrap()))).unwrap();
    store
}

#[test]
fn a_stored_ledger_keeps_its_meaning() {
    let rig = Rig::on(stored(include_str!("../vectors/rows.json")));
    let receipt = done(rig.ledger.reserve(&intent(refund("A"))));
    assert!(matches!(refusal(rig.ledger.reserve(&intent(refund("B")))).1, Reason::OutcomeUnknown(_)));
    let _claim = granted(
        rig.boundary.claim(&serde_json::from_str(include_str!("../vectors/invocation.json")).unwrap()),
    );
    assert_eq!((rig.spent(), rig.ledger.spent(&Quota::new("calls", 5).per(HOUR)).unwrap()), (2700, 1));

    assert_eq!(rig.boundary.bundle(receipt.lineage()).unwrap().to_string(), BUNDLE.trim_end());
    let evidence = verify(&format!("\u{feff}{BUNDLE}\r\n")).unwrap();
    assert_eq!(evidence.effect(), Some(format!("{}-2", receipt.lineage())));
    assert_eq!(rig.ledger.replay(&evidence).unwrap().request(), &refund("A"));
}

#[test]
fn invalid_vectors_and_newer_versions_are_refused_by_name() {
    assert_eq!(refusal(verify(include_str!("../vectors/bundle-altered.json"))).1, Reason::BadSignature);
    let newer = "found ledger format version 2, and this release reads version 1";
    assert_eq!(verify(include_str!("../vectors/bundle-newer-version.json")).unwrap_err().to_string(), newer);
    assert_eq!(Ledger::open(stored(r#"{"header": "{\"version\": 2}"}"#)).unwrap_err().to_string(), newer);
}

#[test]
fn no_changed_byte_of_a_bundle_verifies_with_another_meaning() {
    let original: Bundle = BUNDLE.parse().unwrap();
    for place in 0..BUNDLE.len() {
        let mut bytes = BUNDLE.as_bytes().to_vec();
        bytes[place] ^= 1;
        let text = String::from_utf8(bytes).unwrap();
        assert!(verify(&text).is_err() || text.parse::<Bundle>().unwrap() == original, "byte {place}");
    }
}

#[test]
fn arguments_past_the_limits_are_refused_before_they_are_stored() {
    let deep = (0..200).fold(Value::Null, |inner, _| json!([inner]));
    let error = Rig::new().ledger.reserve(&intent(Request::new("pay", deep))).unwrap_err();
    assert!(error.to_string().starts_with("cannot read the arguments: recursion limit"), "{error}");
}

#[test]
fn an_erased_ledger_does_not_pass_for_a_new_one() {
    let store = Arc::new(MemoryStore::new());
    let rig = Rig::on(store.clone());
    store.transact(Box::new(|_| Ok([("header".into(), None)].into()))).unwrap();
    assert!(matches!(rig.ledger.reserve(&intent(refund("A"))), Err(Error::Store(_))));
}

#[derive(Debug, Default)]
struct Counting(MemoryStore, AtomicUsize);

impl Store for Counting {
    fn transact(&self, work: Work<'_>) -> Result<(), Error> {
        let count = |changes: &Changes| _ = self.1.fetch_add((!changes.is_empty()).into(), Ordering::SeqCst);
        self.0.transact(Box::new(|view| work(view).inspect(count)))
    }
}

#[test]
fn the_successful_path_writes_four_times_or_three_in_the_ledger_alone() {
    let store = Arc::new(Counting::default());
    let rig = Rig::on(store.clone());
    let writes = || store.1.swap(0, Ordering::SeqCst);
    writes();
    rig.spend(&rig.issue(&refund("A")), &refund("A")).unwrap();
    assert_eq!(writes(), 4);
    rig.run(&intent(refund("B")));
    assert_eq!(writes(), 3);
}

#[test]
fn a_key_survives_storage_and_never_prints_its_secret() {
    let key = SigningKey::generate().unwrap();
    let public = key.public().to_string();
    assert_eq!(public.parse::<PublicKey>().unwrap(), SigningKey::from_seed(key.expose_seed()).public());
    assert_ne!(key.public(), SigningKey::generate().unwrap().public());
    assert_eq!(format!("{key:?}"), format!("SigningKey({public})"));
    assert!("00".parse::<PublicKey>().unwrap_err().to_string().contains("64 hexadecimal digits"));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
fn a_postgres_role_needs_no_right_to_create_tables() {
    let (site, role) = (Site::new("postgres"), format!("replica_{}", fastrand::u64(..)));
    Ledger::open(site.store()).unwrap();
    let grant = format!("CREATE ROLE {role} LOGIN PASSWORD 'test'; GRANT ALL ON ledger_rows TO {role}");
    ::postgres::Client::connect(&site.address, ::postgres::NoTls).unwrap().batch_execute(&grant).unwrap();
    let ledger = Ledger::open(connect(&format!("{} user={role} password=test", site.address))).unwrap();
    assert!(matches!(ledger.reserve(&intent(refund("A"))), Ok(Admission::Granted(_))));
}
