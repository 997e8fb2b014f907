//! At-most-once effects through the gateway: their keys, their recovery, their evidence, and state that is damaged.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    mcp_client::Client,
    support::{Desk, Run},
};

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mcp/tests/interop/shop.py");
const LOOKUP: &str = "lookup = 'find_shipment'\nfound = 'id'";
const REDELIVERY: &str = "key_lifetime = '24h'";

fn desk(recovery: &str) -> Desk {
    let desk = Desk::new();
    let tool = "[tools.ship]\nonce = ['order']\n[tools.ship.delivery]\nkey_argument = 'request_id'";
    desk.save("authz.toml", format!("version = 1\nallow = ['tool:ship']\n{tool}\n{recovery}"));
    desk
}

fn start(desk: &Desk) -> Client {
    Client::start(desk, &["--session", "a", "--", "python3", SHOP])
}

fn order() -> Value {
    json!({"order": "A-17"})
}

fn shipments(desk: &Desk) -> usize {
    fs::read_to_string(desk.path("shipments.json")).unwrap_or_default().matches("parcel").count()
}

fn with_shop(desk: &Desk, line: &str) -> Run {
    desk.run_with(&format!("{line} --policy authz.toml -- python3"), &[SHOP])
}

/// A folder in which one order was shipped, by a gateway that has ended.
fn used() -> Desk {
    let desk = desk(LOOKUP);
    start(&desk).call("ship", order()).unwrap();
    desk
}

#[test]
fn the_server_gets_the_key_and_the_model_is_not_asked_for_it() {
    let desk = desk("");
    let mut client = start(&desk);
    let schema = client.ask("tools/list", json!({}))["result"]["tools"][0]["inputSchema"].take();
    assert_eq!(schema, json!({"type": "object", "properties": {"order": {}}, "required": ["order"]}));
    client.call("ship", json!({"order": "A-17", "request_id": "made up"})).unwrap();
    let id = desk.run("effects list state --all").ok().split(' ').next().unwrap().to_owned();
    assert!(fs::read_to_string(desk.path("shipments.json")).unwrap().starts_with(&format!("{{\"{id}-1\"")));
    assert!(client.call("ship", order()).unwrap().starts_with("This exact call has run before"));
    assert!(client.call("ship", json!({"order": "A-17", "express": true})).unwrap().contains("in `express`"));
}

#[test]
fn the_retry_of_a_call_that_a_server_lost_is_recovered_with_no_person() {
    for (recovery, fault) in [(LOOKUP, "after"), (REDELIVERY, "after"), (REDELIVERY, "before")] {
        let desk = desk(recovery);
        let mut client = start(&desk);
        desk.save("fault", fault);
        assert!(client.call("ship", order()).unwrap_err().contains("may or may not"));
        let retry = client.ask("tools/call", json!({"name": "ship", "arguments": order()}));
        assert!(retry["result"]["isError"] != true && retry.to_string().contains("parcel-1"), "{retry}");
        assert_eq!((shipments(&desk), desk.run("effects list state").ok()), (1, String::new()));
    }
}

#[cfg(unix)]
#[test]
fn a_gateway_that_was_killed_recovers_at_its_next_start() {
    let desk = desk(&format!("{LOOKUP}\n{REDELIVERY}"));
    for (order, fault, step) in [("A", "after", "a lookup"), ("B", "before", "a redelivery")] {
        desk.save("fault", format!("kill the gateway {fault}"));
        start(&desk).call_and_lose_the_gateway("ship", json!({"order": order}));
        let restart = with_shop(&desk, "gateway --state state");
        assert!(restart.err.contains(&format!("ship  done: by {step}")), "{restart:?}");
        assert!(start(&desk).call("ship", json!({"order": order})).unwrap().contains("has run before"));
    }
    assert_eq!(shipments(&desk), 2);
}

#[test]
fn recover_settles_what_the_server_can_tell_and_fails_for_the_rest() {
    let desk = desk(LOOKUP);
    let mut client = start(&desk);
    for fault in ["after", "before"] {
        desk.save("fault", fault);
        client.call("ship", json!({"order": fault})).unwrap_err();
    }
    assert!(desk.run("effects recover state --policy authz.toml").out.contains("no provider or lookup here"));
    let Run { status, out, .. } = with_shop(&desk, "effects recover state");
    assert!(
        status == 1
            && out.contains("done: by a lookup")
            && out.contains("unknown: a lookup: nothing was found"),
        "{out}"
    );
    let id = desk.run("effects list state").ok().split(' ').next().unwrap().to_owned();
    desk.run(&format!("effects settle state {id} --no-effect --by ana")).ok();
    assert_eq!(with_shop(&desk, "effects recover state").ok(), "");
    client.call("ship", json!({"order": "before"})).unwrap();
    assert_eq!(shipments(&desk), 2);
}

