//! Offers, and the approvals that outlast a call.

use agent_authz::{Action, Answer, Authorizer, Error, Outcome, ReasonKind::*, Scope};
use serde_json::json;

use crate::support::*;

fn development(rules: &str) -> String {
    policy(&format!("extends = ['builtin:development']\n{rules}"))
}

fn agent() -> Authorizer {
    builder(&development("")).build().unwrap()
}

#[track_caller]
fn accept(authz: &Authorizer, action: Action, offer: usize) {
    let request = authz.check(action).request();
    let permit = authz.resolve(request.id(), request.offers()[offer].accept().by("sam")).permit();
    permit.finish(Outcome::ok("")).unwrap();
}

fn offered(line: &str) -> Vec<String> {
    let authz = agent();
    let request = authz.check(sh(line)).request();
    if let Some(offer) = request.offers().first() {
        authz.answer(request.id(), offer.accept()).unwrap();
    }
    authz.lasting_approvals().unwrap().iter().map(|approval| approval.pattern().to_string()).collect()
}

#[test]
fn an_offer_is_a_program_with_its_subcommand_a_folder_or_a_host() {
    for (line, rules) in [
        ("tickets show T-12 --json", &["exec:tickets show"][..]),
        ("tickets --readonly show t-12", &["exec:tickets --readonly show"]),
        ("aws ec2 describe-instances", &["exec:aws ec2 describe-instances"]),
        ("npm run dev", &["exec:npm run dev"]),
        ("python3 tools/gen.py a.json", &["exec:python3 tools/gen.py"]),
        ("curl https://docs.example/a?b", &["net:docs.example", "exec:curl"]),
        ("cat /srv/data/2024/a.csv", &["file:read:/srv/data/2024/**"]),
        ("cat /ws/lib/src/a.rs", &["file:read:/ws/lib/**"]),
        ("cat ~/notes.txt", &["file:read:/home/dev/notes.txt"]),
        ("cat ~/Documents/tax.pdf", &["file:read:/home/dev/Documents/tax.pdf"]),
    ] {
        assert_eq!(offered(line), rules, "{line}");
    }
}

#[test]
fn nothing_is_offered_for_code_destruction_a_home_folder_or_an_ask_rule() {
    let lines =
        ["python3 -c 'print(1)'", "node", "sqlite3 a.db 'select 1'", "tickets delete 1", "ls ~", "ls /home"];
    for line in lines.into_iter().chain(["git push", "rm /srv/data/2024/a.csv", "docker compose exec web ls"])
    {
        assert_eq!(offered(line), [""; 0], "{line}");
    }
}

#[test]
fn an_adopted_rule_leaves_out_destructive_twins_and_new_code() {
    let authz = agent();
    for line in ["tickets sync", "python3 tools/gen.py", "curl https://docs.example"] {
        accept(&authz, sh(line), 0);
    }
    authz.allows(sh("tickets sync --verbose && python3 tools/gen.py b && curl -s https://docs.example/b"));
    for line in [
        "tickets sync --force",
        "tickets sync --delete-remote",
        "tickets purge",
        "python3 -c 'print(1)' tools/gen.py",
        "curl -X DELETE https://docs.example/b",
        "curl -d a=1 https://docs.example/b",
        "curl https://other.example",
    ] {
        authz.asks(sh(line), Unmatched);
    }
    authz.run(write("tools/gen.py", "print(2)"), "");
    authz.asks(sh("python3 tools/gen.py"), Unmatched);
}

#[test]
fn an_approval_lasts_for_its_scope_until_it_is_withdrawn() {
    let (stores, text) = (Stores::default(), development(""));
    let authz = stores.open(&text);
    accept(&authz, sh("tickets list"), 0);
    accept(&authz, sh("tickets show"), 1);

    let restarted = stores.open(&text);
    let approvals = restarted.lasting_approvals().unwrap();
    assert_eq!(Vec::from_iter(approvals.iter().map(|one| one.scope())), [Scope::Workspace, Scope::Session]);
    restarted.allows(sh("tickets list; tickets show"));
    let next = restarted.session("next").unwrap();
    next.allows(sh("tickets list"));
    next.asks(sh("tickets show"), Unmatched);
    stores
        .builder(&text)
        .workspace("/ws/other")
        .session("elsewhere")
        .build()
        .unwrap()
        .asks(sh("tickets list"), Unmatched);
    assert!(stores.dump().contains("sam"));

    approvals.iter().for_each(|approval| restarted.withdraw(approval.id(), "sam").unwrap());
    assert_eq!(authz.check(sh("tickets list")).as_str(), "ask");
    assert_eq!(authz.check(sh("tickets show")).as_str(), "ask");
    assert!(matches!(authz.withdraw(approvals[0].id(), "sam"), Err(Error::UnknownApproval)));
}

#[test]
fn the_policy_lines_do_what_the_approvals_did() {
    let authz = agent();
    accept(&authz, sh("tickets sync"), 0);
    accept(&authz, read("/srv/data/a \"b\"/c.txt"), 0);
    let lines: Vec<_> = authz.lasting_approvals().unwrap().iter().map(|one| one.policy_line()).collect();
    let kept = builder(&development(&format!("allow = [{}]", lines.join(",")))).build().unwrap();
    kept.allows(sh("tickets sync"));
    kept.allows(read("/srv/data/a \"b\"/d.txt"));
    kept.asks(sh("tickets sync --force"), Unmatched);
}

#[test]
fn a_person_can_let_one_command_through_after_a_secret_but_no_host() {
    let authz = agent();
    authz.run(sh("cat .env"), "A=1");
    accept(&authz, sh("gh pr view 7"), 0);
    authz.allows(sh("gh pr view 8"));
    authz.asks(sh("gh pr view \"$(cat .env)\""), Flow);
    authz.asks(sh("git fetch"), Flow);
    accept(&authz, fetch("https://docs.example"), 0);
    assert!(authz.check(fetch("https://docs.example")).request().offers().is_empty());
}

#[test]
fn an_answer_from_another_process_lets_the_retry_pass_once() {
    let (stores, text) = (Stores::default(), development(""));
    let push = |description: &str| {
        call("bash", json!({"command": "git push", "description": description})).cwd("src")
    };
    let (agent, terminal) = (stores.open(&text), stores.open(&text));
    let id = agent.check(push("Push")).request().id().to_owned();

    let waiting = terminal.open_requests().unwrap();
    assert_eq!(Vec::from_iter(waiting.iter().map(|request| request.id())), [&id]);
    assert!(waiting[0].to_string().contains("It publishes work."));
    terminal.answer(&id, Answer::once()).unwrap();
    assert!(terminal.open_requests().unwrap().is_empty());
    assert!(matches!(terminal.answer(&id, Answer::once()), Err(Error::UnknownRequest)));

    agent.asks(push("Push").cwd("/ws/app"), Rule);
    agent.run(push("Push it again"), "");
    let again = agent.check(push("Push")).request();
    terminal.answer(again.id(), Answer::refuse()).unwrap();
    agent.asks(push("Push"), Rule);
}

#[test]
fn a_session_approval_ignores_the_models_remarks_and_nothing_else() {
    let authz = agent();
    let with = |key: &str, value: &str| call("bash", json!({"command": "git push", key: value}));
    let request = authz.check(with("description", "Push")).request();
    drop(authz.resolve(request.id(), Answer::for_session()).permit());
    authz.allows(with("description", "Publish the branch"));
    authz.asks(with("host", "prod"), Rule);
}
