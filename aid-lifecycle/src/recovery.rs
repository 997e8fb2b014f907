//! What a boundary can do about an unknown outcome. Each way asks the provider first.

use crate::{
    Attestation, Boundary, BoxError, Capability, Delivery, Error, Lineage, LineageId, Provider, Stage,
    Status,
    boundary::check_state,
    machine::{Event, Phase, Witness, key_is_live},
    time::{millis, system_time},
};

impl Boundary {
    /// Asks the provider about an unknown outcome, and records its answer if it has one. Causes no effect.
    ///
    /// After a restart, call this for each [unsettled](crate::Ledger::unsettled) lineage.
    pub fn recover(&self, id: LineageId) -> Result<Status, Error> {
        self.recover_or(id, |_, _, _| Ok(None))
    }

    /// Recovers, and if the provider knows of nothing, sends the attempt again under the same key.
    /// This is refused once the key is too old to protect.
    pub fn redeliver(&self, id: LineageId) -> Result<Status, Error> {
        self.recover_or(id, |provider, seen, delivery| {
            check_state(provider, id, &seen.request)?;
            let resend = Event::Resend {
                attempt: seen.state.attempt,
                key_lifetime_ms: millis(provider.key_lifetime()),
            };
            self.ledger
                .update(id, Stage::Recover, |books, lineage| books.apply(lineage, resend, Stage::Recover))?;
            provider.deliver(delivery).map(Some).map_err(unanswered(id))
        })
    }

    /// Recovers, and if the provider knows of nothing, has it fence the attempt. A [fenced](Status::Fenced) lineage
    /// can be [released](crate::Ledger::release) or given a [successor](Self::succeed).
    pub fn fence(&self, id: LineageId) -> Result<Status, Error> {
        self.recover_or(id, |provider, _, delivery| {
            provider.fence(delivery).map(Some).map_err(unanswered(id))
        })
    }

    /// Moves a fenced lineage's reservation to its one successor, which has a new key.
    pub fn succeed(&self, id: LineageId) -> Result<Capability, Error> {
        let attempt = self.ledger.update(id, Stage::Recover, |books, lineage| {
            books.apply(lineage, Event::Succeed, Stage::Recover).map(|()| lineage.state.attempt)
        })?;
        Ok(Capability::sign(&self.key, id, attempt))
    }

    fn recover_or(
        &self,
        id: LineageId,
        otherwise: impl FnOnce(&dyn Provider, &Lineage, &Delivery<'_>) -> Result<Option<Attestation>, Error>,
    ) -> Result<Status, Error> {
        let (now, seen) = self
            .ledger
            .update(id, Stage::Recover, |books, lineage| Ok((books.now_for(lineage), lineage.clone())))?;
        let Phase::Claimed { since_ms, .. } = seen.state.phase else { return Ok(seen.status()) };
        let provider = self.claimed_provider(&seen, Stage::Recover)?;
        let delivery = Delivery {
            key: seen.idempotency_key(),
            request: &seen.request,
            claimed: system_time(since_ms),
            key_is_live: key_is_live(since_ms, millis(provider.key_lifetime()), now),
        };
        let answer = match provider.lookup(&delivery).map_err(unanswered(id))? {
            None => otherwise(provider, &seen, &delivery)?,
            known => known,
        };
        let Some(Attestation { key, outcome, .. }) = answer else { return Ok(Status::Unknown) };
        self.ledger.update(id, Stage::Settle, |books, lineage| {
            books.settle(lineage, &key, outcome, Witness::Provider).map(|()| lineage.status())
        })
    }
}

fn unanswered(lineage: LineageId) -> impl Fn(BoxError) -> Error {
    move |cause| Error::Provider { lineage, cause }
}
