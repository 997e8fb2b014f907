//! Goes through the disk, no deeper than some rule tells files apart.
//!
//! What may be written depends on the labels of all that may be read, so reading is settled first.

use std::{
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
};

use agent_authz::{
    ConfinementError, Error,
    pattern::{Capability, Kind, Match},
};

use crate::{
    access::Access,
    oracle::{Allow, Oracle},
    reach::NEW_NAME,
};

const MAX_FILES: usize = 2_000_000;

/// The kernel's own. A sandbox makes new ones.
const VIRTUAL: [&str; 3] = ["/dev", "/proc", "/sys"];

struct Entry {
    path: PathBuf,
    file_type: FileType,
    /// Its folder's position among the entries.
    parent: Option<usize>,
    /// Whether it is among what programs need in order to run.
    provided: bool,
    /// Whether it, or something in it, may have been written under a label that the program lacks.
    maybe_labelled: bool,
}

pub(crate) fn places(
    oracle: &mut Oracle<'_>,
    workspace: &Path,
    provided: &[PathBuf],
) -> Result<Vec<(PathBuf, Access)>, ConfinementError> {
    let provided: Vec<_> = provided.iter().filter_map(|path| resolve(oracle, path)).collect();
    let mut survey = Survey { oracle, workspace, provided: &provided };
    let entries = survey.readable()?;
    let mut accesses = Vec::with_capacity(entries.len());
    let mut places = Vec::new();
    for (entry, readable) in entries {
        let access = match readable {
            true if survey.is_writable(&entry)? => Access::Write,
            true => Access::Read,
            false => Access::Hidden,
        };
        if access != entry.parent.and_then(|at| accesses.get(at).copied()).unwrap_or(Access::Hidden) {
            places.push((entry.path, access));
        }
        accesses.push(access);
    }
    Ok(places)
}

/// Follows no link that the agent could have made, as in a virtual environment in the workspace.
fn resolve(oracle: &Oracle<'_>, provided: &Path) -> Option<PathBuf> {
    for link in provided.ancestors().filter(|part| part.is_symlink()) {
        let place = link.parent()?.canonicalize().ok()?.join(link.file_name()?);
        if oracle.offered.covers(&Capability::file(Kind::FileWrite, place.to_string_lossy())) {
            return None;
        }
    }
    provided.canonicalize().ok()
}

struct Survey<'s, 'a> {
    oracle: &'s mut Oracle<'a>,
    workspace: &'s Path,
    provided: &'s [PathBuf],
}

impl Survey<'_, '_> {
    /// Each entry that had to be looked at, in order of path, and whether it may be read.
    fn readable(&mut self) -> Result<Vec<(Entry, bool)>, ConfinementError> {
        let root = Path::new("/");
        let file_type =
            fs::metadata(root).map_err(|cause| ConfinementError::unlisted(root, cause))?.file_type();
        let mut pending =
            vec![Entry { path: root.into(), file_type, parent: None, provided: false, maybe_labelled: true }];
        let mut entries = Vec::new();
        while let Some(mut entry) = pending.pop() {
            if entries.len() + pending.len() >= MAX_FILES {
                return Err(ConfinementError::TooManyFiles(MAX_FILES));
            }
            entry.provided = entry.provided && entry.path != self.workspace
                || self.provided.iter().any(|path| path.as_os_str() == entry.path.as_os_str());
            let (mut readable, mixed) = self.examine(&mut entry)?;
            let mut children = match mixed.then(|| list(&entry.path)) {
                None => Vec::new(),
                Some(Ok(children)) => children,
                // What cannot be sorted out stays hidden, apart from what is known to be there.
                Some(Err(error)) if error.kind() == io::ErrorKind::PermissionDenied => {
                    readable = false;
                    self.known_in(&entry.path)
                }
                Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => continue,
                Some(Err(cause)) => return Err(ConfinementError::unlisted(&entry.path, cause)),
            };
            // A link leads to its target, which is judged where it is.
            children.retain(|(_, file_type)| !file_type.is_symlink());
            children.sort_unstable_by(|(a, _), (b, _)| b.as_os_str().cmp(a.as_os_str()));
            children.dedup_by(|(a, _), (b, _)| a.as_os_str() == b.as_os_str());
            let (Entry { provided, maybe_labelled, .. }, parent) = (&entry, Some(entries.len()));
            pending.extend(children.into_iter().map(|(path, file_type)| Entry {
                path,
                file_type,
                parent,
                provided: *provided,
                maybe_labelled: *maybe_labelled,
            }));
            entries.push((entry, readable));
        }
        Ok(entries)
    }

