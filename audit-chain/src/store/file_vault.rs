//! The file store's vault: a folder for each session, and a file for each value.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::folder::{at, create_private_dir, sync_dir};
use crate::{Digest, Error, FileStore, Vault};

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Any text becomes a safe file name of a fixed length.
fn file_name(name: &str) -> String {
    Digest::of(b"audit-chain/name\0", name.as_bytes()).to_string()
}

impl FileStore {
    fn vault(&self) -> PathBuf {
        self.dir().join("vault")
    }

    fn values(&self, session: &str) -> PathBuf {
        self.vault().join(file_name(session))
    }

    /// Writes a value in full under a temporary name, which `publish` then replaces with its own.
    fn write_value(
        &self,
        session: &str,
        name: &str,
        value: &[u8],
        publish: impl FnOnce(NamedTempFile, PathBuf) -> io::Result<()>,
    ) -> Result<(), Error> {
        let dir = self.values(session);
        let write = || {
            create_private_dir(&dir)?;
            let mut file = NamedTempFile::new_in(&dir)?;
            file.write_all(value)?;
            self.if_synced(|| file.as_file().sync_data())?;
            publish(file, dir.join(file_name(name)))?;
            self.if_synced(|| [&dir, &self.vault(), self.dir()].into_iter().try_for_each(sync_dir))
        };
        write().map_err(at(&dir))
    }

    fn erased(&self, removal: io::Result<()>, from: &Path) -> Result<(), Error> {
        if_present(removal.and_then(|()| self.if_synced(|| sync_dir(from)))).map(drop).map_err(at(from))
    }
}

impl Vault for FileStore {
    fn put(&self, session: &str, name: &str, value: &[u8]) -> Result<(), Error> {
        self.write_value(session, name, value, |file, path| Ok(file.persist(path).map(drop)?))
    }

    fn get_or_put(&self, session: &str, name: &str, value: &[u8]) -> Result<Vec<u8>, Error> {
        loop {
            if let Some(kept) = self.get(session, name)? {
                return Ok(kept);
            }
            self.write_value(session, name, value, |file, path| match file.persist_noclobber(path) {
                Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
                _ => Ok(()),
            })?;
        }
    }

    fn get(&self, session: &str, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.values(session).join(file_name(name));
        if_present(fs::read(&path)).map_err(at(&path))
    }

    fn erase(&self, session: &str, name: &str) -> Result<(), Error> {
        let dir = self.values(session);
        self.erased(fs::remove_file(dir.join(file_name(name))), &dir)
    }

    fn erase_session(&self, session: &str) -> Result<(), Error> {
        self.erased(fs::remove_dir_all(self.values(session)), &self.vault())
    }
}
