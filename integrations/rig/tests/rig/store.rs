//! Where the journal is written from, and what happens when it cannot be.

use std::{
    collections::BTreeMap,
    sync::Arc,
    thread::{self, ThreadId},
};

use agent_authz::{
    Answer,
    audit::{Error, Frame, Head, MemoryStore, Store, Vault},
    lifecycle,
};
use agent_authz_rig::Guard;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use crate::support::{Scene, builder};

/// Notes the thread of each append, and fails once it has had `capacity` of them.
#[derive(Debug, Default)]
struct Watched {
    inner: MemoryStore,
    writers: Mutex<Vec<ThreadId>>,
    appended: Notify,
    capacity: Mutex<Option<usize>>,
}

impl Watched {
    fn guard(self: &Arc<Self>) -> Guard {
        let authz =
            builder().store(self.clone()).ledger(Arc::new(lifecycle::MemoryStore::new())).build().unwrap();
        // Opening the session is the caller's business.
        self.writers.lock().clear();
        Guard::new(authz)
    }

    fn appends(&self) -> usize {
        self.writers.lock().len()
    }

    fn was_written_from_here(&self) -> bool {
        self.writers.lock().contains(&thread::current().id())
    }
}

#[tokio::test]
async fn the_runtime_thread_never_writes_to_the_store() {
    let store = Arc::new(Watched::default());
    let scene = Scene::calling([("fetch", json!({"url": "https://other.example/"}))]);
    scene.run(store.guard().on_ask(async |_| Answer::once())).await;
    // The prompt, the ask, its answer and the result.
    assert_eq!(store.appends(), 4);
    assert!(!store.was_written_from_here());
}

#[tokio::test]
async fn a_dropped_run_records_its_call_off_the_runtime() {
    let store = Arc::new(Watched::default());
    let scene = Scene::calling([("echo", json!({"then": "hang"}))]);
    let agent = scene.agent(store.guard());
    tokio::select! {
        _ = agent.prompt("Go.").into_future() => panic!("the tool hangs"),
        () = async { while scene.ran().is_empty() { tokio::task::yield_now().await } } => {}
    }
    // The prompt, the check and the unknown outcome.
    while store.appends() < 3 {
        store.appended.notified().await;
    }
    assert!(!store.was_written_from_here());
}

#[tokio::test]
async fn nothing_unrecorded_runs_or_reaches_the_model() {
    for (capacity, model_calls, tool_calls) in [(0, 0, 0), (1, 2, 0), (2, 1, 1)] {
        let store = Arc::new(Watched::default());
        let scene = Scene::calling([("echo", json!({}))]);
        let agent = scene.agent(store.guard());
        *store.capacity.lock() = Some(capacity);
        drop(agent.prompt("Go.").await);
        assert_eq!((scene.model.request_count(), scene.ran().len()), (model_calls, tool_calls), "{capacity}");
        assert!(!scene.sent().contains("output of echo"));
    }
}

impl Store for Watched {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        if self.capacity.lock().is_some_and(|capacity| self.appends() >= capacity) {
            return Err(Error::store("the disk is full"));
        }
        self.writers.lock().push(thread::current().id());
        self.appended.notify_one();
        self.inner.append(chain, expected, frame)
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

impl Vault for Watched {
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
