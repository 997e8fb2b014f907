use std::{mem, sync::Arc, time::SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Digest, Entry, Error, Fault, Frame, Premise, Record, Store};

/// The chain in which a store keeps its checkpoints.
pub(crate) const CHECKPOINTS: &str = "#checkpoints";
const MAX_NAME_BYTES: usize = 512;
/// How many frames are read from a store at a time.
const PAGE: usize = 256;
/// A handle keeps its encoding buffer only up to this size.
const KEPT_BUFFER_BYTES: usize = 16 << 10;

/// The end of a chain: how many entries it has ever had, and the hash of the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    seq: u64,
    hash: Digest,
}

impl Head {
    /// The head of a chain with no entries.
    pub const EMPTY: Self = Self { seq: 0, hash: Digest::ZERO };

    /// The head after entry `seq`.
    pub fn new(seq: u64, hash: Digest) -> Self {
        Self { seq, hash }
    }

    /// The position of the last entry, counted from 1.
    pub fn seq(self) -> u64 {
        self.seq
    }

    /// The hash of the last entry.
    pub fn hash(self) -> Digest {
        self.hash
    }
}

/// One reader's and writer's place in a named chain.
#[derive(Clone, Debug)]
pub struct Chain {
    store: Arc<dyn Store>,
    name: Box<str>,
    head: Head,
    buffer: Vec<u8>,
}

impl Chain {
    /// A handle placed before the first entry. It reads nothing until [`catch_up`](Self::catch_up).
    pub fn new(store: Arc<dyn Store>, name: &str) -> Result<Self, Error> {
        if name.is_empty()
            || name == CHECKPOINTS
            || name.len() > MAX_NAME_BYTES
            || name.contains(char::is_control)
        {
            return Err(Error::BadName);
        }
        Ok(Self::at(store, name, Head::EMPTY))
    }

    pub(crate) fn at(store: Arc<dyn Store>, name: &str, head: Head) -> Self {
        Self { store, name: name.into(), head, buffer: Vec::new() }
    }

    /// The names of a store's chains, in order.
    pub fn names(store: &dyn Store) -> Result<Vec<String>, Error> {
        Ok(store.heads()?.into_keys().filter(|name| name != CHECKPOINTS).collect())
    }

    /// The chain's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The last entry that this handle wrote or read.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Moves on to a head that the caller has verified before, without reading what comes before it. Returns `false`
    /// and stays where it is if that entry has been pruned. It is an error if the chain no longer leads there.
    pub fn skip_to(&mut self, head: Head) -> Result<bool, Error> {
        let found = self.store.read(&self.name, head.seq.saturating_sub(1), 1)?.first().map(Frame::head);
        match found {
            Some(found) if found == head => self.head = head,
            Some(found) if found.seq > head.seq => return Ok(false),
            _ => return Err(Fault::Missing.at(&self.name, head.seq).into()),
        }
        Ok(true)
    }

    /// Appends a record, unless another writer has: that is [`Error::Conflict`].
    /// The handle advances only on success.
    pub fn append(&mut self, record: &Record<'_>) -> Result<Head, Error> {
        self.write(None, record, false)
    }

    /// Like [`append`](Self::append), but it is also a conflict if another chain has moved past `premise`.
    pub fn append_if(&mut self, premise: Premise<'_>, record: &Record<'_>) -> Result<Head, Error> {
        self.write(Some(premise), record, false)
    }

    /// Appends the writer's whole state, which makes the entries before it fit for pruning.
    pub fn snapshot(&mut self, time: SystemTime, state: &[u8]) -> Result<Head, Error> {
        self.write(None, &Record::new(time, "snapshot").changes(state), true)
    }

    fn write(
        &mut self,
        premise: Option<Premise<'_>>,
        record: &Record<'_>,
        snapshot: bool,
    ) -> Result<Head, Error> {
        let frame = Frame::seal(&self.name, self.head, snapshot, record, mem::take(&mut self.buffer))?;
        let appended = match premise {
            Some(premise) => self.store.append_if(premise, &self.name, self.head, &frame),
            None => self.store.append(&self.name, self.head, &frame),
        };
        match appended {
            // Nobody won the race, so the store has lost what we wrote, and a retry would loop for ever.
            Err(Error::Conflict) if self.has_no_rival(premise)? => {
                return Err(Fault::Missing.at(&self.name, self.head.seq).into());
            }
            appended => appended?,
        }
        self.head = frame.head();
        if frame.body().len() <= KEPT_BUFFER_BYTES {
            self.buffer = frame.into_body();
        }
        Ok(self.head)
    }

    fn has_no_rival(&self, premise: Option<Premise<'_>>) -> Result<bool, Error> {
        let holds = |premise: Premise<'_>| premise.holds(&*self.store);
        Ok(holds(Premise::new(&self.name, self.head.seq))? && premise.map_or(Ok(true), holds)?)
    }

    /// Lets the store do the upkeep that it has put off. Call it when a short pause matters less than at an append.
    pub fn tidy(&self) {
        self.store.tidy(&self.name);
    }

    /// Verifies each entry after this handle's head and hands it to `apply`. Returns how many there were.
    ///
    /// The handle advances past an entry only once `apply` accepts it. Where pruning has left a gap, the next
    /// entry [is a snapshot](Entry::is_snapshot), and replaces the reader's state.
    pub fn catch_up<E: From<Error>>(&mut self, apply: impl FnMut(&Entry) -> Result<(), E>) -> Result<u64, E> {
        follow(&*self.store, &self.name, &mut self.head, apply)
    }
}

/// Advances `head` to the end of the chain, a page at a time.
pub(crate) fn follow<E: From<Error>>(
    store: &dyn Store,
    chain: &str,
    head: &mut Head,
    mut apply: impl FnMut(&Entry) -> Result<(), E>,
) -> Result<u64, E> {
    let mut count = 0;
    loop {
        let page = store.read(chain, head.seq, PAGE)?;
        for frame in &page {
            let entry = frame
                .open()
                .and_then(|entry| entry.check_follows(chain, *head).map(|()| entry))
                .map_err(|fault| Error::from(fault.at(chain, head.seq.saturating_add(1))))?;
            apply(&entry)?;
            *head = entry.head();
            count += 1;
        }
        if page.len() < PAGE {
            return Ok(count);
        }
    }
}
