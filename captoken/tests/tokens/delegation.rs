use std::time::Duration;

use cap_pattern::{Anchors, Resolved};
use captoken::{Error, Token, Violation};

use crate::support::*;

/// The capability by which `child` exceeds `parents`, if it does.
#[track_caller]
fn excess(parents: &[&str], child: &str) -> Option<String> {
    match delegable(parents).delegate(&key(2), &grant(3, &[child]), at(0)) {
        Ok(token) => verifier().verify(token.as_str(), at(0)).map(|_| None).unwrap(),
        Err(Error::Delegation { link: 1, violation: Violation::Capability { witness, .. }, .. }) => {
            Some(witness.to_string())
        }
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn honest_narrowing_passes_however_it_is_spelt() {
    for (parents, child) in [
        (&["file:*:{workspace}/**"][..], "file:read:src/*.rs"),
        (&["file:read:src/**"], "file:read:{workspace}/docs/../src/a"),
        (&["file:read:../shared/**"], "file:read:../shared/a/**"),
        (&["file:read:**/*.md"], "file:read:~/notes/*.md"),
        (&["file:read:a", "file:write:a", "file:delete:a"], "file:*:a"),
        (&["exec:git add", "exec:git commit"], "exec:git {add,commit} --verbose"),
        (&["net:*.example.com"], "net:docs.example.com:443/guide/**"),
        (&["credential:ci-*"], "credential:ci-read"),
    ] {
        assert_eq!(excess(parents, child), None, "{child}");
    }
}

#[test]
fn widening_is_refused_with_an_example() {
    for (parent, child, witness) in [
        ("file:read:src/*", "file:read:src/*/**", "file:read:{workspace}/src/a/a"),
        ("file:read:{workspace}/**", "file:read:../secrets", "file:read:{workspace}/../secrets"),
        ("file:read:src/**", "file:read:src/../a", "file:read:{workspace}/a"),
        ("file:read:src/**", "file:read:src/.{.,x}/a", "file:read:{workspace}/a"),
        ("file:read:src/**", r"file:read:src/.\./a", "file:read:{workspace}/a"),
        ("file:read:src/**", "file:read:src-old/a", "file:read:{workspace}/src-old/a"),
        ("file:read:src/**", "file:write:src/a", "file:write:{workspace}/src/a"),
        ("file:read:../a", "file:read:../../a", "file:read:{workspace}/../../a"),
        ("file:read:/a", "file:read:../a", "file:read:{workspace}/../a"),
        ("file:read:{workspace}/**", "file:read:~/.ssh/id", "file:read:~/.ssh/id"),
        ("file:read:{workspace}/**", "file:*:src/main.rs", "file:write:{workspace}/src/main.rs"),
        ("exec:git status", "exec:git", "exec:git"),
        ("tool:?", "tool:*", "tool:aa"),
        ("credential:ci", "credential:prod", "credential:prod"),
    ] {
        assert_eq!(excess(&[parent], child).as_deref(), Some(witness));
    }
}

#[test]
fn doing_and_delegating_are_separate() {
    let token = mint(&grant(2, &["tool:plan"]).may_delegate(patterns(&["tool:edit"])));
    let child = token.delegate(&key(2), &grant(3, &["tool:edit"]), at(0)).unwrap();
    let covered = |token| {
        ["tool:plan", "tool:edit"].map(|tool| authority(&verifier(), token).covers(&tool.parse().unwrap()))
    };
    assert_eq!((covered(&token), covered(&child)), ([true, false], [false, true]));
    assert!(refusal(token.delegate(&key(2), &grant(3, &["tool:plan"]), at(0))).contains("may not delegate"));
}

#[test]
fn depth_is_counted() {
    let pass_on = |to, depth| grant(to, &["tool:a"]).may_delegate(patterns(&["tool:a"])).depth(depth);
    let mut token = mint(&pass_on(2, 2));
    for (holder, depth) in [(2, 1), (3, 0)] {
        token = token.delegate(&key(holder), &pass_on(holder + 1, depth), at(0)).unwrap();
    }
    verifier().verify(token.as_str(), at(0)).unwrap();
    let error = token.delegate(&key(4), &pass_on(5, 0), at(0)).unwrap_err();
    assert!(matches!(error, Error::Delegation { link: 3, violation: Violation::NotDelegable, .. }));
    let shallow = builder().max_depth(1).build().unwrap();
    assert_eq!(refusal(shallow.verify(token.as_str(), at(0))), "the limit of 1 delegations is exceeded");
}

#[test]
fn a_child_inherits_what_its_grant_leaves_open() {
    let root = mint(&grant(2, &[]).may_delegate(patterns(&["tool:a"])).ring(2).audience("ci"));
    let parent = builder().audience("ci").build().unwrap().verify(root.as_str(), at(-2)).unwrap();
    let child = parent.delegate(&key(2), &grant(3, &["tool:a"]), at(-2)).unwrap();
    let link = child.token().leaf();
    assert_eq!(
        (link.ring(), link.audience(), link.not_before(), link.expires()),
        (2, Some("ci"), at(0), at(3600))
    );
}

#[test]
fn what_cannot_verify_is_not_signed() {
    let token = delegable(&["tool:a"]);
    let longer = grant(3, &[]).lifetime(Duration::from_secs(3600));
    assert!(refusal(token.delegate(&key(2), &longer, at(10))).contains("outlives its parent by 10 s"));
    assert!(refusal(token.delegate(&key(3), &grant(3, &[]), at(0))).contains("not by this key"));
    assert_eq!(refusal(token.delegate(&key(2), &grant(3, &[]), at(3601))), "the token expired 1 s ago");
    for (grant, cause) in [
        (grant(2, &[]).lifetime(Duration::ZERO), "at least one second"),
        (grant(2, &[]).lifetime(Duration::MAX), "beyond the year 9999"),
        (grant(2, &["file:read:~root/a"]), "`~name` is not supported"),
    ] {
        assert!(refusal(Token::mint(&key(1), &grant, at(0))).contains(cause));
    }
}

#[test]
fn patterns_too_intricate_to_compare_are_refused() {
    let tail = "?".repeat(40);
    let child = grant(3, &[&format!("tool:*a{tail}")]);
    let error = delegable(&[&format!("tool:*[ab]{tail}")]).delegate(&key(2), &child, at(0)).unwrap_err();
    assert!(matches!(error, Error::Delegation { violation: Violation::Undecided(_), .. }), "{error}");
}

#[test]
fn a_symlink_does_not_lead_a_child_out_of_its_parents_folder() {
    let child = grant(3, &["file:read:link/**", "file:read:src/**"]);
    let token = delegable(&["file:read:{workspace}/**"]).delegate(&key(2), &child, at(0)).unwrap();
    let anchors =
        Anchors::new("/ws").resolver(|path| Ok(Resolved::new(path.replace("/ws/link", "/etc"), false)));
    let authority = verifier().verify(token.as_str(), at(0)).unwrap().anchored(&anchors).unwrap();
    assert!(authority.covers(&"file:read:/ws/src/a".parse().unwrap()));
    assert!(!authority.covers(&"file:read:/etc/passwd".parse().unwrap()));
}
