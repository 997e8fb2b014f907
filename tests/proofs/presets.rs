use std::fs;

use agent_authz::{Policy, proofs::Answer};

use crate::support::{counterexample, prover};

/// For each preset, an edit that weakens it, and the property that must then fail.
const WEAKENINGS: &[(&str, &str, &str, &str)] = &[
    ("coding-agent", r#"on = ["file:read:**/.env", "#, "on = [", "Nothing is sent"),
    ("coding-agent", r#"to = ["net:*", "send:*"]"#, r#"to = "send:*""#, "Nothing is sent"),
    (
        "coding-agent",
        "  \"file:*:{workspace}/**\",",
        "  \"file:*:{workspace}/**\", \"file:read:/etc/**\",",
        "Files outside",
    ),
    (
        "coding-agent",
        r#"except = "file:read:~/.ssh/*.pub""#,
        r#"except = "file:read:~/.ssh/id_*""#,
        "Private keys",
    ),
    ("guardrails", ".git/{objects,refs,", ".git/{refs,", "Git's history"),
    ("development", r#"to = ["net:*", "send:*"]"#, r#"to = "send:*""#, "Nothing is sent"),
    ("claude-code", "allow = [", r#"allow = ["file:write:.claude/settings.json", "#, "Its own settings"),
    ("codex", "allow = [", r#"allow = ["file:write:~/.codex/**", "#, "Its own settings"),
    ("gemini-cli", "allow = [", r#"allow = ["file:write:.gemini/**", "#, "Its own settings"),
    ("opencode", "allow = [", r#"allow = ["file:write:opencode.json", "#, "Its own settings"),
    ("mcp-fetch", r#"match = ["net:localhost", "#, "match = [", "This machine"),
    (
        "mcp-filesystem",
        r#"allow = ["file:*:{workspace}/**""#,
        r#"allow = ["file:*:{workspace}/**", "file:read:~/**""#,
        "Files outside",
    ),
    (
        "mcp-git",
        r#"allow = ["file:read:{workspace}/**""#,
        r#"allow = ["file:read:**""#,
        "Repositories outside",
    ),
    (
        "read-only-shell",
        "  \"file:read:{workspace}/**\",",
        "  \"file:*:{workspace}/**\",",
        "Writing and sending",
    ),
    ("read-only-shell", "exec:git {status,", "exec:git {status,checkout,", "Writing and sending"),
];

fn text_of(preset: &str) -> String {
    fs::read_to_string(format!("{}/authz-policy/presets/{preset}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn answers(text: &str) -> Vec<Answer> {
    prover().prove(&text.parse().unwrap()).unwrap()
}

#[test]
fn every_preset_has_properties_that_hold() {
    for preset in Policy::presets() {
        let answers = answers(&text_of(preset));
        assert!(!answers.is_empty(), "{preset}");
        assert!(answers.iter().all(|answer| answer.holds()), "{preset}: {answers:#?}");
    }
}

#[test]
fn a_weakened_copy_of_every_preset_is_caught() {
    assert!(Policy::presets().all(|preset| WEAKENINGS.iter().any(|&(weakened, ..)| weakened == preset)));
    for &(preset, from, to, property) in WEAKENINGS {
        let text = text_of(preset);
        assert!(text.contains(from), "{preset} has no {from}");
        let answers = answers(&text.replacen(from, to, 1));
        counterexample(answers.iter().find(|answer| answer.name().starts_with(property)).unwrap());
    }
}

#[test]
fn whoever_extends_a_preset_is_not_held_to_its_properties() {
    assert!(answers("version = 1\nextends = [\"builtin:coding-agent\"]").is_empty());
}
