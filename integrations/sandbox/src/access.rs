use std::{
    collections::BTreeMap,
    ops::Bound,
    path::{Path, PathBuf},
};

/// What a program may do with a file, or with all that is in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// Nothing.
    Hidden,
    /// Read it, and run it.
    Read,
    /// Also change it, and delete it.
    Write,
}

/// How a program reaches the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Network {
    /// Not at all. It has a loopback of its own.
    Closed,
    /// Through the proxy, which judges each connection.
    Proxied,
    /// Directly, since there is no proxy.
    Open,
}

/// Each place whose access differs from that of the folder that holds it. The rest is hidden.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places(BTreeMap<PathBuf, Access>);

impl Places {
    pub(crate) fn insert(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.0.insert(path.into(), access);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Each comes after those that hold it.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), *access))
    }

    /// The places in a folder, without the folder.
    pub(crate) fn within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a Path, Access)> {
        let after = self.0.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after
            .map(|(path, access)| (path.as_path(), *access))
            .take_while(move |(path, _)| path.starts_with(folder))
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|place| self.0.get(place).copied()).unwrap_or(Access::Hidden)
    }

    /// Makes a writable folder read-only. What is hidden in it stays so.
    pub(crate) fn make_read_only(&mut self, folder: &Path) {
        self.0.retain(|path, access| !path.starts_with(folder) || *access == Access::Hidden);
        self.insert(folder, Access::Read);
    }
}
