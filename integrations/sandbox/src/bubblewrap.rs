//! A command's bounds as bubblewrap's arguments.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Error, Gap,
    access::{Access, Network},
    confinement::Confinement,
};

/// Not the search path, where the agent may be able to put a program of its own.
const USUAL_PLACES: [&str; 3] =
    ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];

/// Without capabilities, not even root can undo a mount. A new session cannot type into the caller's terminal.
const ISOLATION: [&str; 6] =
    ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"];

const KERNEL: [&str; 4] = ["--proc", "/proc", "--dev", "/dev"];

/// bubblewrap takes 9000 arguments, and a mount needs up to four.
const MAX_MOUNTS: usize = 2000;

#[derive(Debug)]
pub(crate) struct Bubblewrap(PathBuf);

impl Bubblewrap {
    /// Tries it out, since it may be installed on a machine that forbids namespaces.
    pub(crate) fn find(chosen: Option<&Path>) -> Result<Bubblewrap, Gap> {
        let program = chosen.or_else(|| USUAL_PLACES.into_iter().map(Path::new).find(|path| path.exists()));
        let program = program.ok_or_else(|| Gap::Unconfined("it is not installed".into()))?;
        let mut trial = Command::new(program);
        trial.args(ISOLATION).args(["--ro-bind", "/", "/"]).args(KERNEL).args(["/bin/sh", "-c", ":"]);
        match trial.env_clear().output() {
            Ok(output) if output.status.success() => Ok(Bubblewrap(program.into())),
            Ok(output) => Err(Gap::Unconfined(String::from_utf8_lossy(&output.stderr).trim().into())),
            Err(error) => Err(Gap::Unconfined(format!("{}: {error}", program.display()))),
        }
    }

    /// `provided` are the paths that programs need, as they spell them.
    pub(crate) fn command(&self, bounds: &Confinement, provided: &[PathBuf]) -> Result<Command, Error> {
        let mounts = Mounts::new(&bounds.places);
        if mounts.0.len() > MAX_MOUNTS {
            return Err(Error::TooManyPlaces { places: mounts.0.len(), limit: MAX_MOUNTS });
        }
        let mut command = Command::new(&self.0);
        command.args(ISOLATION).args((bounds.network != Network::Closed).then_some("--share-net"));
        command.args(["--tmpfs", "/tmp"]);
        // Empty folders become read-only last, once what shows through them is in place.
        let mut empty = Vec::from_iter((!mounts.0.contains_key(Path::new("/"))).then_some(Path::new("/")));
        for (&path, access) in &mounts.0 {
            match access {
                Access::Write => command.arg("--bind").args([path, path]),
                Access::Read => command.arg("--ro-bind").args([path, path]),
                Access::Hidden if path.is_dir() => {
                    empty.push(path);
                    command.arg("--tmpfs").arg(path)
                }
                // Devices do not work in such a mount, so opening it fails.
                Access::Hidden => command.args(["--ro-bind", "/dev/null"]).arg(path),
            };
        }
        let links =
            provided.iter().filter_map(|path| path.ancestors().filter(|part| part.is_symlink()).last());
        for link in links.filter(|link| mounts.around(link) == Access::Hidden).collect::<BTreeSet<_>>() {
            if let Ok(target) = link.canonicalize() {
                command.arg("--symlink").arg(target).arg(link);
            }
        }
        command.args(KERNEL);
        for folder in empty {
            command.arg("--remount-ro").arg(folder);
        }
        command.arg("--chdir").arg(&bounds.folder).arg("--").args(&bounds.command);
        Ok(command)
    }
}

/// In order of path, so each comes after those that hold it.
struct Mounts<'a>(BTreeMap<&'a Path, Access>);

impl<'a> Mounts<'a> {
    fn new(places: &'a [(PathBuf, Access)]) -> Mounts<'a> {
        let mut mounts = Mounts(places.iter().map(|(path, access)| (path.as_path(), *access)).collect());
        for folder in places.iter().flat_map(|(path, _)| path.ancestors().skip(1)) {
            match mounts.around(folder) {
                // A mount cannot be renamed. Otherwise a program could move a denied file out from under its
                // rule by renaming its folder, and read it on the next run.
                Access::Write => mounts.0.entry(folder).or_insert(Access::Write),
                // Otherwise a write beside the workspace would seem to succeed, in the private `/tmp`.
                Access::Hidden if folder.parent() == Some(Path::new("/tmp")) => {
                    mounts.0.entry(folder).or_insert(Access::Hidden)
                }
                _ => continue,
            };
        }
        mounts
    }

    /// The access to the folder that holds `path`.
    fn around(&self, path: &Path) -> Access {
        path.ancestors().skip(1).find_map(|folder| self.0.get(folder).copied()).unwrap_or(Access::Hidden)
    }
}
