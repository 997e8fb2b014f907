//! Capability tokens. A `Verified` comes only with a check of its holder, so no handle can be made without one.

use std::{path::PathBuf, time::SystemTime};

use agent_authz::token::{self, Call, Did, Grant, SigningKey};
use pyo3::prelude::*;

use crate::{
    authorizer::Authorizer,
    error::{AuthzError, raise},
    parse,
};

fn refused(error: token::Error) -> PyErr {
    AuthzError::new_err(error.to_string())
}

#[pymethods]
impl Authorizer {
    /// A handle on the same session that can do only what both the policy and the token allow, while the token is live.
    fn with_token(&self, py: Python<'_>, verified: &Verified) -> PyResult<Authorizer> {
        Ok(self.sibling(py.detach(|| self.0.with_token(&verified.0)).map_err(raise)?))
    }

    /// Withdraws the token with this id, and all that were delegated from it, for all who share the store.
    fn revoke(&self, py: Python<'_>, token_id: &str) -> PyResult<()> {
        let link = parse::text(token_id)?;
        py.detach(|| self.0.revoke(link)).map_err(raise)
    }
}

/// An Ed25519 key. Its secret half leaves it only by `save`.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Key(SigningKey);

#[pymethods]
impl Key {
    /// A new key, from the system's randomness.
    #[staticmethod]
    fn generate() -> PyResult<Key> {
        SigningKey::generate().map(Key).map_err(refused)
    }

    /// Reads a key file.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Key> {
        py.detach(|| SigningKey::load(path)).map(Key).map_err(refused)
    }

    /// Writes a new key file, which on Unix only its owner can read. It never replaces a file.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(refused)
    }

    /// The public half, as a `did:key`.
    #[getter]
    fn public_key(&self) -> String {
        self.0.did().to_string()
    }
}

/// What one key may do. `str` gives it as it is sent.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Token(token::Token);

#[pymethods]
impl Token {
    /// A root token for the public key `to`. `lifetime` is in seconds, and by default an hour.
    #[staticmethod]
    #[pyo3(signature = (
        issuer, *, to, may_do=None, may_delegate=None, depth=None, ring=None, lifetime=None, audience=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn mint(
        py: Python<'_>,
        issuer: &Key,
        to: &str,
        may_do: Option<Vec<String>>,
        may_delegate: Option<Vec<String>>,
        depth: Option<u8>,
        ring: Option<u8>,
        lifetime: Option<f64>,
        audience: Option<String>,
    ) -> PyResult<Token> {
        let mut grant = grant(to, may_do, may_delegate, depth, ring, lifetime)?;
        if let Some(audience) = audience {
            grant = grant.audience(audience);
        }
        py.detach(|| token::Token::mint(&issuer.0, &grant, SystemTime::now())).map(Token).map_err(refused)
    }

    /// Reads a token as it is sent. That verifies nothing.
    #[staticmethod]
    fn parse(text: &str) -> PyResult<Token> {
        text.parse().map(Token).map_err(refused)
    }

    /// A narrower token for the public key `to`, within this one's `may_delegate`.
    #[pyo3(signature = (holder, *, to, may_do=None, may_delegate=None, depth=None, ring=None, lifetime=None))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn delegate(
        &self,
        py: Python<'_>,
        holder: &Key,
        to: &str,
        may_do: Option<Vec<String>>,
        may_delegate: Option<Vec<String>>,
        depth: Option<u8>,
        ring: Option<u8>,
        lifetime: Option<f64>,
    ) -> PyResult<Token> {
        let grant = grant(to, may_do, may_delegate, depth, ring, lifetime)?;
        py.detach(|| self.0.delegate(&holder.0, &grant, SystemTime::now())).map(Token).map_err(refused)
    }

    /// A proof, good for one use within a minute, that the holder makes this call. `args` are the bytes that are sent.
    fn prove(&self, holder: &Key, tool: &str, args: &[u8]) -> PyResult<String> {
        self.0.prove(&holder.0, Call::new(tool, args), SystemTime::now()).map_err(refused)
    }

    /// What to pass to `revoke`.
    #[getter]
    fn id(&self) -> String {
        self.0.leaf().id().to_string()
    }

    /// When it is no longer valid.
    #[getter]
    fn expires_at(&self) -> SystemTime {
        self.0.leaf().expires()
    }

    fn __str__(&self) -> &str {
        self.0.as_str()
    }
}

fn grant(
    to: &str,
    may_do: Option<Vec<String>>,
    may_delegate: Option<Vec<String>>,
    depth: Option<u8>,
    ring: Option<u8>,
    lifetime: Option<f64>,
) -> PyResult<Grant> {
    let mut grant = Grant::to(parse::text(to)?)
        .may_do(parse::patterns(&may_do.unwrap_or_default())?)
        .may_delegate(parse::patterns(&may_delegate.unwrap_or_default())?);
    if let Some(depth) = depth {
        grant = grant.depth(depth);
    }
    if let Some(ring) = ring {
        grant = grant.ring(ring);
    }
    if let Some(seconds) = lifetime {
        grant = grant.lifetime(parse::duration("a lifetime", seconds)?);
    }
    Ok(grant)
}

/// Checks tokens against the public keys of trusted roots. It remembers the proofs that were used, so keep it.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Verifier(token::Verifier);

#[pymethods]
impl Verifier {
    #[new]
    #[pyo3(signature = (roots, *, audience=None))]
    fn new(roots: Vec<String>, audience: Option<String>) -> PyResult<Verifier> {
        let roots = roots.iter().map(|root| parse::text(root)).collect::<PyResult<Vec<Did>>>()?;
        let mut builder = token::Verifier::builder(roots);
        if let Some(audience) = audience {
            builder = builder.audience(audience);
        }
        builder.build().map(Verifier).map_err(refused)
    }

    /// Verifies a token, and that `holder` is the key that it was given to.
    fn verify(&self, py: Python<'_>, token: &Token, holder: &Key) -> PyResult<Verified> {
        py.detach(|| {
            let verified = self.0.verify(token.0.as_str(), SystemTime::now()).map_err(refused)?;
            verified.check_holder(&holder.0).map_err(refused)?;
            Ok(Verified(verified))
        })
    }

    /// Verifies a token, and that its holder in another process makes this call. Use the result for that call alone.
    fn verify_proof(
        &self,
        py: Python<'_>,
        token: &Token,
        proof: &str,
        tool: &str,
        args: &[u8],
    ) -> PyResult<Verified> {
        py.detach(|| {
            let now = SystemTime::now();
            let verified = self.0.verify(token.0.as_str(), now).map_err(refused)?;
            verified.check_proof(proof, Call::new(tool, args), now).map_err(refused)?;
            Ok(Verified(verified))
        })
    }
}

/// A valid token whose holder has been checked. Pass it to `Authorizer.with_token`.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Verified(token::Verified);

#[pymethods]
impl Verified {
    /// The holder's public key.
    #[getter]
    fn holder(&self) -> String {
        self.0.token().leaf().subject().to_string()
    }
}
