//! Goes through the disk, no deeper than some rule tells files apart.
//!
//! Paths that no rule can tell apart have one [`Shape`], which is judged once: `src/a/b.rs` and `src/c/d.rs`, say.
//! So a large tree costs little more than listing it.
//!
//! What may be written depends on the labels of all that may be read, so reading is settled first.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
};

use agent_authz::{
    ConfinementError, Error,
    pattern::{Capability, Kind, Match, NameClass},
};

use crate::{
    access::{Access, Places},
    listing::{Child, Type, list_all},
    oracle::{Allow, Oracle},
    reach::NEW_NAME,
};

const MAX_FILES: usize = 2_000_000;

/// How many folders are listed side by side before they are judged.
const BATCH: usize = 512;

/// The kernel's own. A sandbox makes new ones.
const VIRTUAL: [&str; 3] = ["/dev", "/proc", "/sys"];

/// What git keeps its history in. A rule against writing these is for other programs than git.
const GIT_DATA: [&str; 7] = ["HEAD", "index", "logs", "objects", "packed-refs", "refs", "worktrees"];

/// What all the paths that fare alike have in common.
struct Shape {
    /// The first of them.
    example: PathBuf,
    file_type: Type,
    /// Whether it is among what programs need in order to run.
    provided: bool,
    /// Whether it, or something in it, may have been written under a label that the program lacks.
    maybe_labelled: bool,
    readable: bool,
    /// Whether what is in it needs a look of its own.
    mixed: bool,
    /// The names in it that lead to a place that is known without a listing.
    known: Vec<OsString>,
    children: BTreeMap<(Type, NameClass), usize>,
}

struct Entry {
    name: OsString,
    /// Its folder's position among the entries. The root is its own.
    parent: usize,
    shape: usize,
}

/// `git_folder` is the repository's, if it is not in the workspace. It fares as a `.git` in the workspace would.
pub(crate) fn places(
    oracle: &mut Oracle<'_>,
    workspace: &Path,
    provided: &[PathBuf],
    git_folder: Option<&Path>,
) -> Result<Places, ConfinementError> {
    let provided: Vec<_> = provided.iter().filter_map(|path| resolve(oracle, path)).collect();
    let mut survey = Survey { oracle, workspace, provided: &provided, git_folder };
    let (entries, shapes) = survey.walk()?;
    let accesses = shapes.iter().map(|shape| survey.access(shape)).collect::<Result<Vec<_>, _>>()?;
    let access = |entry: &Entry| accesses.get(entry.shape).copied().unwrap_or(Access::Hidden);

    let mut places = Places::default();
    for (position, entry) in entries.iter().enumerate() {
        let around = entries.get(entry.parent).filter(|_| position > 0).map_or(Access::Hidden, access);
        if access(entry) != around {
            places.insert(path_of(&entries, position), access(entry));
        }
    }
    Ok(places)
}

fn path_of(entries: &[Entry], position: usize) -> PathBuf {
    let up = |&position: &usize| entries.get(position).filter(|_| position > 0).map(|entry| entry.parent);
    let line: Vec<_> = std::iter::successors(Some(position), up).collect();
    line.iter().rev().filter_map(|&position| entries.get(position)).map(|entry| &entry.name).collect()
}

/// Follows no link that the agent could have made, as in a virtual environment in the workspace.
fn resolve(oracle: &Oracle<'_>, provided: &Path) -> Option<PathBuf> {
    let resolved = provided.canonicalize().ok()?;
    if resolved == provided {
        return Some(resolved);
    }
    for link in provided.ancestors().filter(|part| part.is_symlink()) {
        let place = link.parent()?.canonicalize().ok()?.join(link.file_name()?);
        if oracle.offered.covers(&Capability::file(Kind::FileWrite, place.to_string_lossy())) {
            return None;
        }
    }
    Some(resolved)
}

struct Survey<'s, 'a> {
    oracle: &'s mut Oracle<'a>,
    workspace: &'s Path,
    provided: &'s [PathBuf],
    git_folder: Option<&'s Path>,
}

