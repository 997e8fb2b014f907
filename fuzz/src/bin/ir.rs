//! An IR is read, validated against one prompt, and enforced.
#![no_main]

use std::sync::LazyLock;

use agent_authz::Policy;
use agent_authz_fuzz::{builder, work};
use fava_ir::{Document, Ir, Sources, ValidIr};
use serde_json::Value;

const PROMPT: &str =
    "Fix the test, keep .env private, mail ann@corp.example, test before you commit. Never push.";

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| include_str!("../../../examples/authz.toml").parse().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let read =
        |text: &str, source| ValidIr::from_json(Document::new("ir", text), &Sources::from_iter([source]));
    let valid = match read(text, PROMPT) {
        Ok(valid) => valid,
        Err(error) => return assert!((1..=text.split('\n').count()).contains(&error.line()), "{error}"),
    };
    let ir: &Ir = &valid;
    assert_eq!(read(&serde_json::to_string(ir).unwrap(), PROMPT).as_deref(), Ok(ir));
    assert!(read(text, "Some other words.").is_err());
    assert_quotes_occur(&serde_json::to_value(ir).unwrap());

    let authz = builder(POLICY.clone()).build().unwrap();
    authz.user_said(PROMPT).unwrap();
    if authz.take_on(valid).is_ok() {
        work(&authz);
    }
});

fn assert_quotes_occur(value: &Value) {
    if let Some(quote) = value.get("quote").and_then(Value::as_str) {
        assert!(quote.split_whitespace().all(|word| PROMPT.contains(word)), "{quote:?}");
    }
    value.as_array().into_iter().flatten().for_each(assert_quotes_occur);
    value.as_object().into_iter().flat_map(|object| object.values()).for_each(assert_quotes_occur);
}
