//! The access file: who may use the gateway, and within which limits.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
};

use agent_authz::Authorizer;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::Url;

use super::Listener;
use crate::Error;

const VERSION: u32 = 1;

/// Who may use an [`HttpGateway`](super::HttpGateway). By default, nobody.
#[derive(Debug, Default)]
#[must_use]
pub struct Access {
    file: File,
    path: Option<PathBuf>,
    anonymous: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct File {
    version: u32,
    url: Option<String>,
    pub(super) origins: Vec<String>,
    pub(super) limits: Limits,
    pub(super) agents: BTreeMap<String, Agent>,
    pub(super) operators: BTreeMap<String, Operator>,
    pub(super) oauth: Option<OAuth>,
    pub(super) capability_roots: Vec<String>,
    pub(super) supervisors: BTreeMap<String, Supervisor>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Limits {
    pub(super) body_bytes: NonZeroUsize,
    pub(super) requests_per_second: NonZeroU32,
    pub(super) sessions: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        const {
            Limits {
                body_bytes: NonZeroUsize::new(4 << 20).unwrap(),
                requests_per_second: NonZeroU32::new(100).unwrap(),
                sessions: 256,
            }
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Agent {
    pub(super) token_sha256: Option<Hashed>,
    pub(super) client_secret_sha256: Option<Hashed>,
    pub(super) scopes: BTreeSet<String>,
    pub(super) ring: u8,
    pub(super) approves: bool,
    pub(super) gives_task: bool,
    pub(super) session: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Operator {
    pub(super) token_sha256: Hashed,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OAuth {
    pub(super) key: PathBuf,
    /// Each scope's ring.
    pub(super) scopes: BTreeMap<String, u8>,
    pub(super) lifetime_seconds: Option<NonZeroU32>,
    #[serde(default)]
    pub(super) registration: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Supervisor {
    pub(super) keys: PathBuf,
    pub(super) issuer: Option<String>,
    pub(super) subjects: Vec<String>,
    #[serde(default)]
    pub(super) ring: u8,
    #[serde(default)]
    pub(super) single_use: bool,
}

/// The SHA-256 of a secret. Secrets are random and long, so they need no salt and no slow hash.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Hashed([u8; 32]);

impl Hashed {
    pub(super) fn of(secret: &str) -> Hashed {
        Hashed(Sha256::digest(secret).into())
    }
}

impl TryFrom<String> for Hashed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Hashed, &'static str> {
        hex::FromHex::from_hex(text)
            .map(Hashed)
            .map_err(|_| "expected the secret's SHA-256, as 64 hexadecimal digits")
    }
}

impl From<Hashed> for String {
    fn from(hashed: Hashed) -> String {
        hex::encode(hashed.0)
    }
}

impl PartialEq for Hashed {
    fn eq(&self, other: &Hashed) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Access {
    /// Reads an access file. The paths in it are relative to it.
    pub fn load(path: impl AsRef<Path>) -> Result<Access, Error> {
        let path = path.as_ref();
        let mut file: File = crate::file::read(path, |text| toml::from_str(text))?;
        file.check().map_err(|fault| Error::file(path, fault))?;
        let keys = file.oauth.iter_mut().map(|oauth| &mut oauth.key);
        for key in keys.chain(file.supervisors.values_mut().map(|supervisor| &mut supervisor.keys)) {
            *key = path.with_file_name("").join(&key);
        }
        Ok(Access { file, path: Some(path.into()), anonymous: false })
    }

    /// Lets in requests that carry no credential. They all share one session, and so its labels.
    pub fn dangerously_allow_anonymous(self) -> Access {
        Access { anonymous: true, ..self }
    }

    /// The files that decide who gets in. Keep agents from changing them.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let keys = self.file.supervisors.values().map(|supervisor| supervisor.keys.as_path());
        keys.chain(self.path.as_deref()).chain(self.signing_key())
    }

    /// The file of the key that signs access tokens. Keep agents from reading it.
    pub fn signing_key(&self) -> Option<&Path> {
        self.file.oauth.as_ref().map(|oauth| oauth.key.as_path())
    }

    pub(super) fn into_parts(self) -> (File, bool) {
        (self.file, self.anonymous)
    }

    /// The gateway's origin, as its clients see it.
    pub(super) fn url_on(&self, listener: &Listener) -> Result<Url, Error> {
        let local = listener.local_url();
        if self.anonymous && local.is_none() {
            return Err(Error::Access(
                "anonymous access is for loopback addresses and Unix sockets only".into(),
            ));
        }
        let unnamed =
            || Error::Access("an address other than loopback needs `url` in the access file".into());
        let text = self.file.url.clone().or(local).ok_or_else(unnamed)?;
        let is_an_origin =
            |url: &Url| url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization());
        let malformed =
            || Error::Access(format!("`url` must be a scheme, a host and a port, and is {text:?}"));
        Url::parse(&text).ok().filter(is_an_origin).ok_or_else(malformed)
    }
}

impl File {
    /// A ring that the policy lacks would narrow nothing, although the file says that it does.
    pub(super) fn check_rings(&self, authorizer: &Authorizer) -> Result<(), Error> {
        let scopes =
            self.oauth.iter().flat_map(|oauth| &oauth.scopes).map(|(name, ring)| ("scope", name, *ring));
        let agents = self.agents.iter().map(|(name, agent)| ("agent", name, agent.ring));
        let supervisors =
            self.supervisors.iter().map(|(name, supervisor)| ("supervisor", name, supervisor.ring));
        match scopes.chain(agents).chain(supervisors).find(|(.., ring)| !authorizer.defines_ring(*ring)) {
            Some((kind, name, ring)) => Err(Error::Access(format!(
                "the {kind} {name:?} is in ring {ring}, which the policy does not define"
            ))),
            None => Ok(()),
        }
    }

    fn check(&self) -> Result<(), String> {
        if self.version != VERSION {
            return Err(format!("it must say `version = {VERSION}`"));
        }
        for (name, agent) in &self.agents {
            let is_known =
                |scope: &&String| self.oauth.as_ref().is_some_and(|oauth| oauth.scopes.contains_key(*scope));
            if let Some(scope) = agent.scopes.iter().find(|scope| !is_known(scope)) {
                return Err(format!(
                    "agent {name:?} has the scope {scope:?}, which is not in `oauth.scopes`"
                ));
            } else if agent.client_secret_sha256.is_some() && agent.scopes.is_empty() {
                return Err(format!("agent {name:?} has a client secret, and so needs `scopes`"));
            }
        }
        let operators = self.operators.values().map(|operator| operator.token_sha256);
        let tokens: Vec<_> =
            self.agents.values().filter_map(|agent| agent.token_sha256).chain(operators).collect();
        if tokens.iter().map(|token| token.0).collect::<BTreeSet<_>>().len() < tokens.len() {
            return Err("two holders have the same token".into());
        }
        let secrets = self.agents.values().filter_map(|agent| agent.client_secret_sha256);
        match secrets.chain(tokens).any(|hash| hash == Hashed::of("")) {
            true => Err("one hash is that of an empty secret".into()),
            false => Ok(()),
        }
    }
}