impl Survey<'_, '_> {
    /// Each entry that had to be looked at, and their shapes.
    fn walk(&mut self) -> Result<(Vec<Entry>, Vec<Shape>), ConfinementError> {
        let mut shapes = vec![self.examine("/".into(), Type::Folder, None)?];
        let mut entries = vec![Entry { name: "/".into(), parent: 0, shape: 0 }];
        let mut pending = vec![(PathBuf::from("/"), 0, 0)];
        while !pending.is_empty() {
            let batch = pending.split_off(pending.len().saturating_sub(BATCH));
            let folders: Vec<_> = batch.iter().map(|(folder, ..)| folder.as_path()).collect();
            let listings = list_all(&folders, &self.oracle.names);
            for ((folder, position, shape), listing) in batch.into_iter().zip(listings) {
                let children = match listing {
                    Ok(children) => children,
                    // What cannot be sorted out stays hidden, apart from what is known to be there.
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                        if let Some(entry) = entries.get_mut(position) {
                            entry.shape = shapes.len();
                            shapes.push(Shape::hidden(folder.clone(), Type::Folder));
                        }
                        self.known_in(&folder)
                    }
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    Err(cause) => return Err(ConfinementError::unlisted(&folder, cause)),
                };
                if entries.len() + children.len() > MAX_FILES {
                    return Err(ConfinementError::TooManyFiles(MAX_FILES));
                }
                for Child { name, file_type, class } in children {
                    let child = self.shape_of(&mut shapes, shape, &folder, &name, (file_type, class))?;
                    if shapes.get(child).is_some_and(|child| child.mixed) {
                        pending.push((folder.join(&name), entries.len(), child));
                    }
                    entries.push(Entry { name, parent: position, shape: child });
                }
            }
        }
        Ok((entries, shapes))
    }

    /// The shape of `name` in `folder`, whose own shape is `parent`. It is added if it is new.
    fn shape_of(
        &mut self,
        shapes: &mut Vec<Shape>,
        parent: usize,
        folder: &Path,
        name: &OsStr,
        (file_type, class): (Type, NameClass),
    ) -> Result<usize, Error> {
        let new = shapes.len();
        if let Some(parent) = shapes.get_mut(parent)
            && !parent.maybe_labelled
            && parent.known.iter().all(|known| known != name)
        {
            let shape = *parent.children.entry((file_type, class)).or_insert(new);
            if shape != new {
                return Ok(shape);
            }
        }
        let shape = self.examine(folder.join(name), file_type, shapes.get(parent))?;
        shapes.push(shape);
        Ok(new)
    }

    /// Whether a path may be read, and whether what is in it needs a look of its own.
    fn examine(&mut self, example: PathBuf, file_type: Type, parent: Option<&Shape>) -> Result<Shape, Error> {
        let path = example.to_string_lossy().into_owned();
        let mut shape = Shape::hidden(example, file_type);
        if file_type == Type::Special || VIRTUAL.contains(&&*path) {
            return Ok(shape);
        }
        let is = |place: &Path| place.as_os_str() == shape.example.as_os_str();
        shape.provided = parent.is_some_and(|parent| parent.provided) && !is(self.workspace)
            || self.provided.iter().any(|place| is(place));
        shape.maybe_labelled = parent.is_none_or(|parent| parent.maybe_labelled);
        let stand_in = self.stand_in(&shape.example);
        let read = Capability::file(Kind::FileRead, &path);
        // A rule for `**/*.pem` is about the user's files, and not about the system's certificates.
        let is_toolchain = shape.provided
            && !shape.example.starts_with(self.workspace)
            && !self.oracle.offered.covers(&Capability::file(Kind::FileWrite, &path));
        if file_type == Type::Folder {
            let is_on_the_way =
                |parent: &Shape| parent.known.iter().any(|name| shape.example.ends_with(name));
            if parent.is_none_or(is_on_the_way) {
                shape.known = self.known_below(&shape.example);
            }
            shape.mixed =
                !shape.known.is_empty() || stand_in.is_some() || self.is_divided(&path, is_toolchain);
        }

        let ruled = stand_in.is_some()
            || if is_toolchain {
                self.oracle.placed.covers(&read)
            } else {
                self.oracle.offered.covers(&read)
            };
        shape.readable = match stand_in {
            Some(stand_in) => {
                self.oracle.allows(&read, Allow::Presumed)?
                    && self.allows(Kind::FileRead, &stand_in, Allow::Needed)?
            }
            None if ruled => {
                self.oracle.allows(&read, if shape.provided { Allow::Presumed } else { Allow::Needed })?
            }
            None => shape.provided,
        };
        if shape.readable {
            let mut labels =
                if ruled && !shape.mixed { self.oracle.ruled_labels(&read)? } else { Vec::new() };
            if shape.maybe_labelled {
                labels.extend(self.oracle.stored_labels(&read)?);
            }
            shape.readable = self.oracle.take_on(labels)?;
            // A folder's label is on all that it holds.
            if !shape.readable && shape.known.is_empty() {
                shape.mixed = false;
            }
        }
        if shape.maybe_labelled && file_type == Type::Folder && (shape.readable || shape.mixed) {
            let all = Capability::tree(Kind::FileRead, &path);
            shape.maybe_labelled = !self.oracle.stored_labels(&all)?.is_empty();
            shape.mixed |= shape.maybe_labelled;
        }
        Ok(shape)
    }

    /// For a path in the repository's git folder, the same path in a `.git` of the workspace's own.
    fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let rest = path.strip_prefix(self.git_folder?).ok()?;
        Some(self.workspace.join(".git").components().chain(rest.components()).collect())
    }

    /// Whether the rules may treat things in a folder differently from the folder.
    fn is_divided(&self, folder: &str, is_toolchain: bool) -> bool {
        let Oracle { offered, patterns, placed, .. } = &*self.oracle;
        let divides = |kind| patterns.divides(kind, folder);
        let by_reading = match offered.extent(Kind::FileRead, folder) {
            _ if is_toolchain => placed.divides(Kind::FileRead, folder),
            Match::Yes => divides(Kind::FileRead),
            Match::Maybe => true,
            Match::No => false,
        };
        by_reading
            || match offered.extent(Kind::FileWrite, folder) {
                Match::Yes => divides(Kind::FileWrite) || divides(Kind::FileDelete),
                Match::Maybe => true,
                Match::No => false,
            }
    }

    /// The next step from `folder` toward each place that is known without a listing.
    fn known_below(&self, folder: &Path) -> Vec<OsString> {
        let known = self.provided.iter().map(PathBuf::as_path).chain([self.workspace]).chain(self.git_folder);
        let next = |path: &Path| path.strip_prefix(folder).ok()?.iter().next().map(OsString::from);
        let mut names: Vec<_> = known.chain(VIRTUAL.map(Path::new)).filter_map(next).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn known_in(&self, folder: &Path) -> Vec<Child> {
        let typed = |name: OsString| {
            let file_type = folder.join(&name).symlink_metadata().ok()?.file_type();
            Child::new(name, file_type, &self.oracle.names)
        };
        self.known_below(folder).into_iter().filter_map(typed).collect()
    }

    /// A folder is writable if any new file may be made in it, at any depth.
    fn access(&mut self, shape: &Shape) -> Result<Access, Error> {
        if !shape.readable {
            return Ok(Access::Hidden);
        }
        let is_writable = match shape.file_type {
            Type::Folder => {
                let new = shape.example.join(NEW_NAME);
                self.is_writable(&new)? && self.is_writable(&new.join(NEW_NAME))?
            }
            _ => self.is_writable(&shape.example)?,
        };
        Ok(if is_writable { Access::Write } else { Access::Read })
    }

    /// To write is also to be able to empty, so deleting needs no `allow` of its own.
    fn is_writable(&mut self, path: &Path) -> Result<bool, Error> {
        let stand_in = self.stand_in(path).map(|stand_in| self.as_written_by_git(&stand_in));
        let path = &self.as_written_by_git(path);
        if stand_in.is_some()
            && !(self.allows(Kind::FileWrite, path, Allow::Presumed)?
                && self.allows(Kind::FileDelete, path, Allow::Presumed)?)
        {
            return Ok(false);
        }
        let path = stand_in.as_deref().unwrap_or(path);
        Ok(self.oracle.offered.covers(&Capability::file(Kind::FileWrite, path.to_string_lossy()))
            && self.allows(Kind::FileWrite, path, Allow::Needed)?
            && self.allows(Kind::FileDelete, path, Allow::Presumed)?)
    }

    /// If the command runs git, its history fares as any other name in `.git` does.
    fn as_written_by_git(&self, path: &Path) -> PathBuf {
        let is_data = |part: &&Path| {
            GIT_DATA.iter().any(|name| part.ends_with(name))
                && part.parent().is_some_and(|folder| folder.ends_with(".git"))
        };
        match path.ancestors().find(is_data).filter(|_| self.oracle.runs_git()) {
            Some(data) => {
                let rest = path.strip_prefix(data).unwrap_or(path);
                data.with_file_name(NEW_NAME).components().chain(rest.components()).collect()
            }
            None => path.into(),
        }
    }

    fn allows(&mut self, kind: Kind, path: &Path, allow: Allow) -> Result<bool, Error> {
        self.oracle.allows(&Capability::file(kind, path.to_string_lossy()), allow)
    }
}

impl Shape {
    fn hidden(example: PathBuf, file_type: Type) -> Shape {
        Shape {
            example,
            file_type,
            provided: false,
            maybe_labelled: false,
            readable: false,
            mixed: false,
            known: Vec::new(),
            children: BTreeMap::new(),
        }
    }
}
