//! Lists folders. In a large tree this is most of the work, so it is shared among the cores.

use std::{
    ffi::OsString,
    fs::{self, FileType},
    io,
    num::NonZero,
    path::Path,
    sync::LazyLock,
    thread,
};

use agent_authz::pattern::{NameClass, NameClasses};

/// Fewer folders than this are not worth a thread.
const LEAST_SHARE: usize = 32;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Type {
    File,
    Folder,
    /// A socket or a device is a way out, whatever the rules for files say.
    Special,
}

pub(crate) struct Child {
    pub(crate) name: OsString,
    pub(crate) file_type: Type,
    pub(crate) class: NameClass,
}

impl Child {
    /// A link is left out. It leads to its target, which is judged where it is.
    pub(crate) fn new(name: OsString, file_type: FileType, names: &NameClasses) -> Option<Child> {
        let file_type = match file_type {
            _ if file_type.is_file() => Type::File,
            _ if file_type.is_dir() => Type::Folder,
            _ if file_type.is_symlink() => return None,
            _ => Type::Special,
        };
        Some(Child { class: names.of(&name.to_string_lossy()), name, file_type })
    }
}

/// One listing for each folder, in order.
pub(crate) fn list_all(folders: &[&Path], names: &NameClasses) -> Vec<io::Result<Vec<Child>>> {
    let list_each = |folders: &[&Path]| folders.iter().map(|folder| list(folder, names)).collect::<Vec<_>>();
    thread::scope(|scope| {
        let mut shares = folders.chunks(folders.len().div_ceil(*CORES).max(LEAST_SHARE));
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares
            .map(|share| (share, thread::Builder::new().spawn_scoped(scope, move || list_each(share))))
            .collect();
        let mut listings = list_each(own);
        for (share, worker) in others {
            let listed = worker.ok().and_then(|worker| worker.join().ok());
            listings.extend(listed.unwrap_or_else(|| list_each(share)));
        }
        listings
    })
}

fn list(folder: &Path, names: &NameClasses) -> io::Result<Vec<Child>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(file_type) => children.extend(Child::new(entry.file_name(), file_type, names)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    // Of two labels that the program may not have together, the same one is then always taken on.
    children.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    Ok(children)
}
