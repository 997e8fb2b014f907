//! The authentication chain: from a credential to an identity. All of it may block.

mod issuer;
mod memos;
mod supervisor;

use std::{sync::Arc, time::SystemTime};

use agent_authz::{
    Authorizer,
    audit::Vault,
    token::{self, Call, Verifier},
};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jsonwebtoken::errors::ErrorKind;
use serde::Deserialize;
use url::Url;

pub(super) use self::{issuer::Issuer, memos::Memos};
use super::{
    access::{Access, Agent, File, Hashed},
    problem::Problem,
};
use crate::Error;

/// How far another signer's clock may be from ours, in seconds.
const SKEW: u64 = 5;

#[derive(Debug)]
pub(super) struct Authenticator {
    pub(super) access: File,
    pub(super) url: Url,
    pub(super) audience: String,
    pub(super) authorizer: Authorizer,
    pub(super) issuer: Option<Issuer>,
    pub(super) memos: Arc<Memos>,
    /// Each agent's requests to the OAuth endpoints.
    pub(super) oauth_rate: DefaultKeyedRateLimiter<String>,
    verifier: Verifier,
    anonymous: bool,
}

/// What a request shows for itself.
pub(super) struct Credential<'a> {
    pub(super) token: Option<&'a str>,
    pub(super) proof: Option<&'a str>,
    /// What a proof must be bound to.
    pub(super) call: Call<'a>,
}

#[derive(Debug)]
pub(super) struct Identity {
    /// On the identity's session, and narrowed by the credential.
    pub(super) authorizer: Authorizer,
    pub(super) approves: bool,
    pub(super) gives_task: bool,
}

/// Claims that choose the keys to verify with, and are not believed until then.
#[derive(Deserialize)]
struct Unverified {
    iss: Option<String>,
    #[serde(default)]
    sub: String,
}

impl Authenticator {
    pub(super) fn new(
        access: Access,
        url: Url,
        authorizer: Authorizer,
        vault: Arc<dyn Vault>,
    ) -> Result<Authenticator, Error> {
        let (access, anonymous) = access.into_parts();
        access.check_rings(&authorizer)?;
        let origin = url.origin().ascii_serialization();
        let (audience, memos) = (format!("{origin}/mcp"), Arc::new(Memos::new(vault)));
        let issuer =
            access.oauth.as_ref().map(|oauth| Issuer::new(oauth, &origin, &audience, &memos)).transpose()?;
        access.supervisors.values().try_for_each(|supervisor| supervisor.read_keys().map(drop))?;
        let bad_root = |error: token::Error| Error::Access(format!("`capability_roots`: {error}"));
        let roots = access.capability_roots.iter().map(|root| root.parse()).collect::<Result<Vec<_>, _>>();
        let verifier = Verifier::builder(roots.map_err(bad_root)?)
            .audience(&audience)
            .revocations(authorizer.revocations())
            .replay_guard(memos.clone());
        let verifier = verifier.build().map_err(bad_root)?;
        let oauth_rate = RateLimiter::keyed(Quota::per_second(access.limits.requests_per_second));
        Ok(Authenticator {
            access,
            url,
            audience,
            authorizer,
            issuer,
            memos,
            oauth_rate,
            verifier,
            anonymous,
        })
    }

    /// A credential that fails is refused: it never falls through to anonymous access.
    pub(super) fn identify(&self, credential: &Credential<'_>) -> Result<Identity, Problem> {
        let Some(token) = credential.token else {
            let identity = self.anonymous.then(|| self.open("anonymous", "anonymous", 0));
            return identity.ok_or_else(|| Problem::bad_token("there is no credential"))?;
        };
        if let Some((name, agent)) = self.bearer(token) {
            self.agent(name, agent, 0)
        } else if token.starts_with("captoken") {
            self.holder(token, credential)
        } else if let Ok(claims) = jsonwebtoken::dangerous::insecure_decode_claims::<Unverified>(token) {
            match self.issuer.as_ref().filter(|issuer| claims.iss.as_ref() == Some(&issuer.name)) {
                Some(issuer) => self.oauth_client(issuer, token),
                None => self.supervised(&claims, token),
            }
        } else {
            Err(Problem::bad_token("the token is unknown"))
        }
    }

