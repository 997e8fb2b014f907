//! Where copies, moves and links end up.

use super::Shell;
use super::hosts::remote_path;
use super::invocation::Invocation;
use super::value::{Rest, Value};
use crate::path::{Entry, Folders, is_within, join};
use crate::programs::Use;
use crate::recorder::{Access, Change, Filter};
use crate::{Basis, Doubt, LastWrite};

impl Shell<'_, '_> {
    pub(super) fn copy_to(
        &mut self,
        call: &Invocation<'_>,
        role: Use,
        target: &Value,
        tree: Option<&Filter>,
        cwds: &Folders,
    ) {
        let links = role == Use::Link || call.is(|program| program.links);
        let unknown = || Access::write(if links { Change::Link } else { Change::Unknown });
        let places = target.stand_in().map(|path| self.folders_at(&path, cwds)).unwrap_or_default();
        let Some(spelt) = target.stand_in().filter(|_| !places.is_empty()) else {
            // A link that the call has made there may lead to a folder.
            self.file(&Access::write(Change::Unknown), target, cwds);
            return;
        };
        let sources: Vec<_> =
            call.values(Use::Read).chain(call.values(Use::Move)).chain(call.values(Use::MaybeRead)).collect();
        let entries: Vec<_> = places.iter().map(|place| self.recorder.entry_now(place)).collect();
        // Rsync counts only the sources that it does not skip.
        let has_several = sources.len() > 1 && !call.is(|program| program.remote_paths);
        // A glob has matched a file that the call may have failed to make, so the word before it may be the last.
        if has_several && places.iter().any(|place| self.recorder.wrote_file(place)) {
            self.recorder.doubt(Doubt::unresolved(&spelt, "the same call writes it as a file"));
        }
        let must_be_folder = spelt.ends_with('/') || has_several || call.values_of("-t").next().is_some();
        let may_be_folder = must_be_folder
            || sources.len() > 1
            || entries.iter().any(|entry| matches!(entry, Entry::Folder | Entry::Unknown));
        let may_be_itself = call.flag("-T")
            || links && call.flag("-n")
            || !must_be_folder && entries.iter().any(|entry| *entry != Entry::Folder);

        for source in sources {
            let Some(path) = source.stand_in() else {
                let filter = if let Rest::Below(filter) = &source.rest {
                    (**filter).clone()
                } else {
                    Filter::default()
                };
                self.recorder.path(&unknown().filtered(filter).adding_unseen(true), &spelt, cwds);
                continue;
            };
            let remote = remote_path(&path).filter(|_| call.is(|program| program.remote_paths));
            let from = if remote.is_some() { Folders::new() } else { self.folders_at(&path, cwds) };
            let name = remote
                .map_or(&*path, |(_, path)| path)
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            let is_tree = tree.is_some()
                && !links
                && (from.is_empty()
                    || from.iter().any(|place| self.recorder.entry_now(place) != Entry::File));
            let access = match (from.as_slice(), tree) {
                _ if links => unknown(),
                ([only], _) if let [LastWrite::Text(text)] = self.recorder.versions(only).as_slice() => {
                    Access::write(Change::Replace(text.clone()))
                }
                (_, Some(filter)) if is_tree => {
                    let is_seen = matches!(from.as_slice(), [only] if self.recorder.entry_now(only) != Entry::Unknown
                            && !places.iter().any(|place| is_within(place, only)));
                    unknown().filtered(filter.clone()).adding_unseen(!is_seen)
                }
                _ => unknown(),
            };
            let copies_link = (tree.is_some() || call.flag("-P") || call.flag("-d"))
                && cwds.iter().any(|cwd| self.recorder.is_link(&join(cwd, &path)));
            // rsync takes `folder/` for what the folder holds.
            let merges = is_tree && path.ends_with('/') && call.is(|program| program.remote_paths);
            let inside =
                (may_be_folder && !merges).then(|| join(&spelt, if name == ".." { "." } else { name }));
            // `mv old new/` renames a folder if `new` is not there.
            let renames = is_tree && !has_several && entries.iter().any(|entry| *entry != Entry::Folder);
            let itself = (may_be_itself || merges || renames).then(|| spelt.to_string());
            let basis = if itself.is_some() { Basis::Implied } else { Basis::Stated };
            for (path, access) in inside
                .map(|path| (path, access.clone().basis(basis)))
                .into_iter()
                .chain(itself.map(|path| (path, access.clone())))
            {
                self.recorder.path(&access, &path, cwds);
                if call.is(|program| program.prunes) {
                    self.recorder.path(&Access::delete().recursive(true), &path, cwds);
                }
                if let ([from], [to], true) =
                    (from.as_slice(), self.folders_at(&path, cwds).as_slice(), is_tree)
                    && self.recorder.place(from).is_some_and(|place| place.entry == Entry::Folder)
                {
                    self.recorder.search(&access, from, to);
                }
                // `cp -lr` makes a link for each file in the tree.
                if links && tree.is_some() {
                    self.recorder.path(&unknown().recursive(true).adding_unseen(true), &path, cwds);
                }
                if copies_link {
                    self.recorder.path(&Access::write(Change::Link).basis(Basis::Implied), &path, cwds);
                }
            }
        }
    }
}
