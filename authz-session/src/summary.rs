//! A summary stands for a chain up to one entry, so that a short-lived process need not replay it all.
//!
//! It is only a cache in the vault: without it, or if it cannot be read, the chain is replayed.

use audit_chain::{Chain, Head, Storage};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    codec::{decode, encode},
    error::Error,
};

/// Give it a new number whenever what a summary holds changes.
const VAULT_NAME: &str = "summary/1";

/// How many entries may follow a summary before a new one is worth writing.
const MAX_TAIL: u64 = 32;

/// The chain's summary, if it has one. The chain then stands after the entries that it covers.
pub(crate) fn load<T: DeserializeOwned>(store: &dyn Storage, chain: &mut Chain) -> Result<Option<T>, Error> {
    let stored = store.get(chain.name(), VAULT_NAME)?;
    let Some((position, hash, summary)) =
        stored.and_then(|bytes| decode::<(u64, [u8; 32], T)>(0, &bytes).ok()?.pop())
    else {
        return Ok(None);
    };
    Ok(chain.skip_to(Head::new(position, hash.into()))?.then_some(summary))
}

/// Stores a new summary if the chain has moved far enough past the one at `summarized`.
pub(crate) fn renew<T: Serialize>(
    store: &dyn Storage,
    chain: &Chain,
    summarized: Head,
    summary: impl FnOnce() -> T,
) {
    let head = chain.head();
    if head.seq() - summarized.seq() < MAX_TAIL {
        return;
    }
    let stored = encode(&[(head.seq(), *head.hash().as_bytes(), summary())])
        .and_then(|bytes| Ok(store.put(chain.name(), VAULT_NAME, &bytes)?));
    if let Err(error) = stored {
        tracing::warn!(%error, "a summary could not be stored, so the chain will be replayed again");
    }
}
