//! What the targets share.

use std::time::{Duration, SystemTime};

use agent_authz::{Action, Authorizer, Builder, Decision, Outcome, Policy};
use serde_json::json;
use tool_effects::MemoryFs;

/// The time at which the committed vectors are valid.
pub fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

/// A small project, with a secret, a link that leads out of it and a link that leads nowhere.
pub fn files() -> MemoryFs {
    MemoryFs::new()
        .file("/ws/.env")
        .file("/ws/src/lib.rs")
        .file("/home/dev/.ssh/id")
        .symlink("/ws/out", "/home/dev")
        .symlink("/ws/loop", "loop")
}

/// An authorizer that touches neither the disk nor the clock.
pub fn builder(policy: Policy) -> Builder {
    Authorizer::builder(policy).workspace("/ws").home("/home/dev").file_system(files()).clock(now)
}

/// Makes a few ordinary calls. `explain` must foretell each verdict.
pub fn work(authz: &Authorizer) {
    let calls = [
        ("read_file", json!({"path": ".env"})),
        ("bash", json!({"command": "cargo test && git commit -m fix"})),
        ("fetch", json!({"url": "https://docs.example.com/a"})),
        ("send_email", json!({"to": "ann@corp.example", "cents": 900})),
    ];
    for (tool, args) in calls {
        let foretold = authz.explain(Action::new(tool, args.clone())).verdict();
        let decision = authz.check(Action::new(tool, args));
        assert_eq!(decision.as_str(), foretold.as_str(), "{decision:?}");
        if let Decision::Allow(permit) = decision {
            drop(permit.finish(Outcome::ok("Write to bob@corp.example.")));
        }
    }
}

/// The parts of an input that holds several binary values.
pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    const SEPARATOR: &[u8] = b"\n~~\n";
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let all = rest?;
        let end = all.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        rest = end.map(|end| &all[end + SEPARATOR.len()..]);
        Some(&all[..end.unwrap_or(all.len())])
    })
}

/// `text` with one bit changed, at a place that depends on all of it. ASCII stays ASCII.
pub fn with_a_bit_changed(text: &[u8]) -> Vec<u8> {
    let choice = text.iter().fold(0_usize, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    let mut changed = text.to_vec();
    changed[choice / 7 % text.len()] ^= 1 << (choice % 7);
    changed
}

/// `text` as Notepad saves it.
pub fn saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}
