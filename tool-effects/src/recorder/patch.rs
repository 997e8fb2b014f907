//! From a patch to file capabilities.

use super::{Access, Change, Recorder};
use crate::languages::patch::{self, Action, Level};
use crate::path::Folders;
use crate::{Basis, Doubt};

impl Recorder<'_> {
    /// Records what a patch does to the files below `cwds`. With `reverses`, it is applied backwards.
    pub(crate) fn patch(&mut self, text: &str, level: Level, reverses: bool, cwds: &Folders) {
        let Some(changes) = patch::changes(text, level) else {
            return self.unknown_path(&Access::write(Change::Unknown), &Doubt::unsupported("this patch"));
        };
        for (path, action) in changes {
            if self.within_limits().is_err() {
                return;
            }
            if reverses {
                self.tool_path(&Access::read().basis(Basis::Implied), path, cwds);
                self.tool_path(&Access::delete(), path, cwds);
            }
            let access = match action {
                Action::Add(text) => Access::write(Change::Replace(text)),
                Action::Edit(text) => Access::write(Change::Edit(Some(text))),
                Action::Delete => Access::delete(),
                Action::Copy => Access::read().basis(Basis::Implied),
                Action::Link => Access::write(Change::Link),
            };
            self.tool_path(&access, path, cwds);
        }
    }
}
