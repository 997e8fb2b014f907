//! A command's bounds as bubblewrap's arguments.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{
    Error, Gap,
    access::{Access, Network, Places},
    confinement::Confinement,
    host,
    setup::Setup,
};

/// Without capabilities, not even root can undo a mount. A new session cannot type into the caller's terminal.
const ISOLATION: [&str; 6] =
    ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent"];

/// Root owns the kernel's settings, and needs no capability to change them.
const KERNEL: [&str; 7] = ["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"];

/// bubblewrap takes 9000 arguments, and a mount needs up to four.
const MAX_MOUNTS: usize = 2000;

#[derive(Clone, Debug)]
pub(crate) struct Bubblewrap(PathBuf);

impl Bubblewrap {
    /// Tries it out, since it may be installed on a machine that forbids namespaces.
    pub(crate) fn find(chosen: Option<&Path>) -> Result<Bubblewrap, Gap> {
        let program = chosen.map(PathBuf::from).or_else(|| host::system_program("bwrap"));
        let program = program.ok_or_else(|| Gap::Unconfined("it is not installed".into()))?;
        let mut trial = Command::new(&program);
        trial.args(ISOLATION).args(["--ro-bind", "/", "/"]).args(KERNEL).args(["/bin/sh", "-c", ":"]);
        match trial.env_clear().output() {
            Ok(output) if output.status.success() => Ok(Bubblewrap(program)),
            Ok(output) => Err(Gap::Unconfined(String::from_utf8_lossy(&output.stderr).trim().into())),
            Err(error) => Err(Gap::Unconfined(format!("{}: {error}", program.display()))),
        }
    }

    pub(crate) fn command(&self, bounds: &Confinement, mounts: &Places, setup: &Setup) -> Command {
        let mut command = Command::new(&self.0);
        command.args(ISOLATION).args((bounds.network == Network::Open).then_some("--share-net"));
        command.args(["--tmpfs", "/tmp"]);
        // Empty folders become read-only last, once what shows through them is in place.
        let mut empty = Vec::from_iter((!mounts.contains(Path::new("/"))).then_some(Path::new("/")));
        for (path, access) in mounts.iter() {
            if access == Access::Hidden && path.is_dir() {
                empty.push(path);
                command.arg("--tmpfs").arg(path);
            } else {
                bind(&mut command, path, path, access);
            }
        }
        let links = bounds
            .provided
            .iter()
            .filter_map(|path| path.ancestors().filter(|part| part.is_symlink()).last());
        for link in links.filter(|link| mounts.access(link) == Access::Hidden).collect::<BTreeSet<_>>() {
            if let Ok(target) = link.canonicalize() {
                command.arg("--symlink").arg(target).arg(link);
            }
        }
        command.args(KERNEL);
        for (source, path, access) in &setup.mounts {
            bind(&mut command, source, path, *access);
        }
        for folder in empty {
            command.arg("--remount-ro").arg(folder);
        }
        for (name, value) in &setup.variables {
            command.args(["--setenv", name]).arg(value);
        }
        command.arg("--chdir").arg(&bounds.folder).arg("--");
        if !setup.steps.is_empty() {
            command.args(["/bin/sh", "-c", &format!("{} && exec \"$@\"", setup.steps.join(" && ")), "sh"]);
        }
        command.args(&bounds.command);
        command
    }
}

fn bind(command: &mut Command, source: &Path, path: &Path, access: Access) {
    match access {
        Access::Write => command.arg("--bind").args([source, path]),
        Access::Read => command.arg("--ro-bind").args([source, path]),
        // Devices do not work in such a mount, so opening it fails.
        Access::Hidden => command.args(["--ro-bind", "/dev/null"]).arg(path),
    };
}

/// The places, and the folders on the way to them that need a mount of their own.
pub(crate) fn mounts(places: &Places) -> Result<Places, Error> {
    let mut mounts = places.clone();
    for folder in places.iter().flat_map(|(path, _)| path.ancestors().skip(1)) {
        match places.access(folder) {
            // A mount cannot be renamed. Otherwise a program could move a denied file out from under its
            // rule by renaming its folder, and read it on the next run.
            Access::Write => mounts.insert(folder, Access::Write),
            // Otherwise a write beside the workspace would seem to succeed, in the private `/tmp`.
            Access::Hidden if folder.parent() == Some(Path::new("/tmp")) => {
                mounts.insert(folder, Access::Hidden)
            }
            _ => {}
        }
    }
    match mounts.len() {
        ..=MAX_MOUNTS => Ok(mounts),
        places => Err(Error::TooManyPlaces { places, limit: MAX_MOUNTS }),
    }
}
