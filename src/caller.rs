//! Who is calling through a handle. It can only narrow, and is the handle's alone: it is not journaled as state.

use std::sync::Arc;

use authz_policy::{Reason, ReasonKind, Verdict};
use cap_pattern::Pattern;
use captoken::{BoxError, LinkId, Revocations, Verified};

use crate::{
    Authorizer, Error,
    runtime::Runtime,
    shared::{Shared, SharedChange, SharedState},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Caller {
    pub(crate) agent: String,
    pub(crate) ring: u8,
    /// Callers in different realms share no file labels, budgets or blackboard.
    pub(crate) realm: String,
    tokens: Vec<Verified>,
    /// One for each link of each token. A call must lie within all of them.
    pub(crate) ceilings: Vec<Vec<Pattern>>,
}

impl Caller {
    /// Why nothing at all may run: the pause switch, or a token that has lapsed. It reads no store.
    pub(crate) fn stopped(&self, runtime: &Runtime) -> Option<Box<Reason>> {
        let is_revoked = |shared: &SharedState| {
            self.tokens
                .iter()
                .flat_map(|token| token.token().links())
                .any(|link| shared.revoked.contains(&link.id().to_string()))
        };
        let (paused, revoked) = runtime.shared.known(|shared| (shared.paused, is_revoked(shared)));
        let lapsed = self.tokens.iter().find_map(|token| token.check_live(runtime.now()).err());
        let reason = |kind, subject, objection: &str| {
            Some(Box::new(Reason::new(Verdict::Deny, kind, subject, objection.to_owned())))
        };
        match lapsed {
            _ if paused || runtime.is_halted() => {
                reason(ReasonKind::Paused, "the authorizer", "an operator has paused it")
            }
            _ if revoked => reason(ReasonKind::Authority, "the token", "it is revoked"),
            Some(error) => reason(ReasonKind::Authority, "the token", &error.to_string()),
            None => None,
        }
    }
}

impl Authorizer {
    pub(crate) fn narrowed(&self, narrow: impl FnOnce(&mut Caller)) -> Authorizer {
        let mut narrowed = self.clone();
        narrow(Arc::make_mut(&mut narrowed.caller));
        narrowed
    }

    /// A handle on the same session whose calls are journaled under this agent's name.
    #[must_use]
    pub fn as_agent(&self, name: impl Into<String>) -> Authorizer {
        self.narrowed(|caller| caller.agent = name.into())
    }

    /// A handle on the same session that is also bound by the policy's rings up to `level`.
    #[must_use]
    pub fn in_ring(&self, level: u8) -> Authorizer {
        self.narrowed(|caller| caller.ring = caller.ring.max(level))
    }

    /// Whether the policy has a ring of this level. Ring 0 is the policy itself. In a ring that it lacks, a handle
    /// is bound by the lower ones alone, so check a level that comes from a file of settings.
    pub fn defines_ring(&self, level: u8) -> bool {
        self.runtime().rules.defines_ring(level)
    }

    /// A handle on the same session that can do only what both the policy and the token allow, in the token's
    /// ring, and only while the token is live. Sessions that it opens or delegates to are bound likewise.
    ///
    /// First make sure that the caller holds the token, with [`Verified::check_proof`] or [`Verified::check_holder`].
    pub fn with_token(&self, verified: &Verified) -> Result<Authorizer, Error> {
        let (token, rules) = (verified.token(), &self.runtime().rules);
        let ceilings: Vec<_> = token
            .bounds()
            .map(|bound| bound.iter().map(|pattern| rules.anchor(pattern)).collect())
            .collect::<Result<_, _>>()?;
        Ok(self.in_ring(token.leaf().ring()).narrowed(|caller| {
            caller.ceilings.extend(ceilings);
            caller.tokens.push(verified.clone());
        }))
    }

    /// Withdraws a link, and with it every token that holds it, for all who share the store.
    pub fn revoke(&self, link: LinkId) -> Result<(), Error> {
        let record = self.record("revoke").reason(link.to_string());
        self.runtime().shared.change(record, |_| vec![SharedChange::Revoked(link.to_string())])
    }

    /// The store's revocations, for a [`captoken::Verifier`]. Checks consult them in any case.
    pub fn revocations(&self) -> Arc<dyn Revocations> {
        self.runtime().shared.clone()
    }
}

impl Revocations for Shared {
    fn find_revoked(&self, links: &[LinkId]) -> Result<Option<LinkId>, BoxError> {
        Ok(self.current(|shared| {
            links.iter().find(|link| shared.revoked.contains(&link.to_string())).copied()
        })?)
    }
}
