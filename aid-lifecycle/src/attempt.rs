//! The steps of one claimed attempt that talk to its provider. None of them records an outcome.

use crate::{
    Attestation, BoxError, Claim, Delivery, Error, Ledger, Lineage, LineageId, Provider, Reason, Request,
    Stage,
    machine::{Event, Phase, key_is_live},
    time::{millis, system_time},
};

/// A claimed attempt, with the provider and the request that it is for.
#[doc(hidden)]
pub struct Attempt<'a> {
    ledger: &'a Ledger,
    provider: &'a dyn Provider,
    lineage: LineageId,
    number: u8,
    delivery: Delivery<'a>,
}

impl<'a> Attempt<'a> {
    /// For the claimant, who has just revalidated.
    pub fn of(ledger: &'a Ledger, claim: &Claim, provider: &'a dyn Provider, request: &'a Request) -> Self {
        let key = claim.idempotency_key().to_owned();
        let delivery = Delivery { key, request, claimed: claim.since, key_is_live: true };
        Self { ledger, provider, lineage: claim.lineage, number: claim.attempt, delivery }
    }

    /// For recovery. The outcome of `seen` must be unknown.
    pub fn resume(
        ledger: &'a Ledger,
        seen: &Lineage,
        provider: &'a dyn Provider,
        request: &'a Request,
    ) -> Result<Self, Error> {
        let Phase::Claimed { since_ms, .. } = seen.state.phase else {
            return Err(Stage::Recover.refuses(Reason::OutOfOrder));
        };
        Stage::Recover
            .requires(seen.account.as_deref() == Some(provider.account()), Reason::AccountChanged)?;
        let delivery = Delivery {
            key: seen.idempotency_key(),
            request,
            claimed: system_time(since_ms),
            key_is_live: key_is_live(since_ms, millis(provider.key_lifetime()), ledger.now_for(seen)),
        };
        Ok(Self { ledger, provider, lineage: seen.id(), number: seen.state.attempt, delivery })
    }

    /// The answer, if it is about this attempt: for a caller who acts on it before the ledger has seen it.
    pub fn own(&self, answer: Attestation) -> Result<Attestation, Error> {
        Stage::Settle.requires(answer.key == self.delivery.key, Reason::ForeignOutcome).map(|()| answer)
    }

    pub fn deliver(&self) -> Result<Attestation, Error> {
        self.provider.deliver(&self.delivery).map_err(self.unanswered())
    }

    pub fn lookup(&self) -> Result<Option<Attestation>, Error> {
        self.provider.lookup(&self.delivery).map_err(self.unanswered())
    }

    /// Sends it again, once the ledger has agreed that its key still protects.
    pub fn redeliver(&self) -> Result<Attestation, Error> {
        self.delivery.request.check_state(self.provider, self.lineage)?;
        let key_lifetime_ms = millis(self.provider.key_lifetime());
        let resend = Event::Resend { attempt: self.number, key_lifetime_ms };
        self.ledger.update(self.lineage, Stage::Recover, |books, lineage| {
            books.apply(lineage, resend, Stage::Recover)
        })?;
        self.deliver()
    }

    pub fn fence(&self) -> Result<Attestation, Error> {
        self.provider.fence(&self.delivery).map_err(self.unanswered())
    }

    fn unanswered(&self) -> impl Fn(BoxError) -> Error {
        |cause| Error::Provider { lineage: self.lineage, cause }
    }
}

impl Request {
    /// The provider's half of D2.
    #[doc(hidden)]
    pub fn check_state(&self, provider: &dyn Provider, lineage: LineageId) -> Result<(), Error> {
        let Some(expected) = self.expected_state() else { return Ok(()) };
        let state = provider.state(self).map_err(|cause| Error::Provider { lineage, cause })?;
        Stage::Commit.requires(state == expected, Reason::StateChanged)
    }
}

impl std::fmt::Debug for Attempt<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attempt").field("key", &self.delivery.key).finish_non_exhaustive()
    }
}
