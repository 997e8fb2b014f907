use std::fmt;

use crate::{LineageId, VERSION};

/// The failure of a store or a provider.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a step did not happen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The protocol forbids it.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The provider gave no terminal answer. If the request was sent, its reservation stays.
    #[error("the provider gave no terminal answer for {lineage}: {cause}")]
    #[non_exhaustive]
    Provider {
        /// The lineage to recover.
        lineage: LineageId,
        /// What went wrong.
        cause: BoxError,
    },
    /// The provider turned the request down, for good. That is on record, and nothing happened.
    #[error("the provider declined {lineage}: {why}")]
    #[non_exhaustive]
    Declined {
        /// The lineage, whose attempt had no effect.
        lineage: LineageId,
        /// The provider's reason.
        why: String,
    },
    /// The store failed. The step may still have been recorded.
    #[error("the ledger's store failed: {0}")]
    Store(BoxError),
    /// Something given or stored does not decode.
    #[error("cannot read {what}: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// What was being read.
        what: String,
        /// What is wrong with it.
        cause: String,
    },
    /// Another release wrote the ledger or bundle.
    #[error("found ledger format version {found}, and this release reads version {VERSION}")]
    #[non_exhaustive]
    Version {
        /// The version that it claims.
        found: u32,
    },
    /// The system has no randomness for a new lineage or key.
    #[error("the system's random number generator failed")]
    Randomness,
}

impl Error {
    /// Wraps the failure of a store.
    pub fn store(cause: impl Into<BoxError>) -> Self {
        Self::Store(cause.into())
    }

    /// The refusal, if this is one.
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }

    pub(crate) fn malformed(what: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self::Malformed { what: what.into(), cause: cause.to_string() }
    }
}

/// Where the protocol said no, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    stage: Stage,
    reason: Reason,
}

impl Refusal {
    /// Where.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Why.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }
}

/// A checkpoint of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// H1: binding the evaluated request.
    Bind,
    /// H2: reserving, and issuing the capability.
    Reserve,
    /// H3: claiming it.
    Claim,
    /// D2: revalidating before the effect.
    Commit,
    /// Recording an outcome.
    Settle,
    /// Looking up, redelivering, fencing, releasing or succeeding.
    Recover,
    /// Checking a bundle.
    Evidence,
}

impl Stage {
    pub(crate) fn refuses(self, reason: Reason) -> Error {
        Refusal { stage: self, reason }.into()
    }

    pub(crate) fn requires(self, condition: bool, otherwise: Reason) -> Result<(), Error> {
        if condition { Ok(()) } else { Err(self.refuses(otherwise)) }
    }
}

/// Why the protocol said no.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message is the documentation")]
pub enum Reason {
    #[error("the authority does not cover this request: {0}")]
    OutsideAuthority(String),
    #[error("the request has no argument `{0}`, which identifies its effect")]
    Unidentified(String),
    #[error("the request was evaluated under a policy that is no longer in force")]
    PolicyChanged,
    #[error("the boundary has entered a new epoch since the request was evaluated")]
    EpochChanged,
    #[error("the approval has expired")]
    Expired,
    #[error("the approver has not confirmed this exact request")]
    Unconfirmed,
    #[error("quota `{quota}` has {left} of {limit} left, and this needs {needed}")]
    #[non_exhaustive]
    QuotaExhausted { quota: String, limit: u64, left: u64, needed: u64 },
    #[error("the same effect is already reserved, as {0}")]
    AlreadyReserved(LineageId),
    #[error("the same effect was already sent, as {0}, and its outcome is unknown until it is settled")]
    OutcomeUnknown(LineageId),
    #[error("the ledger has no lineage {0}")]
    NoSuchLineage(LineageId),
    #[error("the actor, session or holder key is not the approved one")]
    ActorChanged,
    #[error("the request is not the approved one")]
    RequestChanged,
    #[error("the signature is not valid")]
    BadSignature,
    #[error("the holder proof is not valid")]
    BadProof,
    #[error("the capability has been used or withdrawn")]
    Spent,
    #[error("the boundary holds no credential for provider `{0}`")]
    NoSuchProvider(String),
    #[error("the provider's account is not the one bound at the claim")]
    AccountChanged,
    #[error("the provider's state is not the approved one")]
    StateChanged,
    #[error("the idempotency key is too old to prevent a duplicate")]
    KeyExpired,
    #[error("the outcome is not about this attempt")]
    ForeignOutcome,
    #[error("the outcome contradicts the one on record")]
    Contradiction,
    #[error("the effect may have happened: that needs a terminal result or a delivery fence")]
    NotFenced,
    #[error("the lineage has had its one successor")]
    SuccessorUsed,
    #[error("the lineage is not in a state for this step")]
    OutOfOrder,
    #[error("the bundle does not agree with the ledger's record")]
    EvidenceMismatch,
}
