use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use agent_authz::{
    Action, Authorizer, Builder, Outcome, Part, Policy, ReasonKind, Seen,
    audit::{Chain, Entry, MemoryStore, Store},
    effects::MemoryFs,
    lifecycle,
};
use serde_json::{Value, json};

pub(crate) use crate::expect::Expect;

pub(crate) const EXAMPLE: &str = include_str!("../../examples/authz.toml");

const TOOLS: &str = r#"
[tools.bash]
shell = "command"
cwd = "workdir"
[tools.read_file]
read = "path"
[tools.write_file]
write = "path"
content = "content"
[tools.fetch]
url = "url"
"#;

/// `rules`, with a version and four ordinary tools.
pub(crate) fn policy(rules: &str) -> String {
    format!("version = 1\n{rules}\n{TOOLS}")
}

pub(crate) fn files() -> MemoryFs {
    MemoryFs::new().file("/ws/app/src/lib.rs").file("/ws/app/README.md").folder("/home/dev")
}

pub(crate) fn builder(policy: &str) -> Builder {
    let policy: Policy = policy.parse().unwrap();
    Authorizer::builder(policy).workspace("/ws/app").home("/home/dev").file_system(files())
}

/// Authorizers made from one of these act as separate processes on one store would.
#[derive(Clone, Default)]
pub(crate) struct Stores {
    pub(crate) journal: Arc<MemoryStore>,
    ledger: Arc<lifecycle::MemoryStore>,
}

impl Stores {
    pub(crate) fn builder(&self, policy: &str) -> Builder {
        builder(policy).store(self.journal.clone()).ledger(self.ledger.clone()).session("s")
    }

    pub(crate) fn open(&self, policy: &str) -> Authorizer {
        self.builder(policy).build().unwrap()
    }

    /// All that the journal holds, with the changes as they are stored.
    pub(crate) fn dump(&self) -> String {
        let chains = self.journal.heads().unwrap().into_keys();
        let frames = chains.flat_map(|chain| self.journal.read(&chain, 0, usize::MAX).unwrap());
        frames.map(|frame| String::from_utf8_lossy(frame.body()).into_owned()).collect()
    }
}

/// A tool as MCP lists it. Its arguments are strings, unless a name is followed by `:` and a type.
pub(crate) fn tool(name: &str, arguments: &str) -> Value {
    let typed = || {
        arguments.split_whitespace().map(|argument| argument.split_once(':').unwrap_or((argument, "string")))
    };
    let properties: serde_json::Map<_, _> =
        typed().map(|(name, kind)| (name.into(), json!({"type": kind}))).collect();
    let required: Vec<_> = typed().map(|(name, _)| name).collect();
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

/// The policy for a shop's assistant, as it is inferred.
pub(crate) fn shop() -> String {
    let tools = [
        ("read_notes", ""),
        ("list_orders", "query"),
        ("list_mail", ""),
        ("cancel_order", "order_id"),
        ("open_ticket", "subject"),
        ("cancel_ticket", "ticket_id"),
        ("send_email", "to body"),
        ("pay_bill", "iban amount:number"),
        ("unlock_door", ""),
        ("lock_car", "unlock:boolean"),
        ("get_webpage", "url"),
    ];
    Policy::infer_text(&tools.iter().map(|(name, arguments)| tool(name, arguments)).collect()).unwrap()
}

pub(crate) fn guard(rules: &str) -> Authorizer {
    builder(&policy(rules)).build().unwrap()
}

pub(crate) fn example() -> Authorizer {
    builder(EXAMPLE).file_system(files().file("/ws/app/.env")).build().unwrap()
}

pub(crate) fn call(tool: &str, args: Value) -> Action {
    Action::new(tool, args)
}

pub(crate) fn sh(command: &str) -> Action {
    call("bash", json!({"command": command}))
}

pub(crate) fn read(path: &str) -> Action {
    call("read_file", json!({"path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Action {
    call("write_file", json!({"path": path, "content": content}))
}

pub(crate) fn fetch(url: &str) -> Action {
    call("fetch", json!({"url": url}))
}

pub(crate) trait Drive {
    /// Checks a call that must be allowed, and finishes it with `result`.
    fn run(&self, action: Action, result: impl Into<Part>) -> Seen;
    fn allows(&self, action: Action);
    fn asks(&self, action: Action, why: ReasonKind);
    fn denies(&self, action: Action, why: ReasonKind);
    fn refuses(&self, action: Action);
}

#[track_caller]
fn expect(authz: &Authorizer, action: Action, verdicts: &[&str], why: Option<ReasonKind>) {
    let explained = authz.explain(action.clone());
    let reasons: Vec<_> =
        explained.reasons().iter().map(|reason| (reason.kind(), reason.to_string())).collect();
    let is_right = verdicts.contains(&explained.verdict().as_str());
    let is_why = why.is_none_or(|why| reasons.iter().any(|(kind, _)| *kind == why));
    assert!(
        is_right && is_why,
        "{action:?}: expected {verdicts:?} {why:?}, got {} {reasons:#?}",
        explained.verdict()
    );
}

impl Drive for Authorizer {
    #[track_caller]
    fn run(&self, action: Action, result: impl Into<Part>) -> Seen {
        self.check(action).permit().finish(Outcome::ok(result)).unwrap()
    }

    #[track_caller]
    fn allows(&self, action: Action) {
        expect(self, action, &["allow"], None);
    }

    #[track_caller]
    fn asks(&self, action: Action, why: ReasonKind) {
        expect(self, action, &["ask"], Some(why));
    }

    #[track_caller]
    fn denies(&self, action: Action, why: ReasonKind) {
        expect(self, action, &["deny"], Some(why));
    }

    #[track_caller]
    fn refuses(&self, action: Action) {
        expect(self, action, &["ask", "deny"], None);
    }
}

/// A clock that moves only when told to.
#[derive(Clone, Default)]
pub(crate) struct Clock(Arc<AtomicU64>);

impl Clock {
    pub(crate) fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + self.0.load(Ordering::Relaxed))
    }

    pub(crate) fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_secs(), Ordering::Relaxed);
    }

    pub(crate) fn reader(&self) -> impl Fn() -> SystemTime + Send + Sync + use<> {
        let clock = self.clone();
        move || clock.now()
    }
}

pub(crate) fn entries(store: Arc<dyn Store>, session: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut chain = Chain::new(store, &format!("session/{session}")).unwrap();
    let keep = |entry: &Entry| {
        entries.push(entry.clone());
        Ok::<_, agent_authz::audit::Error>(())
    };
    chain.catch_up(keep).unwrap();
    entries
}
