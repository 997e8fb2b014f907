//! A mount can protect only what exists. So that a program cannot give an agent new settings in `.claude`, say, each
//! such folder that the workspace lacks is made while the command runs, empty and read-only.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use agent_authz::{Capability, Error, Pattern, pattern::Kind};

use crate::{
    access::{Access, Places},
    oracle::{Allow, Oracle},
    reach::NEW_NAME,
};

/// The one file in a reserved folder, which marks it as such and keeps it out of commits.
const MARKER: (&str, &str) =
    (".gitignore", "# agent-authz keeps this folder's name taken while a command runs.\n/.gitignore\n");

/// Runs share the folders, and the last one to end removes them.
#[derive(Debug)]
pub(crate) struct ReservedFolders {
    workspace: PathBuf,
    folders: Vec<PathBuf>,
    lock: File,
}

/// The folders at the top of the workspace that `restrictions` such as `**/.claude/**` name, and that may not be written.
pub(crate) fn named_by(
    restrictions: &[Pattern],
    workspace: &Path,
    oracle: &mut Oracle<'_>,
) -> Result<Vec<PathBuf>, Error> {
    let start = format!("{}/", workspace.display());
    let mut folders = Vec::new();
    for restriction in restrictions {
        for alternative in restriction.alternatives()? {
            let glob = alternative.as_str().splitn(3, ':').nth(2).unwrap_or_default();
            let name =
                glob.strip_prefix(&start).unwrap_or(glob).trim_start_matches("**/").strip_suffix("/**");
            let Some(name) =
                name.filter(|name| !name.starts_with('/') && !name.contains(['*', '?', '[', '\\']))
            else {
                continue;
            };
            let folder = workspace.join(name);
            let any_file = Capability::file(Kind::FileWrite, folder.join(NEW_NAME).to_string_lossy());
            if !oracle.allows(&any_file, Allow::Presumed)? {
                folders.push(folder);
            }
        }
    }
    Ok(folders)
}

impl ReservedFolders {
    pub(crate) fn create(
        workspace: &Path,
        wanted: &[PathBuf],
        places: &mut Places,
    ) -> io::Result<ReservedFolders> {
        let mut reserved = ReservedFolders {
            workspace: workspace.into(),
            folders: Vec::new(),
            lock: File::open(workspace)?,
        };
        reserved.lock.lock_shared()?;
        for folder in wanted {
            // Through a link that the agent made, the folder would land somewhere else.
            let mut way = folder.ancestors().take_while(|part| *part != workspace);
            if way.any(|part| part.symlink_metadata().is_ok_and(|found| !found.is_dir())) {
                continue;
            }
            if !folder.exists() && places.access(folder.parent().unwrap_or(folder)) == Access::Write {
                fs::create_dir_all(folder)?;
                fs::write(folder.join(MARKER.0), MARKER.1)?;
            }
            if is_reserved(folder) {
                reserved.folders.push(folder.clone());
                if places.access(folder) == Access::Write {
                    places.make_read_only(folder);
                }
            }
        }
        Ok(reserved)
    }
}

impl Drop for ReservedFolders {
    fn drop(&mut self) {
        // To remove a folder would also undo its mount in a sandbox that is still running.
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        for folder in self.folders.iter().filter(|folder| is_reserved(folder)) {
            // What the user has put there meanwhile stays, since only empty folders go.
            let removed = fs::remove_file(folder.join(MARKER.0)).and_then(|()| {
                folder.ancestors().take_while(|part| *part != self.workspace).try_for_each(fs::remove_dir)
            });
            if let Err(error) = removed {
                tracing::debug!(%error, folder = %folder.display(), "a reserved folder stays");
            }
        }
    }
}

fn is_reserved(folder: &Path) -> bool {
    crate::git::is_placeholder(&folder.join(MARKER.0), MARKER.1)
}
