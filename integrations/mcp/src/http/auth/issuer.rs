//! The gateway's own access tokens: EdDSA JWTs, as in RFC 9068.

use std::sync::Arc;

use agent_authz::token::SigningKey;
use ed25519_dalek::pkcs8::{EncodePrivateKey, KeypairBytes};
use jsonwebtoken::{
    Algorithm, DecodingKey, EncodingKey, Header, Validation,
    jwk::{Jwk, ThumbprintHash},
};
use serde::{Deserialize, Serialize};

use super::{Memos, random_text, refused_jwt};
use crate::{
    Error,
    http::{access::OAuth, problem::Problem},
};

const TYPE: &str = "at+jwt";
const DEFAULT_LIFETIME_SECONDS: u32 = 900;

pub(in crate::http) struct Issuer {
    pub(in crate::http) name: String,
    pub(in crate::http) public_key: Jwk,
    pub(in crate::http) lifetime: u32,
    audience: String,
    keys: (EncodingKey, DecodingKey),
    memos: Arc<Memos>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::http) struct Claims {
    iss: String,
    aud: String,
    pub(super) sub: String,
    client_id: String,
    pub(super) scope: String,
    iat: u64,
    exp: u64,
    jti: String,
}

impl Claims {
    fn revocation(&self) -> String {
        format!("revoked/{}", self.jti)
    }
}

impl Issuer {
    pub(super) fn new(
        oauth: &OAuth,
        name: &str,
        audience: &str,
        memos: &Arc<Memos>,
    ) -> Result<Issuer, Error> {
        let key =
            SigningKey::load(&oauth.key).map_err(|error| Error::Access(format!("`oauth.key`: {error}")))?;
        let convert = || {
            let document =
                KeypairBytes { secret_key: *key.expose_seed(), public_key: None }.to_pkcs8_der()?;
            let private = EncodingKey::from_ed_der(document.as_bytes());
            let mut public = Jwk::from_encoding_key(&private, Algorithm::EdDSA)?;
            public.common.key_id = Some(public.thumbprint(ThumbprintHash::SHA256)?);
            Ok::<_, crate::error::BoxError>(((private, DecodingKey::from_jwk(&public)?), public))
        };
        let (keys, public_key) = convert().map_err(|error| Error::file(&oauth.key, error))?;
        let lifetime = oauth.lifetime_seconds.map_or(DEFAULT_LIFETIME_SECONDS, u32::from);
        Ok(Issuer {
            name: name.into(),
            audience: audience.into(),
            public_key,
            lifetime,
            keys,
            memos: memos.clone(),
        })
    }

    pub(in crate::http) fn issue(&self, agent: &str, client: &str, scope: &str) -> Result<String, Problem> {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = Claims {
            iss: self.name.clone(),
            aud: self.audience.clone(),
            sub: agent.into(),
            client_id: client.into(),
            scope: scope.into(),
            iat: now,
            exp: now + u64::from(self.lifetime),
            jti: random_text()?,
        };
        let mut header = Header::new(Algorithm::EdDSA);
        (header.typ, header.kid) = (Some(TYPE.into()), self.public_key.common.key_id.clone());
        jsonwebtoken::encode(&header, &claims, &self.keys.0).map_err(Problem::unavailable)
    }

    pub(super) fn verify(&self, token: &str) -> Result<Claims, Problem> {
        let claims = self.decode(token)?;
        match self.memos.has(&claims.revocation(), claims.exp).map_err(Problem::unavailable)? {
            true => Err(Problem::bad_token("the token is revoked")),
            false => Ok(claims),
        }
    }

    /// As RFC 7009 has it, a token that is not valid needs no revoking.
    pub(in crate::http) fn revoke(&self, token: &str, client: &str) -> Result<(), Problem> {
        let Ok(claims) = self.decode(token) else { return Ok(()) };
        if claims.client_id != client {
            return Err(Problem::bad_request("unauthorized_client", "the token is another client's"));
        }
        self.memos.note(&claims.revocation(), claims.exp).map(drop).map_err(Problem::unavailable)
    }

    fn decode(&self, token: &str) -> Result<Claims, Problem> {
        let mut validation = Validation::new(Algorithm::EdDSA);
        validation.set_issuer(&[&self.name]);
        validation.set_audience(&[&self.audience]);
        validation.leeway = 0;
        let token = jsonwebtoken::decode(token, &self.keys.1, &validation).map_err(refused_jwt)?;
        match token.header.typ.as_deref() {
            Some(TYPE) => Ok(token.claims),
            _ => Err(Problem::bad_token("the token is not an access token")),
        }
    }
}

/// Leaves out the key.
impl std::fmt::Debug for Issuer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Issuer").field("name", &self.name).finish_non_exhaustive()
    }
}
