//! Each limit lets the largest input through, and refuses the next.

use std::{collections::BTreeMap, sync::Arc};

use agent_authz::{
    Delegation, Policy,
    audit::{self, Chain, Frame, Head, MemoryStore, Record, Store, Vault},
    lifecycle::{Bundle, Request},
};
use serde_json::json;

use crate::{
    provenance::{contacts, office, send},
    support::*,
};

#[test]
fn a_policy_past_a_limit_is_refused_by_name() {
    type Rules = fn(usize) -> String;
    let cases: [(Rules, usize, &str); 6] = [
        (|n| format!("#{}", "x".repeat(n - "version = 1\n#".len())), 4 << 20, "at most 4194304 bytes"),
        (|n| format!("quota = [{{ on = 'tool:a', limit = {n} }}]"), 9_000_000_000_000, "must be from 0 to"),
        (|n| format!("label = [{{ on = 'tool:a', as = '{}' }}]", "x".repeat(n)), 64, "1 to 64"),
        (|n| format!("tools.a.read = '{}'", vec!["a"; n].join(".")), 32, "is not an argument path"),
        (|n| format!("deny = ['tool:{}']", "x".repeat(n - "tool:".len())), 4096, "longer than 4096 bytes"),
        (|n| format!("deny = ['exec:a{}']", " b".repeat(n - 1)), 60, "more than 60 words"),
    ];
    for (rules, limit, message) in cases {
        let parse = |n| format!("version = 1\n{}", rules(n)).parse::<Policy>();
        parse(limit).unwrap();
        let error = parse(limit + 1).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_policy_has_64_layers() {
    let folder = tempfile::tempdir().unwrap();
    let path = |layer: usize| folder.path().join(layer.to_string());
    std::fs::write(path(1), "version = 1").unwrap();
    for layer in 2..=65 {
        std::fs::write(path(layer), format!("version = 1\nextends = ['{}']", layer - 1)).unwrap();
    }
    Policy::load(path(64)).unwrap();
    assert!(Policy::load(path(65)).unwrap_err().to_string().contains("at most 64 layers"));
}

#[test]
fn sub_agents_nest_32_deep() {
    let child =
        |parent: agent_authz::Authorizer, depth: u8| parent.delegate(Delegation::to(depth.to_string()), "");
    let deepest = (1..=32).try_fold(example(), child).unwrap();
    assert!(child(deepest, 33).unwrap_err().to_string().contains("at most 32 deep"));
}

#[test]
fn a_turn_from_which_a_task_is_extracted_has_256_kib() {
    let authz = office("Mail it.");
    let turn = |bytes: usize| authz.user_said(&format!("Go{}", " ".repeat(bytes - 2)));
    turn(256 << 10).unwrap();
    assert!(turn((256 << 10) + 1).unwrap_err().to_string().contains("262144"));
}

#[test]
fn a_script_that_is_too_long_to_keep_is_not_understood() {
    let authz = guard("default = 'allow'");
    authz.run(write("short.sh", &"#".repeat(256 << 10)), "");
    authz.allows(sh("sh short.sh"));
    authz.run(write("long.sh", &"#".repeat((256 << 10) + 1)), "");
    authz.refuses(sh("sh long.sh"));
}

#[test]
fn a_result_that_is_too_large_vouches_for_nothing() {
    let found = |bytes| {
        let authz = office("Mail Ann the report.");
        authz.run(contacts("Ann"), json!([{"email": "ann@home.example", "note": " ".repeat(bytes)}]));
        authz.check(send("ann@home.example", "")).as_str()
    };
    assert_eq!([found(1_000_000), found(1 << 20)], ["allow", "ask"]);
}

#[test]
fn a_request_and_a_bundle_are_refused_by_size() {
    let request = Request::new("pay", json!("x".repeat(16 << 20)));
    assert!(request.args().unwrap_err().to_string().contains("over 16777216 bytes"));
    let bundle = " ".repeat((1 << 20) + 1).parse::<Bundle>();
    assert!(bundle.unwrap_err().to_string().contains("over 1048576 bytes"));
}

/// Once it is flooded, another writer gets in before each append.
#[derive(Debug, Default)]
struct Contested {
    store: Arc<MemoryStore>,
    rival: std::sync::Mutex<Option<Chain>>,
}

impl Store for Contested {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), audit::Error> {
        if let Some(rival) = &mut *self.rival.lock().unwrap() {
            rival.catch_up(|_| Ok::<_, audit::Error>(()))?;
            rival.append(&Record::new(Clock::default().now(), "note"))?;
        }
        self.store.append(chain, expected, frame)
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, audit::Error> {
        self.store.read(chain, after, limit)
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, audit::Error> {
        self.store.heads()
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), audit::Error> {
        self.store.prune(keep_from)
    }
}

impl Vault for Contested {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), audit::Error> {
        self.store.put(session, name, value)
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, audit::Error> {
        self.store.get_or_put(session, name, value)
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, audit::Error> {
        self.store.get(session, name)
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), audit::Error> {
        self.store.erase(session, name)
    }

    fn erase_session(&self, session: &str) -> Result<(), audit::Error> {
        self.store.erase_session(session)
    }
}

#[test]
fn a_call_that_loses_every_race_is_denied() {
    let journal = Arc::new(Contested::default());
    let authz = Stores::default().builder(EXAMPLE).store(journal.clone()).build().unwrap();
    *journal.rival.lock().unwrap() = Some(Chain::new(journal.store.clone(), "session/s").unwrap());
    let denial = authz.check(read("README.md")).denial();
    assert!(denial.for_model().contains(agent_authz::Error::Contended.to_string().as_str()), "{denial:?}");
}
