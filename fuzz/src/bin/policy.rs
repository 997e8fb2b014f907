//! A policy is parsed, bound to a workspace, and used.
#![no_main]

use agent_authz::{Action, Decision, Policy};
use agent_authz_fuzz::{builder, saved_on_windows, work};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if extends_a_file(text) {
        return;
    }
    let policy = text.parse::<Policy>();
    if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(saved_on_windows(text).parse::<Policy>().is_ok(), policy.is_ok());
    }
    match policy.map_err(Into::into).and_then(|policy| builder(policy).build()) {
        Err(error) => assert!(!error.to_string().is_empty()),
        Ok(authz) => {
            drop(authz.user_said("Pay ann@corp.example 900 cents, run the tests, and do not push."));
            work(&authz);
            let malformed = authz.check(Action::new("bash", json!("no object")));
            assert!(matches!(malformed, Decision::Deny(_)), "{malformed:?}");
        }
    }
});

/// Such a policy would have the target open any file of this machine.
fn extends_a_file(text: &str) -> bool {
    let Ok(table) = text.parse::<toml::Table>() else { return false };
    let mut bases = table.get("extends").and_then(toml::Value::as_array).into_iter().flatten();
    bases.any(|base| base.as_str().is_some_and(|base| std::path::Path::new(base).is_absolute()))
}
