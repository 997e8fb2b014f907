//! State that crosses sessions: labels on files, the pause switch, revocations and pins. It has a chain of its own.

mod labels;
mod view;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{
        Arc, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use audit_chain::{Chain, Premise, Record, Store};
use cap_pattern::{Capability, Extent};
use content_scan::tools::Pin;
use crossbeam_utils::sync::ShardedLock;
use fava_graph::Labelling;
use ifc_lattice::Mark;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::labels::FileLabels;
pub(crate) use self::view::View;
use crate::{
    Error,
    journal::{catch_up, encode},
    session::MAX_RACES,
};

const CHAIN: &str = "shared";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum SharedChange {
    /// The file, or all that is in the folder, now carries these marks too.
    Labelled {
        realm: String,
        path: String,
        marks: Vec<Mark>,
    },
    Paused(bool),
    /// A token's link, in hexadecimal.
    Revoked(String),
    Pinned {
        server: String,
        tool: String,
        pin: Pin,
    },
}

#[derive(Debug)]
pub(crate) struct Shared {
    store: Arc<dyn Store>,
    /// Held by whoever changes the state. Those who only look need not wait for the store.
    chain: Mutex<Chain>,
    /// The position of the last entry that the state reflects.
    applied: AtomicU64,
    /// Sharded, so that looking writes to no memory that another thread uses.
    state: ShardedLock<SharedState>,
}

#[derive(Debug, Default)]
pub(crate) struct SharedState {
    files: foldhash::HashMap<String, FileLabels>,
    pub(crate) paused: bool,
    pub(crate) revoked: HashSet<String>,
    /// For each server, each tool's approved definition.
    pub(crate) pins: HashMap<String, BTreeMap<String, Pin>>,
}

impl Shared {
    pub(crate) fn open(store: Arc<dyn Store>) -> Result<Shared, Error> {
        let chain = Mutex::new(Chain::new(store.clone(), CHAIN)?);
        Ok(Shared { store, chain, applied: AtomicU64::new(0), state: ShardedLock::default() })
    }

    /// Looks at the state, with all that other processes have added.
    pub(crate) fn current<T>(&self, look: impl FnOnce(&SharedState) -> T) -> Result<T, Error> {
        self.refresh().map(|()| self.known(look))
    }

    fn refresh(&self) -> Result<(), Error> {
        if self.premise().holds(&*self.store)? { Ok(()) } else { self.catch_up(&mut self.chain.lock()) }
    }

    /// That the store holds nothing which the state does not reflect.
    fn premise(&self) -> Premise<'static> {
        Premise::new(CHAIN, self.applied.load(Ordering::Acquire))
    }

    /// Looks at the state as it was last read.
    pub(crate) fn known<T>(&self, look: impl FnOnce(&SharedState) -> T) -> T {
        look(&self.state.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Journals, as `record`, the changes that `decide` wants of the state. With none, it writes nothing.
    pub(crate) fn change(
        &self,
        record: Record<'_>,
        decide: impl Fn(&SharedState) -> Vec<SharedChange>,
    ) -> Result<(), Error> {
        let mut chain = self.chain.lock();
        for _ in 0..MAX_RACES {
            self.catch_up(&mut chain)?;
            let changes = self.known(&decide);
            if changes.is_empty() {
                return Ok(());
            }
            match chain.append(&record.clone().changes(encode(&changes)?)) {
                Err(audit_chain::Error::Conflict) => {}
                appended => {
                    let head = appended?;
                    self.apply(changes);
                    self.applied.store(head.seq(), Ordering::Release);
                    return Ok(());
                }
            }
        }
        Err(Error::Contended)
    }

    fn catch_up(&self, chain: &mut Chain) -> Result<(), Error> {
        catch_up(chain, |_, changes| {
            self.apply(changes);
            Ok(())
        })?;
        self.applied.store(chain.head().seq(), Ordering::Release);
        Ok(())
    }

    fn apply(&self, changes: Vec<SharedChange>) {
        self.state.write().unwrap_or_else(PoisonError::into_inner).apply(changes);
    }
}

impl SharedState {
    /// Adds the labels that these reads bring in.
    pub(crate) fn add_labels<'a>(
        &self,
        realm: &str,
        reads: impl IntoIterator<Item = &'a Capability>,
        labels: &mut Vec<Labelling>,
    ) {
        if let Some(files) = self.files.get(realm) {
            reads.into_iter().for_each(|read| files.add_read_by(read, labels));
        }
    }

    /// The places that these writes touch, and that lack one of `marks`.
    pub(crate) fn unlabelled<'a>(
        &'a self,
        realm: &str,
        writes: &'a [Capability],
        marks: &'a [Mark],
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let files = self.files.get(realm);
        let paths = writes.iter().filter(|write| write.extent() != Extent::Unknown).map(Capability::target);
        paths.filter(move |path| !marks.is_empty() && !files.is_some_and(|files| files.has_all(path, marks)))
    }

    fn apply(&mut self, changes: Vec<SharedChange>) {
        for change in changes {
            match change {
                SharedChange::Labelled { realm, path, marks } => {
                    self.files.entry(realm).or_default().add(path, marks)
                }
                SharedChange::Paused(paused) => self.paused = paused,
                SharedChange::Revoked(link) => drop(self.revoked.insert(link)),
                SharedChange::Pinned { server, tool, pin } => {
                    drop(self.pins.entry(server).or_default().insert(tool, pin))
                }
            }
        }
    }
}
