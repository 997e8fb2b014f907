//! A snapshot holds every change of its chain so far, so the entries before it can be pruned.

use std::{sync::Arc, time::SystemTime};

use audit_chain::{Chain, Store};

use crate::{
    codec::{MAX_RACES, SnapshotItem, encode, unpack},
    error::Error,
};

/// Ends each chain in a snapshot.
pub fn snapshot(store: Arc<dyn Store>, now: SystemTime) -> Result<(), Error> {
    Chain::names(&*store)?.iter().try_for_each(|name| snapshot_chain(Chain::new(store.clone(), name)?, now))
}

fn snapshot_chain(mut chain: Chain, now: SystemTime) -> Result<(), Error> {
    let mut kept = Vec::<SnapshotItem>::new();
    let mut is_current = false;
    for _ in 0..MAX_RACES {
        let mut known = chain.head().seq();
        chain.catch_up(|entry| {
            is_current = entry.is_snapshot();
            unpack(entry, &mut known, |position, changes| {
                kept.extend((!changes.is_empty()).then(|| (position, changes.to_vec().into())));
                Ok(())
            })
        })?;
        if is_current {
            return Ok(());
        }
        match chain.snapshot(now, &encode(&kept)?) {
            Err(audit_chain::Error::Conflict) => {}
            taken => return Ok(taken.map(drop)?),
        }
    }
    Err(Error::Contended)
}
