//! The input's parts are the payloads of a proof and then of a token's links, which are chained and signed here.
//! The whole input is also read as text.
#![no_main]

use agent_authz_fuzz::{now, parts, with_a_bit_changed};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use cap_pattern::{Anchors, Capability, Match, Pattern};
use captoken::{Call, Did, Link, Token, Verifier};
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};

const LINK: &[u8] = b"captoken/link/1\0";
const PROOF: &[u8] = b"captoken/proof/1\0";
/// Where a link has its parent's id.
const PARENT: std::ops::Range<usize> = 71..103;

fn seal(name: &str, domain: &[u8], payload: &[u8], key: u8) -> String {
    let signature = SigningKey::from_bytes(&[key; 32]).sign(&[domain, payload].concat());
    format!("{name}_v1.{}.{}", BASE64.encode(payload), BASE64.encode(signature.to_bytes()))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(text) = str::from_utf8(input) {
        if let Ok(did) = text.parse::<Did>() {
            assert!(text.contains(&did.to_string()));
        }
        if let Ok(token) = text.parse::<Token>() {
            assert!(token.as_str().parse::<Token>().unwrap().links().eq(token.links()));
        }
    }

    let (mut links, mut parent) = (Vec::new(), None);
    for (payload, key) in parts(input).skip(1).zip(1..=4) {
        let mut payload = payload.to_vec();
        if let (Some(id), Some(place)) = (parent, payload.get_mut(PARENT)) {
            place.copy_from_slice(&<[u8; 32]>::from(id));
        }
        parent = Some(Sha256::digest([LINK, &payload].concat()));
        links.push(seal("captoken", LINK, &payload, key));
    }
    let (text, root) = (links.join("~"), captoken::SigningKey::from_seed(&[1; 32]).did());
    let verifier = Verifier::builder([root]).build().unwrap();
    let verified = verifier.verify(&text, now());
    assert_eq!(verifier.verify(&text, now()).is_ok(), verified.is_ok(), "the cache changed the verdict");
    let Ok(verified) = verified else { return };

    let token = verified.token();
    assert_eq!(token.root().issuer(), root);
    token.links().zip(token.links().skip(1)).for_each(|(parent, child)| assert_narrows(parent, child));
    let changed = String::from_utf8(with_a_bit_changed(text.as_bytes())).unwrap();
    assert!(verifier.verify(&changed, now()).is_err(), "{changed}");

    let proof = seal("capproof", PROOF, parts(input).next().unwrap(), links.len() as u8 + 1);
    assert!(verified.check_proof(&proof, Call::new("tool", &text), now()).is_err());
});

fn assert_narrows(parent: &Link, child: &Link) {
    assert_eq!((child.issuer(), child.parent()), (parent.subject(), Some(parent.id())));
    assert!(parent.not_before() <= child.not_before() && child.expires() <= parent.expires());
    assert!(parent.ring() <= child.ring() && child.depth() < parent.depth());

    let anchors = Anchors::new("/ws").home("/home/dev");
    let anchored = |patterns: &[Pattern]| -> Option<Vec<Pattern>> {
        patterns.iter().map(|pattern| pattern.anchored(&anchors).ok()).collect()
    };
    let (Some(granted), Some(bounds)) = (anchored(child.may_do()), anchored(parent.may_delegate())) else {
        return;
    };
    for pattern in granted {
        let Ok(example) = pattern.as_str().replace('*', "x").parse::<Capability>() else { continue };
        let covers = |pattern: &Pattern| pattern.matches(&example) == Match::Yes;
        assert!(!covers(&pattern) || bounds.iter().any(covers), "{example}");
    }
}
