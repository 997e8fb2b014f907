//! Sessions and effects under kills, outages and damage.
#![cfg(test)]

mod bank;
mod commits;
#[cfg(feature = "sqlite")]
mod damage;
#[cfg(feature = "postgres")]
mod database;
mod evidence;
#[path = "../common/expect.rs"]
mod expect;
mod faults;
mod kills;
mod outages;
mod recovery;
mod schedules;
mod shop;

use std::sync::Arc;

use agent_authz::{
    Action, Authorizer, Builder,
    audit::{Store, Vault},
    effects::LexicalFs,
    lifecycle,
};
use serde_json::json;

fn builder() -> Builder {
    let policy = include_str!("../../examples/authz.toml").replace("\"exec:git add\"", "\"send:*\"");
    Authorizer::builder(policy.parse().unwrap()).workspace("/ws").file_system(LexicalFs).session("s")
}

fn open(store: Arc<impl Store + Vault + 'static>) -> Authorizer {
    builder().store(store).ledger(Arc::new(lifecycle::MemoryStore::new())).build().unwrap()
}

fn sh(command: &str) -> Action {
    Action::new("bash", json!({"command": command}))
}

fn fetch() -> Action {
    Action::new("fetch", json!({"url": "https://docs.example.com"}))
}