    pub(super) fn bearer(&self, token: &str) -> Option<(&String, &Agent)> {
        let hash = Some(Hashed::of(token));
        self.access.agents.iter().find(|(_, agent)| agent.token_sha256 == hash)
    }

    pub(super) fn operator(&self, token: Option<&str>) -> Result<Authorizer, Problem> {
        let hash = token.map(Hashed::of);
        let known = self.access.operators.iter().find(|(_, operator)| Some(operator.token_sha256) == hash);
        let (name, _) = known.ok_or_else(|| Problem::bad_token("this needs an operator's token"))?;
        Ok(self.authorizer.as_agent(name))
    }

    fn oauth_client(&self, issuer: &Issuer, token: &str) -> Result<Identity, Problem> {
        let claims = issuer.verify(token)?;
        let agent = self
            .access
            .agents
            .get(&claims.sub)
            .ok_or_else(|| Problem::bad_token("its agent is no longer known"))?;
        let scopes = claims.scope.split(' ').filter(|scope| agent.scopes.contains(*scope));
        let widest = scopes.filter_map(|scope| self.access.oauth.as_ref()?.scopes.get(scope)).min();
        self.agent(
            &claims.sub,
            agent,
            *widest.ok_or_else(|| Problem::bad_token("its scopes are no longer granted"))?,
        )
    }

    /// A holder can delegate to a new key at will, so labels hang on the subject of the root link.
    fn holder(&self, token: &str, credential: &Credential<'_>) -> Result<Identity, Problem> {
        let refused = |error| match error {
            token::Error::Store(cause) => Problem::unavailable(cause),
            error => Problem::bad_token(format_args!("the capability token is refused: {error}")),
        };
        let now = SystemTime::now();
        let verified = self.verifier.verify(token, now).map_err(refused)?;
        let proof = credential
            .proof
            .ok_or_else(|| Problem::bad_token("a capability token needs `Captoken-Proof`"))?;
        verified.check_proof(proof, credential.call, now).map_err(refused)?;
        let (family, holder) = (verified.token().root().subject(), verified.token().leaf().subject());
        let identity = self.open(&format!("holder/{family}"), &holder.to_string(), 0)?;
        Ok(Identity {
            authorizer: identity.authorizer.with_token(&verified).map_err(Problem::bad_token)?,
            ..identity
        })
    }

    /// Several supervisors may claim one subject. The one whose keys verify the assertion speaks.
    fn supervised(&self, claims: &Unverified, token: &str) -> Result<Identity, Problem> {
        let mut refusal = Problem::bad_token("no supervisor speaks for the token's issuer and subject");
        for (name, supervisor) in &self.access.supervisors {
            if supervisor.speaks_for(claims.iss.as_deref(), &claims.sub) {
                match supervisor.verify(token, &self.audience, &self.memos) {
                    Ok(()) => {
                        return self.open(
                            &format!("supervised/{name}/{}", claims.sub),
                            &claims.sub,
                            supervisor.ring,
                        );
                    }
                    Err(problem) => refusal = problem,
                }
            }
        }
        Err(refusal)
    }

    fn agent(&self, name: &str, agent: &Agent, ring: u8) -> Result<Identity, Problem> {
        let session = format!("agent/{}", agent.session.as_deref().unwrap_or(name));
        let Agent { approves, gives_task, .. } = *agent;
        Ok(Identity { approves, gives_task, ..self.open(&session, name, agent.ring.max(ring))? })
    }

    fn open(&self, session: &str, name: &str, ring: u8) -> Result<Identity, Problem> {
        let authorizer = self.authorizer.session(session).map_err(Problem::unavailable)?;
        Ok(Identity {
            authorizer: authorizer.as_agent(name).in_ring(ring),
            approves: false,
            gives_task: false,
        })
    }
}

/// In words of our own, so that nothing from the token reaches the journal.
fn refused_jwt(error: jsonwebtoken::errors::Error) -> Problem {
    Problem::bad_token(match error.kind() {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::InvalidAlgorithm | ErrorKind::InvalidKeyFormat => "the token has the wrong algorithm",
        ErrorKind::InvalidSignature => "the token's signature is wrong",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks `aud`, `exp` or `sub`",
        _ => "the token is malformed, or has an unknown algorithm",
    })
}

pub(super) fn random_text() -> Result<String, Problem> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Problem::unavailable)?;
    Ok(hex::encode(bytes))
}
