//! Which call last wrote to each file or folder.

use authz_provenance::Fingerprint;
use serde::{Deserialize, Serialize};
use serde_tuple::{Deserialize_tuple, Serialize_tuple};

use crate::change::WriteTarget;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Writes {
    last: foldhash::HashMap<WriteTarget, Write>,
    any_tree: bool,
    /// The files and folders that hold nothing but what the session has made.
    made: foldhash::HashSet<Fingerprint>,
}

#[derive(Clone, Copy, Debug, Serialize_tuple, Deserialize_tuple)]
pub(crate) struct Write {
    pub(crate) call: u64,
    /// Whether that call succeeded, and all the text is kept.
    pub(crate) is_known: bool,
    /// Whether an earlier write was still in flight, and so may have landed last.
    is_raced: bool,
}

impl Writes {
    pub(crate) fn is_empty(&self) -> bool {
        self.last.is_empty()
    }

    /// Until there is one, nobody need hash each folder above a file.
    pub(crate) fn any_tree(&self) -> bool {
        self.any_tree
    }

    pub(crate) fn last(&self, target: WriteTarget) -> Option<Write> {
        self.last.get(&target).copied()
    }

    pub(crate) fn start(&mut self, target: WriteTarget, call: u64, is_running: impl Fn(u64) -> bool) {
        let is_raced = self.last(target).is_some_and(|earlier| is_running(earlier.call));
        self.any_tree |= matches!(target, WriteTarget::Tree(_));
        self.last.insert(target, Write { call, is_known: false, is_raced });
    }

    pub(crate) fn has_made(&self, place: &Fingerprint) -> bool {
        self.made.contains(place)
    }

    pub(crate) fn note_made(&mut self, made: &[Fingerprint], filled: &[Fingerprint]) {
        self.made.extend(made);
        for place in filled {
            self.made.remove(place);
        }
    }

    /// `call` has succeeded, and the text that it put in `file` is kept.
    pub(crate) fn keep(&mut self, file: Fingerprint, call: u64) {
        if let Some(write) = self.last.get_mut(&WriteTarget::File(file)) {
            write.is_known |= write.call == call && !write.is_raced;
        }
    }
}
