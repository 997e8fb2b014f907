use cap_pattern::Match::{Maybe, No, Yes};
use cap_pattern::{Anchors, Capability, Match, Pattern, PatternSet, Resolved};

#[track_caller]
fn check(cases: &[(&str, &str, Match)]) {
    let anchors = Anchors::new("/ws").home("/home/dev");
    for &(pattern, capability, expected) in cases {
        let pattern = pattern.parse::<Pattern>().unwrap().anchored(&anchors).unwrap();
        let capability: Capability = capability.parse().unwrap();
        assert_eq!(pattern.matches(&capability), expected, "{pattern} against {capability}");
        let set: PatternSet<()> = [(pattern, ())].into_iter().collect();
        assert_eq!(set.matching(&capability).next().map_or(No, |(_, found)| found), expected, "{capability}");
    }
}

#[test]
fn paths_match_by_whole_components() {
    check(&[
        ("file:*:{workspace}/**", "file:write:/ws", Yes),
        ("file:*:{workspace}/**", "file:delete:/ws/a/b", Yes),
        ("file:*:{workspace}/**", "file:read:/ws-old/a", No),
        ("file:read:src/*.rs", "file:read:/ws/src/a.rs", Yes),
        ("file:read:src/*.rs", "file:read:/ws/src/a/b.rs", No),
        ("file:read:src/*.rs", "file:write:/ws/src/a.rs", No),
        ("file:read:**/.env", "file:read:/etc/.env", Yes),
        ("file:read:**/keys/**", "file:read:/etc/keys/a", Yes),
        ("file:read:{~/.ssh,../x}/*.{pub,txt}", "file:read:/home/dev/.ssh/id.pub", Yes),
        ("file:read:{~/.ssh,../x}/*.{pub,txt}", "file:read:/x/a.txt", Yes),
        ("file:read:log[0-9]", "file:read:/ws/log7", Yes),
        ("file:read:(?i)Keys/**", "file:read:/ws/KEYS/a", Yes),
        ("file:read:keys/**", "file:read:/ws/KEYS/a", No),
        ("file:read:*", "file:read:/a/b", Yes),
    ]);
}

#[test]
fn partly_known_targets_match_maybe() {
    check(&[
        ("file:read:/ws/**", "file:read:/ws/src/**", Yes),
        ("file:read:/ws/keys/**", "file:read:/ws/**", Maybe),
        ("file:read:/ws/keys/**", "file:read:/**", Maybe),
        ("file:read:/ws/keys/**", "file:read:/ws/src/**", No),
        ("file:read:/ws/src", "file:read:/ws/src/**", Maybe),
        ("file:read:**/.env", "file:read:/ws/**", No),
        ("file:read:**/.env", "file:read:*", Maybe),
        ("file:read:/**", "file:read:*", Yes),
        ("net:a.example", "net:*", Maybe),
        ("net:*", "net:*", Yes),
        ("net:a.example/*/admin", "net:a.example/v1/**", Maybe),
    ]);
}

#[test]
fn commands_match_by_program_leading_operands_and_flags() {
    check(&[
        ("exec:git push", "exec:git push origin main", Yes),
        ("exec:git push", "exec:git stash push", No),
        ("exec:git push", "exec:git -C . push", Maybe),
        ("exec:kubectl get", "exec:kubectl -n get delete pod", Maybe),
        ("exec:git push --force", "exec:git push origin --force", Yes),
        ("exec:git push --force", "exec:git push --force-with-lease", No),
        ("exec:git push --force", "exec:git push -- --force", No),
        ("exec:git push --force", "exec:git push $*", Maybe),
        ("exec:git push --force", "exec:git push feature/$*", No),
        ("exec:git push --force", "exec:git log $*", No),
        ("exec:git push --force origin", "exec:git push origin --force", Yes),
        ("exec:git push ** main", "exec:git push origin main", Yes),
        ("exec:git commit --amend", "exec:git commit -m=$*", No),
        ("exec:git {add,commit}", "exec:git commit", Yes),
        ("exec:git *", "exec:git", Yes),
        ("exec:rm -rf", "exec:rm a -f -r", Yes),
        ("exec:rm -rf", "exec:rm -fr a", Maybe),
        ("exec:rm -rf", "exec:rm a -f", No),
        ("exec:pytest -m *slow*", "exec:pytest tests \"-m=slow or e2e\"", Yes),
        ("exec:pytest -m *slow*", "exec:pytest tests -m slow", Yes),
        ("exec:pytest -m slow", "exec:pytest tests -m=slow", Yes),
        ("exec:pytest -m *slow*", "exec:pytest slow -m=fast", No),
        ("exec:python -m pip list", "exec:python -m pip list", Yes),
        ("exec:python -m pip list", "exec:python install list -m=pip", No),
        ("exec:ls", "exec:/bin/ls", Yes),
        ("exec:ls", "exec:./ls", Maybe),
        ("exec:./run.sh", "exec:/ws/run.sh fast", Yes),
        ("exec:*/migrate.sh", "exec:/ws/db/migrate.sh", Yes),
        ("exec:*", "exec:$*", Yes),
    ]);
}

