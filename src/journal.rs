//! What goes into a journal entry, and how its changes are encoded.

use std::{borrow::Cow, time::SystemTime};

use audit_chain::{Chain, Excerpt, Premise};
use ifc_lattice::Label;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, runtime::Runtime, session::Change, snapshot::unpack};

const FORMAT: u8 = 1;

/// An entry that is ready to be appended.
#[derive(Debug, Default)]
pub(crate) struct Draft<'a> {
    pub(crate) event: &'static str,
    /// If empty, the name that the builder was given.
    pub(crate) agent: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) arguments: Option<Excerpt<'a>>,
    pub(crate) result: Option<Excerpt<'a>>,
    pub(crate) outcome: &'static str,
    /// When what it records began.
    pub(crate) started: Option<SystemTime>,
    pub(crate) label: Option<Label>,
    pub(crate) decided_by: Cow<'a, str>,
    pub(crate) reasons: Vec<String>,
    pub(crate) changes: Vec<Change>,
    /// It lands only if this holds.
    pub(crate) premise: Option<Premise<'static>>,
}

impl Draft<'_> {
    pub(crate) fn of(event: &'static str, changes: Vec<Change>) -> Self {
        Draft { event, changes, ..Draft::default() }
    }
}

impl Runtime {
    /// As much of `text` as may be quoted and, unless that is all, its digest.
    #[inline]
    pub(crate) fn excerpt<'a>(&self, text: &'a str, is_quotable: bool) -> Excerpt<'a> {
        match is_quotable {
            false => Excerpt::digest_only(self.key.digest(text.as_bytes())),
            true => Excerpt::new(text, self.options.excerpt_bytes, &self.key),
        }
    }
}

/// A version byte, then CBOR. No changes are no bytes.
pub(crate) fn encode<T: Serialize>(changes: &[T]) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    encode_into(changes, &mut bytes).map(|()| bytes)
}

pub(crate) fn encode_into<T: Serialize>(changes: &[T], bytes: &mut Vec<u8>) -> Result<(), Error> {
    bytes.clear();
    if changes.is_empty() {
        return Ok(());
    }
    bytes.push(FORMAT);
    ciborium::into_writer(changes, bytes).map_err(|error| Error::Unwritable(error.to_string()))
}

pub(crate) fn decode<T: DeserializeOwned>(entry: u64, changes: &[u8]) -> Result<Vec<T>, Error> {
    let unreadable = |cause| Error::Unreadable { entry, cause };
    match changes {
        [] => Ok(Vec::new()),
        [FORMAT, changes @ ..] => {
            ciborium::from_reader(changes).map_err(|error| unreadable(error.to_string()))
        }
        [other, ..] => {
            Err(unreadable(format!("its changes have version {other}, and only {FORMAT} is known")))
        }
    }
}

/// Applies the changes of each entry that `chain` has not yet read, with the entry's position.
pub(crate) fn catch_up<T: DeserializeOwned>(
    chain: &mut Chain,
    mut apply: impl FnMut(u64, Vec<T>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut known = chain.head().seq();
    chain.catch_up(|entry| unpack(entry, &mut known, |at, changes| apply(at, decode(at, changes)?))).map(drop)
}
