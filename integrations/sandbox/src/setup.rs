//! What a sandbox is given beside the user's files: its own programs, their variables, and the steps that start them.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tempfile::TempDir;

use crate::access::Access;

/// Where the program finds the files of [`Setup::folder`]. `/dev` is its own, whatever the policy allows.
pub(crate) const INSIDE: &str = "/dev/agent-authz";

/// How many notes one run keeps.
const MAX_NOTES: usize = 20;

#[derive(Debug)]
pub(crate) struct Setup {
    folder: TempDir,
    /// A file of this machine, where it appears, and the access to it.
    pub(crate) mounts: Vec<(PathBuf, PathBuf, Access)>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Shell commands that must succeed in the sandbox before the command starts.
    pub(crate) steps: Vec<String>,
}

impl Setup {
    pub(crate) fn new() -> io::Result<Setup> {
        let folder = private_folder()?;
        Ok(Setup {
            mounts: vec![(folder.path().into(), INSIDE.into(), Access::Read)],
            folder,
            // The home folder is not writable, and some tools fail without a cache.
            variables: vec![
                ("XDG_CACHE_HOME", "/dev/shm/cache".into()),
                ("npm_config_cache", "/dev/shm/npm".into()),
            ],
            steps: Vec::new(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        fs::write(self.folder().join(name), content)
    }
}

/// A temporary folder that no confined program can reach. A policy may open `/tmp` to them, but never `/dev`.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("agent-authz-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir_in("/dev/shm").or_else(|_| builder.tempdir_in(env::temp_dir()))
}

/// What the sandbox has to say about a run, such as which hosts it refused. It follows the command's own output.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes(Arc<Mutex<BTreeSet<String>>>);

impl Notes {
    pub(crate) fn add(&self, note: String) {
        let mut notes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if notes.len() < MAX_NOTES {
            notes.insert(note);
        }
    }

    pub(crate) fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
