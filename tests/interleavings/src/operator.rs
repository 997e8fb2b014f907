use std::time::SystemTime;

use agent_authz::{
    Answer, Authorizer,
    token::{Grant, LinkId, SigningKey, Token, Verifier},
};

use crate::{explore::*, world::*};

/// A handle that is bound by a token, whose verifier asks that same authorizer about revocations.
fn holding_a_token(authz: &Authorizer) -> (Authorizer, LinkId) {
    let (key, now) = (SigningKey::from_seed(&[7; 32]), SystemTime::now());
    let token = Token::mint(&key, &Grant::to(key.did()).may_do(["tool:*".parse().unwrap()]), now).unwrap();
    let verifier = Verifier::builder([key.did()]).revocations(authz.revocations()).build().unwrap();
    (authz.with_token(&verifier.verify(token.as_str(), now).unwrap()).unwrap(), token.root().id())
}

#[test]
fn no_check_that_begins_after_a_revocation_is_allowed() {
    ends_in(STOPPED, |world| {
        let (holder, link) = holding_a_token(&world.right);
        against(|| world.left.revoke(link).unwrap(), || run(holder.check(call("search"))))
    });
}

#[test]
fn no_answer_that_begins_after_a_revocation_is_allowed() {
    ends_in(STOPPED, |world| {
        let (holder, link) = holding_a_token(&world.right);
        let id = ask(&holder);
        against(|| world.left.revoke(link).unwrap(), || run(holder.resolve(&id, Answer::once())))
    });
}

#[test]
fn revocations_that_are_made_at_once_all_hold() {
    ends_in([["deny"; 2]], |world| {
        let holders = [0, 1].map(|side| holding_a_token(world.side(side)));
        all::<2, _>(|side| world.side(side + 1).revoke(holders[side].1).unwrap());
        holders.map(|(holder, _)| run(holder.check(call("search"))))
    });
}

#[test]
fn no_check_that_begins_after_a_pause_is_allowed() {
    ends_in(STOPPED, |world| {
        against(|| world.left.pause().unwrap(), || run(world.right.check(call("search"))))
    });
}

#[test]
fn a_snapshot_loses_no_call_that_it_races_with() {
    ends_in(["deny"], |world| {
        run(world.left.check(read("notes")));
        let snapshot = || agent_authz::snapshot(world.journal(), SystemTime::now()).unwrap();
        both(snapshot, || run(world.left.check(read(".env"))));
        run(world.right.check(send()))
    });
}
