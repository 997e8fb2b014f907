//! `allow_if_confined`.

use agent_authz::{Action, Error, Label, Outcome, Verdict};
use agent_authz_sandbox::{Gap, Sandbox};
use serde_json::json;

use crate::support::{Site, WORKSPACE, allowed, bash};

const RULES: &str = "
    allow_if_confined = true
    ask = ['exec:deploy', 'file:delete:**/keep/**']
    deny = ['exec:wipe', 'file:*:~/.ssh/**']
    require = [{ before = 'exec:release', passed = 'exec:check' }]
    forbid = [{ labels = ['secret'], to = ['exec:post'] }]
";

fn site(rest: &str) -> Site {
    Site::with_rules(&format!("{WORKSPACE}, 'exec:{{cat,echo}}'"), rest, &[".ssh/id", "ws/a"])
}

#[test]
fn only_unknown_programs_and_code_that_is_not_understood_are_waived() {
    let site = site(RULES);
    site.authz.observe("secret".parse::<Label>().unwrap(), "a key").unwrap();
    for (script, verdict) in [
        ("frobnicate a", Verdict::Allow),
        (".venv/bin/python -m pytest", Verdict::Allow),
        ("cat \"$(frobnicate)\"", Verdict::Allow),
        ("frobnicate && deploy", Verdict::Ask),
        ("frobnicate > ../outside", Verdict::Ask),
        ("curl https://docs.test", Verdict::Ask),
        ("rm \"$(frobnicate)\"", Verdict::Ask),
        ("frobnicate; wipe", Verdict::Deny),
        ("frobnicate < ~/.ssh/id", Verdict::Deny),
        ("release", Verdict::Deny),
        ("post", Verdict::Deny),
    ] {
        assert_eq!(site.authz.explain(bash(script).confined()).verdict(), verdict, "{script}");
    }
}

#[test]
fn it_takes_both_the_key_and_the_word_of_the_embedding_program() {
    assert_eq!(site("").authz.explain(bash("frobnicate").confined()).verdict(), Verdict::Ask);
    let claimed =
        Action::new("bash", json!({"command": "frobnicate", "confined": true, "is_confined": true}));
    for action in [claimed, Action::new("frobnicate", json!({})).confined()] {
        assert_eq!(site(RULES).authz.explain(action).verdict(), Verdict::Ask);
    }
}

#[test]
fn such_a_permit_cannot_be_used_without_the_sandbox() {
    let site = site(RULES);
    let permit = |script| allowed(site.authz.check(bash(script).confined()));
    assert!(!permit("cat a").needs_confinement());
    assert!(matches!(permit("frobnicate").finish(Outcome::ok("output")), Err(Error::NotConfined)));

    let reattached = site.authz.reattach(&permit("touch made").detach().unwrap()).unwrap();
    let refused = Sandbox::new().bubblewrap("/no/such/bwrap").confine(reattached);
    assert!(matches!(refused, Err(agent_authz_sandbox::Error::Needed(Gap::Unconfined(_)))), "{refused:?}");
    assert!(!site.path("ws/made").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_unknown_program_runs_confined() {
    let site = site(RULES);
    let permit = allowed(site.authz.check(bash("python3 probe.py").confined()));
    assert!(permit.needs_confinement());
    site.expect_of(
        Sandbox::new().confine(permit).unwrap(),
        &[("write('a')", true), ("read('../.ssh/id')", false)],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_restricted_folder_cannot_be_created_and_is_gone_afterwards() {
    let site = site("allow_if_confined = true\nask = ['file:write:{workspace}/**/.{agent,ci/jobs}/**']");
    let confine =
        || Sandbox::new().confine(allowed(site.authz.check(bash("python3 probe.py").confined()))).unwrap();
    let (first, second) = (confine(), confine());
    site.expect_of(first, &[("write('a')", true)]);
    site.expect_of(
        second,
        &[
            ("os.makedirs('.agent', exist_ok=True) or write('.agent/settings')", false),
            ("os.makedirs('.ci/jobs', exist_ok=True) or write('.ci/jobs/job')", false),
            ("os.rename('.ci', 'moved')", false),
        ],
    );
    assert!(!site.path("ws/.agent").exists() && !site.path("ws/.ci").exists());
}
