//! Finds the repository that a workspace is in, without running git on files that the agent can write.

use std::{
    env, fs,
    io::Read,
    path::{Path, PathBuf},
};

use crate::access::{Access, Places};

#[derive(Debug)]
pub(crate) struct Repository {
    /// The top of the working tree.
    pub(super) root: PathBuf,
    /// Where this working tree's index and `HEAD` are.
    pub(super) git_folder: PathBuf,
    /// Where the objects, branches and settings are. It is `git_folder`, or holds it.
    pub(crate) common_folder: PathBuf,
}

impl Repository {
    pub(crate) fn around(workspace: &Path) -> Option<Repository> {
        let root = workspace.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())?;
        // The history of a home folder is not that of each project in it.
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        if root != workspace && home.is_some_and(|home| home.starts_with(root)) {
            return None;
        }
        let dot_git = root.join(".git");
        let (git_folder, common_folder) = match dot_git.symlink_metadata().ok()?.is_dir() {
            true => (dot_git.clone(), dot_git),
            false => linked_folders(root)?,
        };
        git_folder.join("HEAD").is_file().then(|| Repository { root: root.into(), git_folder, common_folder })
    }

    /// What git reads on its way down from the root. Without these it would add files that are ignored.
    pub(crate) fn files_above(&self, workspace: &Path) -> Vec<PathBuf> {
        let folders = workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root));
        let files =
            folders.flat_map(|folder| [".git", ".gitattributes", ".gitignore"].map(|name| folder.join(name)));
        files.filter(|file| is_plain_file(file)).collect()
    }

    /// A worktree that the program cannot see looks deleted, and `git worktree prune` would throw its index away.
    pub(super) fn protect_other_worktrees(&self, places: &mut Places) {
        let Ok(worktrees) = fs::read_dir(self.common_folder.join("worktrees")) else { return };
        for folder in worktrees.flatten().map(|entry| entry.path()) {
            let is_foreign = |dot_git: PathBuf| places.access(&dot_git) == Access::Hidden;
            if folder != self.git_folder
                && !folder.is_symlink()
                && places.access(&folder) == Access::Write
                && path_in(&folder.join("gitdir"), "").is_some_and(is_foreign)
            {
                places.make_read_only(&folder);
            }
        }
    }
}

/// The git folder and the common folder that a `.git` file leads to. The agent could have written that file, so it
/// is believed only if the other side agrees.
fn linked_folders(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let dot_git = root.join(".git");
    let git_folder = path_in(&dot_git, "gitdir: ")?;
    let is_worktree = git_folder.parent()?.ends_with("worktrees")
        && path_in(&git_folder.join("gitdir"), "").is_some_and(|back| back == dot_git);
    if is_worktree {
        let common_folder = git_folder.parent()?.parent()?.into();
        return Some((git_folder, common_folder));
    }
    let is_submodule = git_folder.starts_with(Repository::around(root.parent()?)?.git_folder.join("modules"));
    is_submodule.then(|| (git_folder.clone(), git_folder))
}

/// The path that a file of git's holds after `prefix`, resolved.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let mut text = String::new();
    fs::File::open(Some(file).filter(|file| is_plain_file(file))?)
        .ok()?
        .take(8192)
        .read_to_string(&mut text)
        .ok()?;
    file.with_file_name(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n'])).canonicalize().ok()
}

pub(super) fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file())
}
