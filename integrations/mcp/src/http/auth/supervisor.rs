//! Identity assertions that a sandbox's supervisor has signed: OIDC tokens and SPIFFE JWT-SVIDs.

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Validation,
    jwk::{Jwk, KeyOperations, PublicKeyUse},
};
use serde::Deserialize;

use super::{Memos, SKEW, refused_jwt};
use crate::{
    Error,
    http::{
        access::{Hashed, Supervisor},
        problem::Problem,
    },
};

#[derive(Deserialize)]
struct Expiry {
    exp: f64,
}

/// Each key is decoded by itself: RFC 7517 has a reader skip those of a kind that it does not know.
#[derive(Deserialize)]
struct KeySet {
    keys: Vec<serde_json::Value>,
}

impl Supervisor {
    pub(super) fn speaks_for(&self, issuer: Option<&str>, subject: &str) -> bool {
        let covers = |pattern: &String| {
            pattern.strip_suffix('*').map_or(pattern == subject, |start| subject.starts_with(start))
        };
        self.issuer.as_deref().is_none_or(|own| issuer == Some(own)) && self.subjects.iter().any(covers)
    }

    /// The file is read for each assertion, so keys can be rotated without a restart.
    pub(super) fn read_keys(&self) -> Result<Vec<(Jwk, DecodingKey)>, Error> {
        let set: KeySet = crate::file::read(&self.keys, |text| serde_json::from_str(text))?;
        let signing = set.keys.iter().filter_map(|key| Jwk::deserialize(key).ok()).filter(signs_jwts);
        let keys: Vec<_> =
            signing.filter_map(|jwk| DecodingKey::from_jwk(&jwk).ok().map(|key| (jwk, key))).collect();
        match keys.iter().any(|(_, key)| key.family() == AlgorithmFamily::Hmac) {
            true => Err(Error::file(&self.keys, "it must hold public keys, and holds a shared secret")),
            false if keys.is_empty() => Err(Error::file(&self.keys, "it holds no key for JWTs")),
            false => Ok(keys),
        }
    }

    pub(super) fn verify(&self, token: &str, audience: &str, memos: &Memos) -> Result<(), Problem> {
        let named = jsonwebtoken::decode_header(token).map_err(refused_jwt)?.kid;
        let mut verdict = Err(Problem::bad_token("the token names an unknown key"));
        for (jwk, key) in self.read_keys().map_err(Problem::unavailable)? {
            if verdict.is_err() && (named.is_none() || named == jwk.common.key_id) {
                verdict =
                    jsonwebtoken::decode(token, &key, &validation(&jwk, &key, audience)).map_err(refused_jwt);
            }
        }
        let Expiry { exp } = verdict?.claims;
        // An ECDSA signature has a second valid form, so it is the signed text that is used up.
        let signed = token.rsplit_once('.').map_or(token, |(signed, _)| signed);
        let name = format!("assertion/{}", String::from(Hashed::of(signed)));
        if self.single_use && !memos.note(&name, exp as u64).map_err(Problem::unavailable)? {
            return Err(Problem::bad_token("the token was used before"));
        }
        Ok(())
    }
}

fn signs_jwts(jwk: &Jwk) -> bool {
    match &jwk.common.public_key_use {
        _ if jwk.common.key_operations.as_ref().is_some_and(|all| !all.contains(&KeyOperations::Verify)) => {
            false
        }
        None | Some(PublicKeyUse::Signature) => true,
        Some(PublicKeyUse::Other(purpose)) => purpose == "jwt-svid",
        Some(_) => false,
    }
}

/// The key decides the algorithm, and never the token.
fn validation(jwk: &Jwk, key: &DecodingKey, audience: &str) -> Validation {
    let mut validation = Validation::new_for_family(key.family());
    if let Some(declared) = &jwk.common.key_algorithm {
        validation
            .algorithms
            .retain(|algorithm| declared.to_string().parse().is_ok_and(|declared| *algorithm == declared));
    }
    validation.set_audience(&[audience]);
    validation.set_required_spec_claims(&["aud", "exp", "sub"]);
    (validation.leeway, validation.validate_nbf) = (SKEW, true);
    validation
}