    /// Whether the entry may be read, and whether what is in it needs a look of its own.
    fn examine(&mut self, entry: &mut Entry) -> Result<(bool, bool), Error> {
        let path = entry.path.to_string_lossy();
        // A socket or a device is a way out, whatever the rules for files say.
        if !entry.file_type.is_dir() && !entry.file_type.is_file() || VIRTUAL.contains(&&*path) {
            return Ok((false, false));
        }
        let read = Capability::file(Kind::FileRead, &path);
        let offered = self.oracle.offered.covers(&read);
        let mut mixed = entry.file_type.is_dir() && self.is_mixed(entry, &path);
        // A rule for `**/*.pem` is about the user's files, and not about the system's certificates.
        let ruled = offered || entry.provided && self.oracle.placed.covers(&read);
        let allow = if entry.provided { Allow::Presumed } else { Allow::Needed };
        let mut readable = if ruled { self.oracle.allows(&read, allow)? } else { entry.provided };
        if readable {
            let mut labels = if ruled && !mixed { self.oracle.ruled_labels(&read)? } else { Vec::new() };
            if entry.maybe_labelled {
                labels.extend(self.oracle.stored_labels(&read)?);
            }
            readable = self.oracle.take_on(labels)?;
        }
        if entry.maybe_labelled && entry.file_type.is_dir() && (readable || mixed) {
            let all = Capability::tree(Kind::FileRead, &path);
            entry.maybe_labelled = !self.oracle.stored_labels(&all)?.is_empty();
            mixed |= entry.maybe_labelled;
        }
        Ok((readable, mixed))
    }

    /// Whether the rules may treat things in a folder differently from the folder.
    fn is_mixed(&self, folder: &Entry, path: &str) -> bool {
        let Oracle { offered, patterns, placed, .. } = &*self.oracle;
        let divides = |kind| patterns.divides(kind, path);
        let by_reading = match offered.extent(Kind::FileRead, path) {
            Match::Yes => divides(Kind::FileRead),
            Match::Maybe => true,
            Match::No => folder.provided && placed.divides(Kind::FileRead, path),
        };
        let by_writing = || match offered.extent(Kind::FileWrite, path) {
            Match::Yes => divides(Kind::FileWrite) || divides(Kind::FileDelete),
            Match::Maybe => true,
            Match::No => false,
        };
        by_reading || by_writing() || self.known_below(&folder.path).next().is_some()
    }

    /// The next step from `folder` toward each place that is known without a listing.
    fn known_below(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let known = self.provided.iter().map(PathBuf::as_path).chain([self.workspace]);
        known.filter_map(move |path| Some(folder.join(path.strip_prefix(folder).ok()?.components().next()?)))
    }

    fn known_in(&self, folder: &Path) -> Vec<(PathBuf, FileType)> {
        let typed = |path: PathBuf| path.symlink_metadata().ok().map(|found| (path, found.file_type()));
        self.known_below(folder).filter_map(typed).collect()
    }

    /// A folder is writable if any new file may be made in it, at any depth. To write is also to be able to
    /// empty, so deleting needs no `allow` of its own.
    fn is_writable(&mut self, entry: &Entry) -> Result<bool, Error> {
        let paths = match entry.file_type.is_dir() {
            true => vec![entry.path.join(NEW_NAME), entry.path.join(NEW_NAME).join(NEW_NAME)],
            false => vec![entry.path.clone()],
        };
        for path in paths {
            let [write, delete] = [Kind::FileWrite, Kind::FileDelete]
                .map(|kind| Capability::file(kind, path.to_string_lossy()));
            if !self.oracle.offered.covers(&write)
                || !self.oracle.allows(&write, Allow::Needed)?
                || !self.oracle.allows(&delete, Allow::Presumed)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))))
        .collect()
}
