//! One process's view of its stores and its network, which fail on cue or by the throw of dice.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use agent_authz::{
    audit::{Error, Frame, Head, MemoryStore, Premise, Storage, Store, Vault},
    lifecycle,
};
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The step does not happen, and says so.
    Refused,
    /// The step happens, and reports a failure.
    AnswerLost,
    /// A request reports a failure now, and arrives later. Any other step is refused.
    Delayed,
    CrashBefore,
    CrashAfter,
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    /// Each strikes the next step of its name.
    cues: Mutex<Vec<(&'static str, Fault)>>,
    dice: Mutex<Option<Rng>>,
    /// After a crash, nothing that the process does reaches anything.
    is_dead: AtomicBool,
    /// Whether a crash ends this very process.
    really_crashes: bool,
}

impl Faults {
    pub(crate) fn that_really_crash() -> Faults {
        Faults { really_crashes: true, ..Faults::default() }
    }

    pub(crate) fn cue(&self, step: &'static str, fault: Fault) {
        self.cues.lock().unwrap().push((step, fault));
    }

    pub(crate) fn throw(&self, dice: Option<Rng>) {
        *self.dice.lock().unwrap() = dice;
    }

    pub(crate) fn crash(&self) {
        if self.really_crashes {
            std::process::exit(9);
        }
        self.is_dead.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.is_dead.load(Ordering::SeqCst)
    }

    fn next(&self, step: &str) -> Option<Fault> {
        use Fault::*;
        let mut cues = self.cues.lock().unwrap();
        if let Some(cue) = cues.iter().position(|(name, _)| *name == step) {
            return Some(cues.remove(cue).1);
        }
        let mut dice = self.dice.lock().unwrap();
        let dice = dice.as_mut()?;
        let odds = match step {
            "deliver" => 2,
            "lookup" | "fence" => 4,
            "read" => 100,
            _ => 25,
        };
        dice.choice([Refused, AnswerLost, Delayed, CrashBefore, CrashAfter]).filter(|_| dice.u8(..odds) == 0)
    }

    /// Takes a step, unless a fault strikes.
    pub(crate) fn around<T>(&self, step: &str, work: impl FnOnce() -> T) -> Result<T, Fault> {
        let fault = if self.is_dead() { Some(Fault::Refused) } else { self.next(step) };
        let Some(fault) = fault else { return Ok(work()) };
        if matches!(fault, Fault::AnswerLost | Fault::CrashAfter) {
            work();
        }
        if matches!(fault, Fault::CrashBefore | Fault::CrashAfter) {
            self.crash();
        }
        Err(fault)
    }
}

#[derive(Debug)]
pub(crate) struct FaultyLedger(pub(crate) Arc<dyn lifecycle::Store>, pub(crate) Arc<Faults>);

impl lifecycle::Store for FaultyLedger {
    fn transact(&self, work: lifecycle::Work<'_>) -> Result<(), lifecycle::Error> {
        self.1
            .around("ledger", || self.0.transact(work))
            .map_err(|fault| lifecycle::Error::store(format!("{fault:?}")))?
    }
}

type Write = Box<dyn Fn(&dyn Storage) -> Result<(), Error> + Send + Sync>;

/// A journal that remembers which of its writes have been synced.
pub(crate) struct Disk {
    store: Arc<dyn Storage>,
    /// Every write, and how many of them are safe from a power loss.
    log: Mutex<(Vec<Write>, usize)>,
}

impl Disk {
    pub(crate) fn of(store: Arc<dyn Storage>) -> Arc<Disk> {
        Arc::new(Disk { store, log: Mutex::default() })
    }

    /// A journal in memory with the writes that were synced.
    pub(crate) fn after_power_loss(&self) -> Arc<Disk> {
        let (mut writes, synced) = std::mem::take(&mut *self.log.lock().unwrap());
        writes.truncate(synced);
        let store = MemoryStore::new();
        writes.iter().for_each(|write| write(&store).unwrap());
        Arc::new(Disk { store: Arc::new(store), log: Mutex::new((writes, synced)) })
    }

    pub(crate) fn store(&self) -> &Arc<dyn Storage> {
        &self.store
    }
}

pub(crate) struct FaultyJournal(pub(crate) Arc<Disk>, pub(crate) Arc<Faults>);

impl FaultyJournal {
    fn step<T>(&self, name: &str, work: impl FnOnce(&dyn Storage) -> Result<T, Error>) -> Result<T, Error> {
        self.1.around(name, || work(&*self.0.store)).map_err(|fault| Error::store(format!("{fault:?}")))?
    }

    fn write(
        &self,
        name: &str,
        write: impl Fn(&dyn Storage) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.step(name, |store| write(store).map(|()| self.0.log.lock().unwrap().0.push(Box::new(write))))
    }
}

impl Store for FaultyJournal {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        self.append_if(Premise::new(chain, u64::MAX), chain, expected, frame)
    }

    fn append_if(
        &self,
        premise: Premise<'_>,
        chain: &str,
        expected: Head,
        frame: &Frame,
    ) -> Result<(), Error> {
        let (other, known, chain, frame) =
            (premise.chain.to_owned(), premise.seq, chain.to_owned(), frame.clone());
        self.write("append", move |store| {
            store.append_if(Premise::new(&other, known), &chain, expected, &frame)
        })
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        self.step("read", |store| store.read(chain, after, limit))
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        self.step("read", |store| store.heads())
    }

    fn prune(&self, _: &BTreeMap<String, u64>) -> Result<(), Error> {
        Err(Error::store("these tests do not prune"))
    }

    fn sync(&self) -> Result<(), Error> {
        self.step("sync", |store| {
            let (writes, synced) = &mut *self.0.log.lock().unwrap();
            *synced = writes.len();
            store.sync()
        })
    }
}

impl Vault for FaultyJournal {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        let (session, name, value) = (session.to_owned(), name.to_owned(), value.to_owned());
        self.write("put", move |store| store.put(&session, &name, &value))
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        let owned = (session.to_owned(), name.to_owned(), value.to_owned());
        self.write("key", move |store| store.get_or_put(&owned.0, &owned.1, &owned.2).map(drop))?;
        Ok(self.0.store.get(session, name)?.unwrap())
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.step("read", |store| store.get(session, name))
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        let (session, name) = (session.to_owned(), name.to_owned());
        self.write("erase", move |store| store.erase(&session, &name))
    }

    fn erase_session(&self, _: &str) -> Result<(), Error> {
        Err(Error::store("these tests do not erase sessions"))
    }
}

impl std::fmt::Debug for FaultyJournal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("FaultyJournal")
    }
}
