//! The policy, stores and handles that the races share.

use std::sync::Arc;

use agent_authz::{
    Action, Authorizer, Builder, Decision, Outcome, Policy,
    audit::{Chain, Durability, FileStore, MemoryStore, Storage, Store, Verifier},
    effects::LexicalFs,
    lifecycle,
};
use serde_json::json;
use tempfile::TempDir;

pub const POLICY: &str = r#"
version = 1
default = "allow"
ask = ["tool:deploy"]

[tools]
read_file  = { read = "path" }
write_file = { write = "path" }
fetch      = { url = "url" }
refund     = { once = { scope = "all", window = "1d" } }

[[quota]]
on = "tool:page"
limit = 2
scope = "all"

[[label]]
on = "file:read:**/.env"
as = "secret"

[[forbid]]
labels = ["secret"]
to = ["net:*"]

[[require]]
before = "tool:commit"
passed = "tool:test"
since = "file:write:{workspace}/**"
"#;

/// What the two sides of a race have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// One authorizer, as threads have.
    Threads,
    /// A store in memory and nothing else.
    Replicas,
    /// A store on disk, which writes their appends in batches.
    ReplicasOnDisk,
}

impl Layout {
    pub const ALL: [Layout; 3] = [Layout::Threads, Layout::Replicas, Layout::ReplicasOnDisk];
}

/// Two handles on one session.
pub struct World {
    pub left: Authorizer,
    pub right: Authorizer,
    builder: Box<dyn Fn() -> Builder + Send + Sync>,
    journal: Arc<dyn Store>,
    _folder: Option<TempDir>,
}

impl World {
    pub fn new(layout: Layout, policy: &Policy) -> World {
        if layout == Layout::ReplicasOnDisk {
            let folder = TempDir::new().unwrap();
            let store = FileStore::open(&folder, Durability::ProcessCrash).unwrap();
            World { _folder: Some(folder), ..World::on(store, layout, policy) }
        } else {
            World::on(MemoryStore::new(), layout, policy)
        }
    }

    fn on(store: impl Storage + 'static, layout: Layout, policy: &Policy) -> World {
        let (journal, ledger) = (Arc::new(store), Arc::new(lifecycle::MemoryStore::new()));
        let (policy, store) = (policy.clone(), journal.clone());
        let builder = Box::new(move || {
            let builder = Authorizer::builder(policy.clone()).workspace("/ws").file_system(LexicalFs);
            builder.store(store.clone()).ledger(ledger.clone()).session("main")
        });
        let left = builder().build().unwrap();
        let right = if layout == Layout::Threads { left.clone() } else { builder().build().unwrap() };
        World { left, right, builder, journal, _folder: None }
    }

    /// The left handle for even numbers, and the right for odd.
    pub fn side(&self, number: usize) -> &Authorizer {
        [&self.left, &self.right][number % 2]
    }

    pub fn journal(&self) -> Arc<dyn Store> {
        self.journal.clone()
    }

    /// The journal verifies, and both sides hold for each session what a restart rebuilds.
    pub fn assert_sound(&self) {
        Verifier::new().store(&*self.journal).unwrap();
        let restarted = (self.builder)().build().unwrap();
        let chains = Chain::names(&*self.journal).unwrap();
        for id in chains.iter().filter_map(|chain| chain.strip_prefix("session/")) {
            let state = |authz: &Authorizer| {
                let session = authz.session(id).unwrap();
                let graph = serde_json::to_value(session.graph().unwrap()).unwrap();
                (graph, session.label().unwrap(), session.is_paused().unwrap())
            };
            let rebuilt = state(&restarted);
            assert_eq!(state(&self.left), rebuilt);
            assert_eq!(state(&self.right), rebuilt);
        }
    }
}

pub fn call(tool: &str) -> Action {
    Action::new(tool, json!({"order": "A-17"}))
}

pub fn read(path: &str) -> Action {
    Action::new("read_file", json!({"path": path}))
}

pub fn write(path: &str) -> Action {
    Action::new("write_file", json!({"path": path}))
}

pub fn send() -> Action {
    Action::new("fetch", json!({"url": "https://example.com/"}))
}

/// Finishes the call if it is permitted, and names the decision.
pub fn run(decision: Decision) -> &'static str {
    let verdict = decision.as_str();
    if let Decision::Allow(permit) = decision {
        permit.finish(Outcome::ok("done")).unwrap();
    }
    verdict
}

#[track_caller]
pub fn permit(decision: Decision) -> agent_authz::Permit {
    let Decision::Allow(permit) = decision else { panic!("expected a permit: {decision:?}") };
    permit
}

#[track_caller]
pub fn ask(authz: &Authorizer) -> String {
    let Decision::Ask(request) = authz.check(call("deploy")) else { panic!("expected an ask") };
    request.id().to_owned()
}
