//! A session is its chain: every change is journaled first, and applied only once it has landed.

mod approvals;
mod calls;
mod change;
mod registry;
mod ruling;
mod state;
mod writes;

use std::{mem::take, sync::Arc, time::SystemTime};

use audit_chain::{Chain, Record};
use authz_policy::Screen;
use content_scan::Aliaser;
use ifc_lattice::Label;
use parking_lot::Mutex;

pub(crate) use self::{
    approvals::Pending,
    change::{Called, Change, Descent, Finished, Place},
    registry::Registry,
    ruling::Marks,
    state::State,
};
use crate::{
    Error,
    journal::{Draft, catch_up, encode_into},
    runtime::Runtime,
};

/// Each lost race is another writer's progress, so only a flood reaches this.
pub(crate) const MAX_RACES: usize = 1000;
const KEPT_BUFFER_BYTES: usize = 4 << 10;

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) runtime: Arc<Runtime>,
    /// The policy's scanners, with this session's aliases.
    pub(crate) screen: Screen,
    log: Mutex<Log>,
}

#[derive(Debug)]
struct Log {
    chain: Chain,
    state: State,
    /// The time and the changes of the last entry that was written here. The buffer is used again.
    time: SystemTime,
    encoded: Vec<u8>,
}

/// Where and when an entry landed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Landed {
    pub(crate) entry: u64,
    pub(crate) time: SystemTime,
}

impl Session {
    pub(crate) fn open(runtime: Arc<Runtime>, id: &str) -> Result<Session, Error> {
        let chain = Chain::new(runtime.store.clone(), &format!("session/{id}"))?;
        let log = Mutex::new(Log {
            chain,
            state: State::new(&runtime)?,
            time: SystemTime::UNIX_EPOCH,
            encoded: Vec::new(),
        });
        let alias_key = *runtime.key.digest(format!("aliases\0{id}").as_bytes()).as_bytes();
        let aliaser = runtime
            .options
            .reverser
            .as_ref()
            .map_or_else(|| Aliaser::new(&alias_key), |all| all.aliaser(&alias_key));
        let session = Session {
            id: id.into(),
            screen: runtime.rules.screen().clone().with_aliaser(aliaser),
            runtime,
            log,
        };
        let mut log = session.log.lock();
        log.catch_up()?;
        while !session.adopt_policy(&mut log)? {}
        drop(log);
        Ok(session)
    }

    /// Looks at the current state, and changes nothing.
    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&mut State) -> Result<T, Error>) -> Result<T, Error> {
        let mut log = self.log.lock();
        log.catch_up()?;
        look(&mut log.state)
    }

    /// Journals what `decide` drafts from the state, and applies it. If another process got there first,
    /// `decide` runs again on the newer state. Then `conclude` is told where it landed.
    pub(crate) fn commit<'a, T, U>(
        &self,
        mut decide: impl FnMut(&mut State) -> Result<(Draft<'a>, T), Error>,
        conclude: impl FnOnce(T, Landed, &State) -> U,
    ) -> Result<U, Error> {
        let mut log = self.log.lock();
        for _ in 0..MAX_RACES {
            if self.adopt_policy(&mut log)? {
                let (mut draft, decided) = decide(&mut log.state)?;
                if self.append(&mut log, &mut draft)? {
                    let landed = Landed { entry: log.chain.head().seq(), time: log.time };
                    return Ok(conclude(decided, landed, &log.state));
                }
            }
        }
        Err(Error::Contended)
    }

    /// Journals an entry that does not depend on the state.
    pub(crate) fn record<'a>(&self, draft: impl Fn() -> Draft<'a>) -> Result<(), Error> {
        self.commit(|_| Ok((draft(), ())), |(), _, _| ())
    }

    /// Records which facts this policy watches, if the last writer's policy watched others.
    fn adopt_policy(&self, log: &mut Log) -> Result<bool, Error> {
        match log.state.policy_change(self.runtime.rules.watches()) {
            None => Ok(true),
            Some(change) => self.append(log, &mut Draft::of("policy", vec![change])),
        }
    }

    /// Whether the entry landed. If it did not, the state is now the winner's.
    fn append(&self, log: &mut Log, draft: &mut Draft<'_>) -> Result<bool, Error> {
        encode_into(&draft.changes, &mut log.encoded)?;
        log.time = self.runtime.now();
        let took = draft.started.and_then(|started| log.time.duration_since(started).ok());
        let label = draft.label.as_ref().map(Label::to_text).unwrap_or_default();
        let record = Record::new(log.time, draft.event)
            .agent(if draft.agent.is_empty() { &self.runtime.options.agent } else { draft.agent })
            .permission_set(self.runtime.rules.name())
            .session(&self.id)
            .tool(draft.tool)
            .outcome(draft.outcome)
            .duration(took.unwrap_or_default())
            .label(&*label)
            .decided_by(&*draft.decided_by)
            .arguments(draft.arguments.take())
            .result(draft.result.take())
            .changes(log.encoded.as_slice())
            .reasons(take(&mut draft.reasons));
        let appended = match draft.premise {
            Some(premise) => log.chain.append_if(premise, &record),
            None => log.chain.append(&record),
        };
        drop(record);
        if log.encoded.len() > KEPT_BUFFER_BYTES {
            log.encoded = Vec::new();
        }
        match appended {
            Err(audit_chain::Error::Conflict) => log.catch_up().map(|()| false),
            head => log.state.apply(head?.seq(), take(&mut draft.changes)).map(|()| true),
        }
    }

    /// Does the store's upkeep, which would otherwise delay a check.
    pub(crate) fn tidy(&self) {
        self.log.lock().chain.tidy();
    }

    pub(crate) fn keep(&self, name: &str, value: &[u8]) -> Result<(), Error> {
        Ok(self.runtime.store.put(self.log_name().as_str(), name, value)?)
    }

    /// A raw value that was kept. `what` names it if it is gone.
    pub(crate) fn fetch(&self, name: &str, what: &'static str) -> Result<Vec<u8>, Error> {
        self.runtime.store.get(&self.log_name(), name)?.ok_or(Error::Erased(what))
    }

    /// Erases a raw value that nothing refers to any more. If that fails, it only takes up room.
    pub(crate) fn discard(&self, name: &str) {
        if let Err(error) = self.runtime.store.erase(&self.log_name(), name) {
            tracing::warn!(%error, "a raw value could not be erased");
        }
    }

    fn log_name(&self) -> String {
        format!("session/{}", self.id)
    }
}

impl Log {
    fn catch_up(&mut self) -> Result<(), Error> {
        let Log { chain, state, .. } = self;
        catch_up(chain, |entry, changes| state.apply(entry, changes))
    }
}
