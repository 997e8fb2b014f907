use std::{sync::Arc, time::Duration};

use cap_pattern::Capability;
use captoken::{BoxError, Error, LinkId, MemoryRevocations, Revocations};

use crate::support::*;

fn readme() -> Capability {
    "file:read:/ws/README.md".parse().unwrap()
}

#[test]
fn every_capability_of_a_call_is_enforced() {
    let authority =
        authority(&verifier(), &mint(&grant(2, &["file:read:{workspace}/**", "file:read:~/a", "exec:ls"])));
    for (capability, is_granted) in [
        ("file:read:/ws/src/**", true),
        ("file:read:/home/dev/a", true),
        ("exec:ls -l", true),
        ("file:read:/etc/passwd", false),
        ("file:write:/ws/README.md", false),
        ("file:read:/**", false),
        ("file:read:*", false),
        ("exec:./ls", false),
        ("tool:bash", false),
    ] {
        let answer = authority.permits([&readme(), &capability.parse().unwrap()], u8::MAX, at(0));
        let expected = (!is_granted).then(|| format!("the token does not grant `{capability}`"));
        assert_eq!(answer.err().map(|error| error.to_string()), expected);
    }
}

#[test]
fn a_call_needs_its_ring() {
    let authority = authority(&verifier(), &mint(&grant(2, &["file:read:*"]).ring(2)));
    authority.permits([&readme()], 2, at(0)).unwrap();
    assert_eq!(
        refusal(authority.permits([&readme()], 1, at(0))),
        "the call needs ring 1 or lower, but the token has ring 2"
    );
}

#[test]
fn a_five_minute_token_works_at_once_when_the_issuers_clock_is_two_seconds_ahead() {
    let token = mint(&grant(2, &["file:read:{workspace}/**"]).lifetime(Duration::from_secs(300)));
    let verified = verifier().verify(token.as_str(), at(-2)).unwrap();
    verified.anchored(&cap_pattern::Anchors::new("/ws")).unwrap().permits([&readme()], 0, at(-2)).unwrap();
}

#[test]
fn skew_is_bounded_and_configurable_and_the_cache_does_not_stretch_it() {
    let token = mint(&grant(2, &[]).lifetime(Duration::from_secs(300)));
    let with_skew = |seconds| builder().skew(Duration::from_secs(seconds)).build();
    for (verifier, skew) in [(verifier(), 5), (with_skew(0).unwrap(), 0), (with_skew(300).unwrap(), 300)] {
        let verify = |seconds| verifier.verify(token.as_str(), at(seconds));
        assert!(verify(-skew).is_ok() && verify(299 + skew).is_ok());
        assert!(matches!(verify(-skew - 1), Err(Error::NotYetValid { .. })));
        assert!(matches!(verify(300 + skew), Err(Error::Expired { .. })));
    }
    assert_eq!(refusal(with_skew(301)), "the limit of 300 s of clock skew is exceeded");
}

#[test]
fn an_authority_ends_with_its_token() {
    let authority = authority(&verifier(), &mint(&grant(2, &["file:read:*"])));
    assert_eq!(refusal(authority.permits([&readme()], 0, at(3660))), "the token expired 60 s ago");
}

#[test]
fn the_audience_must_be_the_verifiers() {
    let (for_ci, for_none) = (mint(&grant(2, &[]).audience("ci")), mint(&grant(2, &[])));
    let named = |name| builder().audience(name).build().unwrap();
    named("ci").verify(for_ci.as_str(), at(0)).unwrap();
    assert_eq!(
        refusal(named("ci").verify(for_none.as_str(), at(0))),
        r#"the token is for no audience, but this verifier is for the audience "ci""#
    );
    for verifier in [named("prod"), verifier()] {
        for _twice in 0..2 {
            assert!(matches!(verifier.verify(for_ci.as_str(), at(0)), Err(Error::WrongAudience { .. })));
        }
    }
}

#[test]
fn revoking_a_link_revokes_its_descendants_even_when_cached_or_in_use() {
    let revocations = Arc::new(MemoryRevocations::default());
    let verifier = builder().revocations(revocations.clone()).build().unwrap();
    let root = delegable(&["file:read:*"]);
    let pass_on = grant(3, &["file:read:*"]).may_delegate(patterns(&["file:read:*"]));
    let [child, sibling] = [(); 2].map(|()| root.delegate(&key(2), &pass_on, at(0)).unwrap());
    let grandchild = child.delegate(&key(3), &grant(4, &["file:read:*"]), at(0)).unwrap();
    let tokens = [&root, &sibling, &child, &grandchild];
    let in_use = tokens.map(|token| authority(&verifier, token));

    revocations.revoke(child.leaf().id().to_string().parse().unwrap());
    let is_revoked = |error| matches!(error, Error::Revoked(id) if id == child.leaf().id());
    let expected = [None, None, Some(true), Some(true)];
    assert_eq!(tokens.map(|token| verifier.verify(token.as_str(), at(0)).err().map(is_revoked)), expected);
    assert_eq!(
        in_use.map(|authority| authority.permits([&readme()], 1, at(0)).err().map(is_revoked)),
        expected
    );
}

#[test]
fn a_revocation_store_that_fails_refuses() {
    #[derive(Debug)]
    struct Down;
    impl Revocations for Down {
        fn find_revoked(&self, _: &[LinkId]) -> Result<Option<LinkId>, BoxError> {
            Err("the disk is gone".into())
        }
    }
    let verifier = builder().revocations(Arc::new(Down)).build().unwrap();
    assert!(refusal(verifier.verify(mint(&grant(2, &[])).as_str(), at(0))).ends_with("the disk is gone"));
}
