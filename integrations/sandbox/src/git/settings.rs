//! Reads git's settings, with git.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::host;

/// The keys that name further files.
const FILE_KEYS: &str = r"^(include\.path|includeif\..*\.path|core\.(excludes|attributes)file)$";

/// How many files the user's settings may come to.
const MAX_FILES: usize = 64;

/// The files that hold the user's identity and preferences. Stored credentials are not among them.
pub(crate) fn user_settings() -> Vec<PathBuf> {
    let in_home = |name| env::home_dir().map(|home| home.join(name));
    let base = env::var_os("XDG_CONFIG_HOME").filter(|base| !base.is_empty()).map(PathBuf::from);
    let folder = base.or_else(|| in_home(".config")).map(|base| base.join("git"));

    let mut files =
        Vec::from_iter(folder.iter().flat_map(|folder| [folder.join("ignore"), folder.join("attributes")]));
    let mut pending =
        Vec::from_iter(in_home(".gitconfig").into_iter().chain(folder.map(|folder| folder.join("config"))));
    while let Some(file) = pending.pop().filter(|_| files.len() < MAX_FILES) {
        // Most settings name no file, and then no process is needed.
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).to_ascii_lowercase();
        if text.contains("include") || text.contains("sfile") {
            for (key, path) in entries(&file, &["--type=path"], FILE_KEYS).unwrap_or_default() {
                let list = if key.starts_with("core.") { &mut files } else { &mut pending };
                list.extend(Some(file.with_file_name(path)).filter(|path| path.is_file()));
            }
        }
        files.push(file);
    }
    files
}

/// The keys of one file that match a regular expression, with their values.
pub(super) fn entries(file: &Path, options: &[&str], keys: &str) -> io::Result<Vec<(String, String)>> {
    let listed = config(file, &[options, &["--null", "--get-regexp", keys]].concat())?;
    let entries = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
    Ok(entries.map(|(key, value)| (key.into(), value.into())).collect())
}

/// Runs `git config` on one file, outside any repository.
pub(super) fn config(file: &Path, arguments: &[&str]) -> io::Result<String> {
    let git = host::system_program("git").ok_or_else(|| io::Error::other("the system has no git"))?;
    let mut command = Command::new(git);
    command
        .env_clear()
        .envs(env::home_dir().map(|home| ("HOME", home)))
        .current_dir("/")
        .stdin(Stdio::null());
    let output = command.args(["config", "--no-includes", "--file"]).arg(file).args(arguments).output()?;
    // It also fails, silently, when no key matches.
    if !output.status.success() && !output.stderr.is_empty() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