#[test]
fn a_provider_commits_in_place_of_the_server_and_needs_its_key() {
    let desk = Desk::new();
    desk.save("authz.toml", "version = 1\nallow = ['tool:ship']\ntools.ship = { once = true, delivery.provider = 'stripe.refund' }");
    assert!(start(&desk).call("ship", order()).unwrap_err().contains("`stripe`, which is not set up"));
    with_shop(&desk, "gateway --stripe shop=http://127.0.0.1").fails(2, "AGENT_AUTHZ_STRIPE_KEY");
    with_shop(&desk, "gateway --resend http://127.0.0.1").fails(2, "ACCOUNT=URL");

    // The call names no charge, so the provider declines it without a request.
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let stripe = format!("shop=http://{}", unused.local_addr().unwrap());
    let mut command = desk.command();
    command.env("AGENT_AUTHZ_STRIPE_KEY", "sk_test_1");
    let mut client = Client::spawn_as(command, &["--stripe", &stripe, "--", "python3", SHOP]);
    client.greet();
    assert!(client.call("ship", order()).unwrap_err().contains("a refund needs exactly one of"));
    assert_eq!(shipments(&desk), 0);
}

#[test]
fn a_third_party_verifies_the_evidence_with_the_public_key_alone() {
    let (desk, auditor) = (used(), Desk::new());
    let listed = desk.run("effects list state --all").ok();
    assert!(listed.ends_with("  ship  a  done\n"), "{listed}");
    let evidence = desk.run(&format!("effects export state {}", listed.split(' ').next().unwrap())).ok();
    let (key, other) = (desk.run("key state/journal.key").ok(), auditor.run("key own.pem").ok());
    auditor.save("evidence.json", format!("\u{feff}{}", evidence.replace('\n', "\r\n")));
    auditor.save("journal.jsonl", desk.run("audit export state").ok());
    let verify = |rest: &str, key: &str| auditor.run(&format!("effects verify {rest} --key {}", key.trim()));

    let shown = verify("evidence.json --journal journal.jsonl", &key).ok();
    assert!(
        shown.starts_with("verified: ")
            && shown.contains(r#"arguments: {"order":"A-17"}"#)
            && shown.contains("parcel-1"),
        "{shown}"
    );
    verify("evidence.json", &other).fails(1, "the signature is not valid");
    auditor.save("changed.json", evidence.replace("A-17", "A-18"));
    verify("changed.json", &key).fails(1, "the signature is not valid");
    auditor.save("empty.json", "");
    verify("empty.json", &key).fails(1, "cannot read the bundle");
    verify("absent.json", &key).fails(2, "absent.json");

    desk.run("audit prune state --older-than 0s").ok();
    auditor.save("journal.jsonl", desk.run("audit export state").ok());
    verify("evidence.json --journal journal.jsonl", &key).fails(1, "the journal lacks entry");
    desk.run(&format!("effects export state {}", "0".repeat(32))).fails(2, "has no lineage");
}

#[test]
fn the_journal_is_signed_when_the_gateway_ends() {
    let desk = used();
    let key = desk.run("key state/journal.key").ok();
    assert!(
        desk.run(&format!("audit verify state --key {}", key.trim())).ok().ends_with("not yet signed: 0\n")
    );
}

#[test]
fn a_gateway_does_not_start_on_damaged_state_and_a_lost_ledger_can_be_accepted() {
    let desk = used();
    desk.save("state/journal.sqlite", "");
    with_shop(&desk, "gateway --state state --session a").fails(2, "journal.sqlite is gone or damaged");
    desk.run("audit verify state").fails(1, "journal.sqlite is gone or damaged");

    let desk = used();
    fs::remove_file(desk.path("state/ledger.sqlite")).unwrap();
    with_shop(&desk, "gateway --state state --session a").fails(2, "ledger.sqlite is gone or damaged");
    assert_eq!(shipments(&desk), 1);
    desk.run("effects accept-loss state --by ana").ok();
    assert!(desk.run("audit show state --session operator").ok().contains("decided by: ana"));
    start(&desk).call("ship", order()).unwrap();
    assert_eq!(shipments(&desk), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_on_a_read_only_mount_verifies_shows_and_exports() {
    let read_only = |desk: &Desk, line: &str| {
        let mut command = Command::new("bwrap");
        command
            .args(["--ro-bind", "/", "/", "--dev", "/dev", env!("CARGO_BIN_EXE_agent-authz")])
            .args(line.split(' '));
        command.current_dir(desk.path("")).output().map(Run::from)
    };
    if !read_only(&Desk::new(), "--version").is_ok_and(|run| run.status == 0) {
        return eprintln!("SKIPPED: bubblewrap does not work here");
    }
    // A clean end leaves no log. A kill leaves one with its index, which a backup may lack.
    for leftovers in ["none, and no key", "none", "log and index", "log"] {
        let desk = used();
        if leftovers.starts_with("log") {
            desk.save("fault", "kill the gateway");
            start(&desk).call_and_lose_the_gateway("ship", json!({"order": "B-2"}));
        }
        if leftovers == "log" {
            fs::remove_file(desk.path("state/journal.sqlite-shm")).unwrap();
        } else if leftovers.ends_with("no key") {
            fs::remove_dir_all(desk.path("state")).unwrap();
            desk.save("tools.json", r#"[{"name": "A-17"}]"#);
            desk.run("scan-tools --state state --server s tools.json").ok();
        }
        let run = |line| read_only(&desk, line).unwrap().ok();
        assert!(run("audit verify state").starts_with("intact"), "{leftovers}");
        assert_eq!(run("audit show state").contains("B-2"), leftovers.starts_with("log"), "{leftovers}");
        desk.save("export", run("audit export state"));
        desk.run("audit verify export").ok();
    }
}
