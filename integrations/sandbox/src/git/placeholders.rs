//! A mount can protect only a file that exists. Where git would obey a file that does not, a harmless one stands in
//! while the command runs.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::repository::is_plain_file;
use crate::access::{Access, Places};

/// Each name, with content that changes nothing. `commondir` says where the settings and hooks are.
const FILES: [(&str, &str); 2] = [
    ("commondir", "./\n"),
    ("config.worktree", "# agent-authz keeps this name taken while a command runs.\n"),
];

/// Those of one git folder. Runs share them, and the last one to end removes them.
#[derive(Debug)]
pub(super) struct Placeholders {
    folder: PathBuf,
    lock: File,
}

impl Placeholders {
    /// For each writable git folder whose settings are read-only.
    pub(super) fn in_every_git_folder(places: &mut Places) -> io::Result<Vec<Placeholders>> {
        let settings = places.iter().filter(|&(path, access)| {
            access < Access::Write && (path.ends_with("config") || path.ends_with("commondir"))
        });
        let mut folders: Vec<PathBuf> = (settings.filter_map(|(path, _)| path.parent()))
            .filter(|folder| places.access(folder) == Access::Write && folder.join("HEAD").is_file())
            .map(PathBuf::from)
            .collect();
        folders.sort();
        folders.dedup();

        let mut all = Vec::new();
        for folder in folders {
            match Placeholders::create(&folder, places) {
                Ok(placeholders) => all.push(placeholders),
                // A program could make its own folder writable again, so it must not get it as writable.
                Err(error) if is_forbidden(&error) => places.make_read_only(&folder),
                Err(error) => {
                    return Err(io::Error::new(error.kind(), format!("{}: {error}", folder.display())));
                }
            }
        }
        Ok(all)
    }

    fn create(folder: &Path, places: &mut Places) -> io::Result<Placeholders> {
        let placeholders = Placeholders { folder: folder.into(), lock: File::open(folder)? };
        placeholders.lock.lock_shared()?;
        let mut protect = |path: PathBuf, created: io::Result<()>| match created {
            Ok(()) => {
                places.insert(path, Access::Read);
                Ok(())
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        };
        if folder.join("config").is_file() {
            protect(folder.join("hooks"), fs::create_dir(folder.join("hooks")))?;
        }
        for (name, content) in FILES {
            let path = folder.join(name);
            // Another run may have made it since the disk was surveyed.
            let created = match is_placeholder(&path, content) {
                true => Ok(()),
                false => create_whole(&path, content),
            };
            protect(path, created)?;
        }
        Ok(placeholders)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        // To remove a file would also undo its mount in a sandbox that is still running.
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        for (name, content) in FILES {
            let path = self.folder.join(name);
            if is_placeholder(&path, content)
                && let Err(error) = fs::remove_file(&path)
            {
                tracing::warn!(%error, path = %path.display(), "a placeholder is left behind");
            }
        }
    }
}

/// git stops at an empty `commondir`, so the file must never be seen half written.
fn create_whole(path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(content.as_bytes())?;
    file.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

pub(crate) fn is_placeholder(path: &Path, content: &str) -> bool {
    is_plain_file(path)
        && path.metadata().is_ok_and(|found| found.len() == content.len() as u64)
        && fs::read(path).is_ok_and(|found| found == content.as_bytes())
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
