//! Puts `wrapper.sh` first on the search path, as `git`, and tells it what is hidden.

use std::{env, ffi::OsString, io};

use super::repository::Repository;
use crate::{
    access::{Access, Places},
    setup::{INSIDE, Setup},
};

/// It is copied here, since the folder that it comes from may not let programs run.
const PROGRAMS: &str = "/dev/agent-authz-bin";

pub(super) fn install(repository: &Repository, places: &Places, setup: &mut Setup) -> io::Result<()> {
    let Repository { root, git_folder, common_folder } = repository;
    if places.access(git_folder) == Access::Hidden {
        return Ok(());
    }
    // Two lists of pathspecs: all of the working tree that the program was not given, and what is hidden in the rest.
    let (mut outside, mut hidden, mut ignored) = (Vec::new(), Vec::new(), Vec::new());
    if places.access(root) == Access::Hidden {
        outside.extend(b":/\0");
    }
    for (place, access) in places.within(root).filter(|(place, _)| !place.starts_with(common_folder)) {
        let name = place.strip_prefix(root).unwrap_or(place).as_os_str().as_encoded_bytes();
        let exclusion = [b":(top,literal,exclude)", name, b"\0"].concat();
        let around = place.ancestors().skip(1).find(|folder| places.contains(folder) || folder == root);
        match (access, around.filter(|folder| places.access(folder) == Access::Hidden)) {
            (Access::Hidden, _) => {
                hidden.extend([b":(top,literal)", name, b"\0"].concat());
                ignored.extend(ignore_rule(name).filter(|_| !place.is_dir()).unwrap_or_default());
            }
            (_, Some(folder)) if folder == root => outside.extend(exclusion),
            (_, Some(_)) => hidden.extend(exclusion),
            (_, None) => {}
        }
    }
    let folders = [root, git_folder, common_folder]
        .map(|folder| [folder.as_os_str().as_encoded_bytes(), b"\0"].concat());
    setup.write("folders", folders.concat())?;
    setup.write("outside", outside)?;
    setup.write("hidden", hidden)?;
    setup.write("ignored", ignored)?;
    setup.write("git", include_str!("wrapper.sh"))?;

    setup.steps.push(format!("command -p install -D {INSIDE}/git {PROGRAMS}/git"));
    let mut search_path = OsString::from(format!("{PROGRAMS}:"));
    search_path.push(env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()));
    setup.variables.push(("PATH", search_path));
    // A workspace below the root is a mount of its own, at which git would stop looking.
    setup.variables.push(("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1".into()));
    Ok(())
}

/// A line of `.gitignore` for exactly this path, unless it cannot be written on one line.
fn ignore_rule(name: &[u8]) -> Option<Vec<u8>> {
    let mut rule = vec![b'/'];
    for &byte in name {
        if b"\\*?[ ".contains(&byte) {
            rule.push(b'\\');
        }
        rule.push(byte);
    }
    rule.push(b'\n');
    (!name.contains(&b'\n')).then_some(rule)
}
