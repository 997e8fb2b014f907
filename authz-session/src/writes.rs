//! Which call last wrote to each file or folder.

use authz_provenance::Fingerprint;

use crate::change::WriteTarget;

#[derive(Debug, Default)]
pub(crate) struct Writes {
    last: foldhash::HashMap<WriteTarget, Write>,
    any_tree: bool,
}

#[derive(Clone, Copy, Debug)]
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

    /// `call` has succeeded, and the text that it put in `file` is kept.
    pub(crate) fn keep(&mut self, file: Fingerprint, call: u64) {
        if let Some(write) = self.last.get_mut(&WriteTarget::File(file)) {
            write.is_known |= write.call == call && !write.is_raced;
        }
    }
}
