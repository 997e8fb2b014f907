use agent_authz::{Authorizer, Policy, ReasonKind::*};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_bad_policy_names_the_line_and_the_cause() {
    for (text, message) in [
        ("version = 1\nalow = []", "policy:2: unknown key `alow`; did you mean `allow`?"),
        ("version = 1\n\n[tools.a]\nraed = 'path'", "policy:4: unknown key `raed`; did you mean `read`?"),
        ("version = 1\ndefault = 'denny'", "policy:2: unknown variant `denny`; did you mean `deny`?"),
        ("version = 2\nnew_key = 1", "policy:1: this is version 2 of the policy format"),
        ("allow = []", "missing field `version`"),
        ("version = 1\nallow = [\n'exec:ls',\n'fle:read:a',\n]", "policy:4: "),
        ("version = 1\nallow = ['exec:ls'", "policy:2: "),
        ("version = 1\nextends = ['builtin:coding-agnt']", "did you mean `coding-agent`?"),
        (
            "version = 1\n[[forbid]]\nlabels = 'secert'\nto = 'net:*'",
            "policy:2: `secert` is not a known label",
        ),
        ("version = 1\n[[forbid]]\nlabels = 'secret'\nto = []", "policy:2: `to` is empty"),
        (
            "version = 1\nallow = [{ match = 'tool:a', when = { arg = 'n' } }]",
            "policy:2: `arg`, `written` and `target` need a test",
        ),
        ("version = 1\nallow = [{ match = 'tool:a', when = { arg = 'n', regex = '(' } }]", "unclosed group"),
    ] {
        let error = text.parse::<Policy>().unwrap_err().to_string();
        assert!(error.contains(message), "{text:?} gave {error:?}");
    }
}

#[test]
fn an_error_in_a_layer_names_that_file() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    save("top.toml", "version = 1\nextends = ['base.toml']");
    let load = || Policy::load(folder.path().join("top.toml")).unwrap_err().to_string();
    assert!(load().contains("top.toml:2: cannot read `base.toml`"));
    save("base.toml", "version = 1\n\ndenny = []");
    assert!(load().starts_with("base.toml:3: "));
    save("base.toml", "version = 1\nextends = ['top.toml']");
    assert!(load().contains("`top.toml` extends itself"));
}

#[test]
fn a_policy_with_a_byte_order_mark_and_crlf_means_the_same() {
    let saved = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
    let reasons =
        |text: &str| builder(text).build().unwrap().check(sh("git commit; git push -f")).denial().for_model();
    assert_eq!(reasons(&saved), reasons(EXAMPLE));
}

#[test]
fn a_rule_that_a_slip_would_silence_is_an_error() {
    let parse = |pattern| format!("version = 1\ndeny = ['''{pattern}''']").parse::<Policy>();
    for (pattern, message) in [
        ("file:read:**/.env ", "a stray space"),
        ("file:read:**/*.{pem, key}", "a stray space"),
        ("send: *@corp.example", "a stray space"),
        ("tool:{a ,b}", "a stray space"),
        ("tool:a\u{a0}", "a stray U+00A0"),
        ("file:read:.env\n", "a stray U+000A"),
        ("exec:git\u{200b} push", "a stray U+200B"),
        ("exec:git push –force", "a stray U+2013"),
        ("exec:git commit -m “wip”", "a stray U+201C"),
        (r"file:*:src\keys", "write `/` between folders"),
        ("file:*:keys/", "end it in `/**`"),
    ] {
        let error = parse(pattern).unwrap_err().to_string();
        assert!(error.starts_with("policy:2: ") && error.contains(message), "{error}");
    }
    for meant in [
        r"file:read:a\ ",
        "file:read:My Files/a, b – c",
        "file:read:/",
        "file:read:{src/,}a{ copy,}",
        "exec:git { add, commit } ",
    ] {
        parse(meant).unwrap();
    }
}

#[test]
fn a_pasted_character_that_looks_right_is_named() {
    for (text, name) in [("version =\u{a0}1", "U+00A0"), ("version = 1\ndefault = “ask”", "U+201C")] {
        let error = text.parse::<Policy>().unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn a_pasted_fence_is_named() {
    for (text, line) in [("```toml\nversion = 1\n```", 1), ("version = 1\n```\n", 2)] {
        let error = text.parse::<Policy>().unwrap_err();
        assert!(error.line() == line && error.to_string().contains("remove the Markdown"), "{error}");
    }
}

#[test]
fn malformed_arguments_are_denied_even_if_all_is_allowed() {
    let authz = guard("default = 'allow'");
    for args in [
        json!(null),
        json!("a"),
        json!([]),
        json!({}),
        json!({"path": 7}),
        json!({"path": {"a": 1}}),
        json!({"path": "a\0b"}),
    ] {
        authz.denies(call("read_file", args), Malformed);
    }
    authz.denies(call("undeclared", json!("{\"broken")), Malformed);
    authz.denies(call("bash", json!({"command": ["ls", null]})), Malformed);
    authz.refuses(sh("echo 'unclosed"));
    authz.refuses(fetch("http://"));
}

#[test]
fn a_call_past_a_limit_is_denied() {
    let authz = guard("default = 'allow'");
    let deep = (0..100_000).fold(json!(1), |inner, _| Value::Array(vec![inner]));
    let deep = Value::Object([("a".to_owned(), deep)].into_iter().collect());
    for action in [call("t", deep), call(&"é".repeat(200), json!({})), write("a", &"x".repeat(17 << 20))] {
        assert_eq!(authz.check(action).denial().reasons()[0].kind(), Malformed);
    }
}

#[test]
fn the_agent_cannot_rewrite_what_binds_it_unless_a_rule_names_that() {
    let folder = tempfile::tempdir().unwrap();
    let under = |rules: &str| {
        let file = folder.path().join("authz.toml");
        std::fs::write(&file, policy(rules)).unwrap();
        let builder = Authorizer::builder(Policy::load(file).unwrap()).workspace(folder.path());
        builder.protect(folder.path().join("state")).build().unwrap()
    };
    let authz = under("allow = ['file:*:{workspace}/**', 'exec:*']");
    for path in [
        "authz.toml",
        "state/journal.sqlite",
        ".git/hooks/pre-commit",
        ".git/config",
        "sub/.git/config",
        "sub/.git",
        ".git/config.worktree",
        ".git/commondir",
    ] {
        authz.denies(write(path, ""), Rule);
        authz.allows(read(path));
    }
    authz.denies(sh("echo 'default = \"allow\"' >> authz.toml"), Rule);
    authz.denies(sh("mv authz.toml old.toml"), Rule);
    authz.refuses(sh("mv planted sub/.git"));

    authz.allows(sh("git init sub && git add -A && echo target >> .gitignore"));
    authz.refuses(sh("git config core.hooksPath /tmp"));
    let authz = under("allow = ['file:*:{workspace}/**', 'file:write:.git/hooks/pre-commit']");
    authz.allows(write(".git/hooks/pre-commit", ""));
    authz.denies(write(".git/hooks/pre-push", ""), Rule);
}
