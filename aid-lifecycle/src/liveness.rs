//! Whether anyone is still working on an open lineage. The answer only guides recovery and messages: no guarantee
//! rests on it.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{Claim, Error, Ledger, Lineage, LineageId, Stage};

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// This ledger handle, or a clone, has given out a reservation or a claim that is still alive.
    Running,
    /// Another process took it a short while ago, and may have died since.
    Recent,
    /// Its holder gave up, or has been silent for as long as a reservation lasts.
    Lost,
}

/// The lineages that this process works on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Holds(Arc<Mutex<HashSet<LineageId>>>);

/// Keeps a lineage among the [`Holds`] until it is dropped.
#[derive(Debug)]
pub(crate) struct Hold(Holds, LineageId);

impl Holds {
    pub(crate) fn take(&self, id: LineageId) -> Hold {
        self.ids().insert(id);
        Hold(self.clone(), id)
    }

    fn ids(&self) -> MutexGuard<'_, HashSet<LineageId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.ids().remove(&self.1);
    }
}

impl Ledger {
    #[doc(hidden)]
    pub fn liveness(&self, lineage: &Lineage) -> Liveness {
        let silence = self.now_for(lineage).time_ms - lineage.changed_ms();
        if self.holds.ids().contains(&lineage.id()) {
            Liveness::Running
        } else if !lineage.abandoned && silence < lineage.terms.lifetime_ms {
            Liveness::Recent
        } else {
            Liveness::Lost
        }
    }

    /// Drops a claim, and tells other processes that nobody waits for its outcome.
    #[doc(hidden)]
    pub fn abandon(&self, claim: Claim) -> Result<(), Error> {
        self.update(claim.lineage, Stage::Settle, |books, lineage| {
            if !lineage.state.is_closed() {
                lineage.abandoned = true;
                books.save(lineage);
            }
            Ok(())
        })
    }
}
