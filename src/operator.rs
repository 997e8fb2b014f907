//! What an operator does and sees.

use std::{sync::Arc, time::SystemTime};

use aid_lifecycle::Ledger;
use audit_chain::Store;
use authz_session::{Change, NewEntry};
use content_scan::Counters;

use crate::{Authorizer, Error};

impl Authorizer {
    /// Denies every call, for all who share the store and the namespace, until [`unpause`](Self::unpause). In this process it takes
    /// effect even if it cannot be recorded.
    pub fn pause(&self) -> Result<(), Error> {
        Ok(self.runtime.shared.set_paused(self.shared_record("pause"), true)?)
    }

    /// Ends a pause, once that is on record.
    pub fn unpause(&self) -> Result<(), Error> {
        Ok(self.runtime.shared.set_paused(self.shared_record("unpause"), false)?)
    }

    /// Whether calls are being denied by a pause.
    pub fn is_paused(&self) -> Result<bool, Error> {
        Ok(self.runtime.shared.is_paused_now()?)
    }

    /// Declares that no earlier call of this session is still running. Until then, or until it is retried, a
    /// write of unknown outcome keeps the facts that it voids from being established again.
    pub fn settle(&self) -> Result<(), Error> {
        Ok(self.session.record(NewEntry::of("settle", vec![Change::Settled]))?)
    }

    /// The ledger of quotas and at-most-once effects, in which to list and settle unknown outcomes. It holds those of
    /// every namespace.
    pub fn ledger(&self) -> &Ledger {
        &self.runtime.environment.ledger
    }

    /// What scanning has found so far, in this namespace and under the policy in force.
    pub fn scan_counters(&self) -> Counters {
        self.current().as_deref().unwrap_or(self).policy().screen.counters()
    }

    /// Records a refusal that was made before any check, such as that of a credential.
    pub fn record_refusal(&self, decided_by: &str, why: &str) -> Result<(), Error> {
        let authz = self.current()?;
        Ok(authz.session.record(NewEntry {
            agent: &authz.caller.agent,
            outcome: "deny",
            decided_by: decided_by.into(),
            reasons: vec![authz.session.screen.scrub(why).into()],
            ..NewEntry::of("refusal", Vec::new())
        })?)
    }

    /// A copy of the session's permission graph.
    pub fn graph(&self) -> Result<fava_graph::Graph, Error> {
        Ok(self.session.state()?.graph().clone())
    }
}

/// Ends each chain in a snapshot, from which its session can resume once
/// [`Notary::prune`](audit_chain::Notary::prune) has dropped what came before. Writers may go on meanwhile.
///
/// A snapshot keeps labels, facts and keyed hashes. It drops times, arguments, results, reasons and refusals.
pub fn snapshot(store: Arc<dyn Store>, now: SystemTime) -> Result<(), Error> {
    Ok(authz_session::snapshot(store, now)?)
}