#[test]
fn hosts_and_recipients_match_as_parsed() {
    check(&[
        ("net:Docs.Example.com.", "net:docs.example.com:8443/guide", Yes),
        ("net:docs.example.com", "net:docs.example.com.evil.example", No),
        ("net:*.example.com", "net:a.b.example.com", Yes),
        ("net:*.example.com", "net:example.com", No),
        ("net:*.example.com", "net:evil.example/a.example.com", No),
        ("net:example.com:443", "net:example.com", Yes),
        ("net:example.com:443", "net:example.com:80", No),
        ("net:example.com/api/**", "net:example.com/api", Yes),
        ("net:example.com/api/**", "net:example.com/apis", No),
        ("net:bücher.example", "net:xn--bcher-kva.example", Yes),
        ("net:0x7f.1", "net:127.0.0.1", Yes),
        ("net:[0::1]:80", "net:[::1]:80", Yes),
        ("send:*@corp.example", "send:Ops@CORP.example", Yes),
        ("send:*@corp.example", "send:ops@corp.example.org", No),
        ("send:ǆ@corp.example", "send:ǅ@corp.example", Yes),
        ("send:*@mail.example", "send:ops@maİl.example", No),
    ]);
}

#[test]
fn another_spelling_of_a_target_may_be_the_same_thing() {
    check(&[
        ("file:read:caf\u{e9}/**", "file:read:/ws/cafe\u{301}/menu", Maybe),
        ("file:read:cafe\u{301}/**", "file:read:/ws/caf\u{e9}/menu", Maybe),
        ("file:read:**/cafe\u{301}/**", "file:read:/ws/caf\u{e9}/menu", Maybe),
        ("file:read:caf\u{e9}/keys/**", "file:read:/ws/cafe\u{301}/**", Maybe),
        ("file:read:給与\u{30c7}ータ/**", "file:read:/ws/給与\u{30c6}\u{3099}ータ/a.csv", Maybe),
        ("file:read:caf\u{e9}/**", "file:read:/ws/cafe/menu", No),
        ("send:ceo@corp.example", "send:CEO+x@corp.example", Maybe),
        ("send:ceo@corp.example", "send:x+ceo@corp.example", No),
        ("send:*@corp.example", "send:ceo+x@corp.example", Yes),
        ("net:a.example/admin/**", "net:a.example/admin%2Fx", Maybe),
        ("net:a.example/admin/**", "net:a.example/admin;v=1/x", Maybe),
        ("net:*/a/admin/**", "net:a.example/a%5cadmin", Maybe),
        ("net:a.example/caf\u{e9}", "net:a.example/caf%C3%A9", Maybe),
        ("net:a.example/admin/**", "net:a.example/admin%20x", No),
    ]);
}

#[test]
fn how_a_command_was_typed_is_only_shown() {
    let sorted = Capability::exec(["git", "commit", "-m=Fix it", "--message=Fix it"]);
    let typed = sorted.clone().typed_as(["git", "commit", "-m", "Fix it"]);
    assert_eq!(format!("{typed:#}"), r#"exec:git commit -m "Fix it""#);
    assert_eq!(typed, sorted);
    assert_eq!(serde_json::to_value(&typed).unwrap(), sorted.to_string());
}

#[test]
fn anchoring_escapes_and_resolves_the_literal_part() {
    let anchors =
        Anchors::new("/w[1]").resolver(|path| Ok(Resolved::new(path.replace("/link", "/real"), true)));
    let pattern: Pattern = "file:read:link/*/link".parse().unwrap();
    assert_eq!(pattern.anchored(&anchors).unwrap().as_str(), r"file:read:(?i)/w\[1\]/real/*/link");
    let error = "file:read:~/a".parse::<Pattern>().unwrap().anchored(&anchors).unwrap_err();
    assert_eq!(error.to_string(), "`file:read:~/a`: it uses `~`, but no home folder is known");
}

#[test]
fn errors_name_the_cause() {
    let many = format!("tool:{}", "{a,b}".repeat(40));
    for (text, cause) in [
        ("file:raed:x", "must start with"),
        ("exec:", "nothing follows"),
        ("file:read:{worksapce}/**", "`{worksapce}` is neither"),
        ("file:read:**.rs", "whole path component"),
        ("file:read:*/../a", "cannot follow a wildcard"),
        ("file:read:[a", "`[` is never closed"),
        ("net:https://example.com", "without a scheme"),
        ("net:example.com:http", "`http` is not a port"),
        (&many, "more than 256 alternatives"),
    ] {
        let error = text.parse::<Pattern>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
