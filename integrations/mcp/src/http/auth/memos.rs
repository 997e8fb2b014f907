//! What all gateways on a store must remember about a credential until it expires.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use agent_authz::{
    audit::{self, Vault},
    token::{BoxError, ReplayGuard},
};
use parking_lot::Mutex;

/// Memos are filed by the period in which they expire, and are erased a period at a time.
const PERIOD_SECONDS: u64 = 600;

#[derive(Debug)]
pub(in crate::http) struct Memos {
    pub(in crate::http) vault: Arc<dyn Vault>,
    /// Those that this process has written to.
    periods: Mutex<BTreeSet<u64>>,
}

fn drawer(period: u64) -> String {
    format!("gateway/1/until/{period}")
}

impl Memos {
    pub(super) fn new(vault: Arc<dyn Vault>) -> Memos {
        Memos { vault, periods: Mutex::default() }
    }

    /// Notes `name`, and tells whether it is new, in one atomic step. `until` is always the same for one name.
    pub(super) fn note(&self, name: &str, until: u64) -> Result<bool, BoxError> {
        // A period's grace covers gateways whose clocks are behind.
        let past = (jsonwebtoken::get_current_timestamp() / PERIOD_SECONDS).saturating_sub(1);
        let over: Vec<_> = self.periods.lock().extract_if(..past, |_| true).collect();
        over.into_iter().try_for_each(|period| self.vault.erase_session(&drawer(period)))?;

        let (period, mut ours) = (until / PERIOD_SECONDS, [0; 16]);
        getrandom::fill(&mut ours).map_err(std::io::Error::other)?;
        self.periods.lock().insert(period);
        Ok(self.vault.get_or_put(&drawer(period), name, &ours)? == ours)
    }

    pub(super) fn has(&self, name: &str, until: u64) -> Result<bool, audit::Error> {
        Ok(self.vault.get(&drawer(until / PERIOD_SECONDS), name)?.is_some())
    }
}

impl ReplayGuard for Memos {
    fn admit(&self, proof: [u8; 32], until: SystemTime, _: SystemTime) -> Result<bool, BoxError> {
        self.note(&format!("proof/{}", hex::encode(proof)), until.duration_since(UNIX_EPOCH)?.as_secs())
    }
}
