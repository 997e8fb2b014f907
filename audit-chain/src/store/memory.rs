use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::{
        PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use crossbeam_utils::{
    CachePadded,
    sync::{ShardedLock, ShardedLockReadGuard},
};
use parking_lot::Mutex;
use zeroize::Zeroizing;

use super::pages::Pages;
use crate::{Error, Frame, Head, Premise, Store, Vault};

/// A [`Store`] and [`Vault`] that last as long as the process. Writers to separate chains never wait for each other.
#[derive(Default)]
pub struct MemoryStore {
    /// Sharded, so that finding a chain writes to no memory that another thread uses.
    chains: ShardedLock<Chains>,
    values: Mutex<HashMap<String, Values>>,
}

type Values = HashMap<String, Zeroizing<Vec<u8>>>;
type Chains = foldhash::HashMap<Box<str>, Box<CachePadded<Log>>>;

#[derive(Default)]
struct Log {
    /// The last frame's position. Most readers are up to date, and need only this.
    last: AtomicU64,
    pages: Mutex<Pages>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn chains(&self) -> ShardedLockReadGuard<'_, Chains> {
        self.chains.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn append_in(
        &self,
        chains: ShardedLockReadGuard<'_, Chains>,
        chain: &str,
        expected: Head,
        frame: &Frame,
    ) -> Result<(), Error> {
        if let Some(log) = chains.get(chain) {
            return log.append(expected, frame);
        }
        drop(chains);
        let mut chains = self.chains.write().unwrap_or_else(PoisonError::into_inner);
        chains.entry(chain.into()).or_default().append(expected, frame)
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Log {
    fn goes_past(&self, seq: u64) -> bool {
        self.last.load(Ordering::Acquire) > seq
    }

    fn append(&self, expected: Head, frame: &Frame) -> Result<(), Error> {
        let mut pages = self.pages.lock();
        if pages.head().unwrap_or(Head::EMPTY) != expected {
            return Err(Error::Conflict);
        }
        pages.push(frame);
        self.last.store(frame.head().seq(), Ordering::Release);
        Ok(())
    }
}

impl Store for MemoryStore {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        self.append_in(self.chains(), chain, expected, frame)
    }

    fn append_if(
        &self,
        premise: Premise<'_>,
        chain: &str,
        expected: Head,
        frame: &Frame,
    ) -> Result<(), Error> {
        let chains = self.chains();
        if chains.get(premise.chain).is_some_and(|log| log.goes_past(premise.seq)) {
            return Err(Error::Conflict);
        }
        self.append_in(chains, chain, expected, frame)
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        match self.chains().get(chain) {
            Some(log) if log.goes_past(after) => log.pages.lock().read(after, limit),
            _ => Ok(Vec::new()),
        }
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        let chains = self.chains();
        Ok(chains
            .iter()
            .filter_map(|(name, log)| Some((name.to_string(), log.pages.lock().head()?)))
            .collect())
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), Error> {
        let chains = self.chains();
        keep_from.iter().try_for_each(|(chain, &first)| {
            chains.get(&**chain).map_or(Ok(()), |log| log.pages.lock().prune(first))
        })
    }

    fn tidy(&self, chain: &str) {
        if let Some(log) = self.chains().get(chain) {
            log.pages.lock().tidy();
        }
    }
}

impl Vault for MemoryStore {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        let (name, value) = (name.to_owned(), value.to_vec().into());
        self.values.lock().entry(session.to_owned()).or_default().insert(name, value);
        Ok(())
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        let mut sessions = self.values.lock();
        let values = sessions.entry(session.to_owned()).or_default();
        Ok(values.entry(name.to_owned()).or_insert_with(|| value.to_vec().into()).to_vec())
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.values.lock().get(session).and_then(|values| Some(values.get(name)?.to_vec())))
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        let mut sessions = self.values.lock();
        if sessions.get_mut(session).is_some_and(|values| values.remove(name).is_some() && values.is_empty())
        {
            sessions.remove(session);
        }
        Ok(())
    }

    fn erase_session(&self, session: &str) -> Result<(), Error> {
        self.values.lock().remove(session);
        Ok(())
    }
}
