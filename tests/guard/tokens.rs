use std::time::Duration;

use agent_authz::{
    Answer, Delegation,
    ReasonKind::*,
    token::{Grant, SigningKey, Token, Verified, Verifier},
};

use crate::support::*;

const RULES: &str = "allow = ['file:*:{workspace}/**', 'exec:ls']\ndeny = ['file:read:keys/**']\n\
                     [[ring]]\nlevel = 1\ndeny = ['file:read:README.md']";

fn key() -> SigningKey {
    SigningKey::from_seed(&[7; 32])
}

fn granting(pattern: &str) -> Grant {
    Grant::to(key().did()).may_do([pattern.parse().unwrap()])
}

fn issued(grant: Grant, clock: &Clock, ahead: u64) -> Verified {
    let token = Token::mint(&key(), &grant, clock.now() + Duration::from_secs(ahead)).unwrap();
    Verifier::builder([key().did()]).build().unwrap().verify(token.as_str(), clock.now()).unwrap()
}

#[test]
fn a_token_narrows_the_policy_and_never_overrides_it() {
    let clock = Clock::default();
    let authz = builder(&policy(RULES)).clock(clock.reader()).build().unwrap();
    let holder = authz.with_token(&issued(granting("file:read:/**"), &clock, 0)).unwrap();
    holder.allows(read("README.md"));
    holder.denies(write("a", ""), Authority);
    holder.denies(sh("$(cat README.md)"), Authority);
    holder.denies(read("keys/a"), Rule);
    holder.asks(read("/etc/hosts"), Unmatched);
    holder.session("other").unwrap().denies(write("a", ""), Authority);
    assert!(holder.could_allow("read_file") && !holder.could_allow("write_file"));
    authz
        .with_token(&issued(granting("file:read:/**").ring(1), &clock, 0))
        .unwrap()
        .denies(read("README.md"), Rule);
}

#[test]
fn a_sub_agent_cannot_exceed_a_read_only_task() {
    let (stores, clock) = (Stores::default(), Clock::default());
    let authz = stores.builder(&policy(RULES)).clock(clock.reader()).build().unwrap();
    let task = authz.with_token(&issued(granting("file:read:{workspace}/**"), &clock, 0)).unwrap();
    let child =
        task.delegate(Delegation::to("child").only(["file:*:**".parse().unwrap()]), "Fix it.").unwrap();
    child.allows(read("src/main.rs"));
    child.denies(write("src/main.rs", ""), Authority);
    stores.open(&policy(RULES)).session("child").unwrap().denies(write("src/main.rs", ""), Authority);
}

#[test]
fn a_token_from_a_clock_that_is_slightly_ahead_works_until_it_expires() {
    let clock = Clock::default();
    let authz = builder(&policy(RULES)).clock(clock.reader()).build().unwrap();
    let grant = granting("file:read:{workspace}/**").lifetime(Duration::from_mins(5));
    let holder = authz.with_token(&issued(grant, &clock, 2)).unwrap();
    holder.allows(read("README.md"));
    clock.advance(Duration::from_mins(6));
    holder.denies(read("README.md"), Authority);
}

#[test]
fn revoking_a_link_stops_its_descendants_in_every_process_and_their_open_asks() {
    let (stores, clock) = (Stores::default(), Clock::default());
    let open = || stores.builder(&policy(RULES)).clock(clock.reader()).build().unwrap();
    let root = issued(granting("exec:ls").may_delegate(["file:read:/**".parse().unwrap()]), &clock, 0);
    let leaf = root.delegate(&key(), &granting("file:read:/etc/**"), clock.now()).unwrap();
    let holder = open().with_token(&leaf).unwrap();
    let request = holder.check(read("/etc/hosts")).request();

    open().revoke(root.token().root().id()).unwrap();
    assert!(holder.resolve(request.id(), Answer::once()).denial().for_model().contains("revoked"));
    let verifier = Verifier::builder([key().did()]).revocations(open().revocations()).build().unwrap();
    assert!(verifier.verify(leaf.token().as_str(), clock.now()).unwrap_err().to_string().contains("revoked"));
}

#[test]
fn a_sub_agent_stops_with_the_token_that_it_was_made_under_however_it_is_reopened() {
    let (stores, clock) = (Stores::default(), Clock::default());
    let open = || stores.builder(&policy(RULES)).clock(clock.reader()).build().unwrap();
    let delegate = |minutes| {
        let token = issued(granting("file:read:**").lifetime(Duration::from_mins(minutes)), &clock, 0);
        open().with_token(&token).unwrap().delegate(Delegation::to(minutes.to_string()), "Look.").unwrap();
        token
    };
    let (revoked, _expiring) = (delegate(60), delegate(5));
    open().session("60").unwrap().allows(read("README.md"));

    open().revoke(revoked.token().root().id()).unwrap();
    assert!(open().session("60").unwrap().check(read("README.md")).denial().for_model().contains("revoked"));
    open().session("5").unwrap().allows(read("README.md"));
    clock.advance(Duration::from_mins(6));
    assert!(open().session("5").unwrap().check(read("README.md")).denial().for_model().contains("expired"));
}
