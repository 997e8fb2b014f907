//! navra's two channels between agents: a mailbox that refuses to write down, and a blackboard that taints on read.

use ifc_lattice::{Label, no_write_down};
use serde::{Deserialize, Serialize};

use crate::{
    Authorizer, Error, Part, Seen,
    journal::{Draft, decode, encode},
    outcome::text_of,
    session::{Change, State},
};

/// Content with its label, as a raw value.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parcel {
    pub(crate) marks: Vec<ifc_lattice::Mark>,
    pub(crate) parts: Vec<Part>,
}

impl Parcel {
    pub(crate) fn pack(label: &Label, parts: Vec<Part>) -> Result<Vec<u8>, Error> {
        encode(&[Parcel { marks: label.marks().collect(), parts }])
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Result<Parcel, Error> {
        decode(0, bytes)?.pop().ok_or(Error::Erased("a stored message or result"))
    }
}

fn letter_name(id: &str) -> String {
    format!("letter/{id}")
}

impl Authorizer {
    /// Puts `text` in another session's mailbox, unless this session has seen something that the other has not:
    /// so a message never raises its reader's label.
    pub fn post(&self, to: &str, text: &str) -> Result<(), Error> {
        let (reader, label) = (self.session(to)?, self.label()?);
        let readers_label = reader.label()?;
        let entry = |event, outcome, changes| Draft {
            outcome,
            label: Some(label.clone()),
            reasons: vec![format!("from {} to {to}", self.session.id)],
            ..Draft::of(event, changes)
        };
        if no_write_down(&label, &readers_label).is_err() {
            self.session.record(|| entry("post", "deny", Vec::new()))?;
            return Err(Error::WriteDown { from: label, to: readers_label });
        }
        self.session.record(|| entry("post", "allow", Vec::new()))?;
        let id = self.runtime().options.random_id()?;
        reader.session.keep(&letter_name(&id), &Parcel::pack(&label, vec![text.into()])?)?;
        reader.session.record(|| entry("delivered", "", vec![Change::Delivered(id.clone())]))
    }

    /// Takes the oldest message out of this session's mailbox.
    pub fn receive(&self) -> Result<Option<Seen>, Error> {
        if self.session.inspect(|state| Ok(state.mailbox.is_empty()))? {
            return Ok(None);
        }
        let take = |state: &mut State| {
            let oldest = state.mailbox.front().cloned();
            Ok((Draft::of("received", oldest.iter().cloned().map(Change::Taken).collect()), oldest))
        };
        let Some(id) = self.session.commit(take, |oldest, _, _| oldest)? else { return Ok(None) };
        let seen = self.open_parcel(&self.session.fetch(&letter_name(&id), "a message")?)?;
        self.session.discard(&letter_name(&id));
        Ok(Some(seen))
    }

    /// Puts `text` on the blackboard under `key`, with this session's label.
    pub fn publish(&self, key: &str, text: &str) -> Result<(), Error> {
        let (label, named) = (self.label()?, self.runtime().rules.screen().scrub(key));
        self.session.record(|| Draft {
            label: Some(label.clone()),
            reasons: vec![named.to_string()],
            ..Draft::of("publish", Vec::new())
        })?;
        Ok(self.runtime().store.put(&self.blackboard(), key, &Parcel::pack(&label, vec![text.into()])?)?)
    }

    /// Reads what the blackboard has under `key`. This session takes on its label.
    pub fn consult(&self, key: &str) -> Result<Option<Seen>, Error> {
        self.runtime().store.get(&self.blackboard(), key)?.map(|bytes| self.open_parcel(&bytes)).transpose()
    }

    fn blackboard(&self) -> String {
        format!("blackboard/{}", self.caller.realm)
    }

    fn open_parcel(&self, bytes: &[u8]) -> Result<Seen, Error> {
        let Parcel { marks, parts } = Parcel::unpack(bytes)?;
        self.observe(marks.into(), &text_of(&parts))
    }
}
