//! What programs need from this machine in order to run at all. None of it is meant to hold a user's data.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// Not the search path, where the agent may be able to put a program of its own.
const SYSTEM_PROGRAMS: [&str; 3] = ["/usr/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

const SYSTEM: [&str; 9] =
    ["/bin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/opt/rh", "/sbin", "/usr"];

/// Not all of `/etc`, which holds password hashes and private keys.
const IN_ETC: [&str; 20] = [
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "gitconfig",
    "group",
    "hosts",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "localtime",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/certs",
    "resolv.conf",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
];

/// A tool's variable, its folder in the home folder otherwise, and the parts of it that hold no credentials.
const TOOLCHAINS: [(&str, &str, &[&str]); 4] = [
    ("CARGO_HOME", ".cargo", &["bin", "git", "registry"]),
    ("GOPATH", "go", &["pkg/mod"]),
    ("PYENV_ROOT", ".pyenv", &["bin", "libexec", "plugins", "pyenv.d", "version", "versions"]),
    ("RUSTUP_HOME", ".rustup", &["downloads", "settings.toml", "tmp", "toolchains", "update-hashes"]),
];

/// Further toolchains and caches in the home folder. They may hold more than public packages, so they need an `allow`.
const CACHES: [&str; 15] = [
    ".bun/install",
    ".cache/go-build",
    ".cache/uv",
    ".gradle/caches",
    ".local/lib",
    ".local/share/mise",
    ".local/share/pnpm",
    ".local/share/uv",
    ".m2/repository",
    ".nvm/versions",
    ".pyenv",
    ".rustup",
    ".sdkman/candidates",
    "go/pkg",
    "/opt/homebrew",
];

/// What the programs in a `bin` folder keep beside it.
const BESIDE_BIN: [&str; 5] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg"];

const MAX_LINKS: usize = 8;

const VARIABLES: [&str; 18] = [
    "EMAIL",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_NAME",
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "NO_COLOR",
    "PATH",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "TERM",
    "TZ",
    "USER",
    "VIRTUAL_ENV",
    "XDG_CONFIG_HOME",
];

pub(crate) fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.into_iter().chain(TOOLCHAINS.map(|(variable, ..)| variable))
}

/// Some of these do not exist, and some are links.
pub(crate) fn paths() -> Vec<PathBuf> {
    let mut paths = Vec::from(SYSTEM.map(PathBuf::from));
    paths.extend(IN_ETC.map(|name| Path::new("/etc").join(name)));
    let in_home = |name| env::home_dir().map(|home| home.join(name));
    paths.extend(crate::git::user_settings());
    for (variable, usual, parts) in TOOLCHAINS {
        if let Some(folder) = env::var_os(variable).map(PathBuf::from).or_else(|| in_home(usual)) {
            paths.extend(parts.iter().map(|part| folder.join(part)));
        }
    }
    // Any other entry of the search path, such as `.` or the home folder, holds more than programs.
    let search_path = env::var_os("PATH").unwrap_or_default();
    for folder in env::split_paths(&search_path) {
        if ["bin", "sbin", "shims"].iter().any(|name| folder.ends_with(name)) {
            paths.extend(with_libraries(&folder));
        }
    }
    paths.retain(|path| path.is_absolute());
    paths
}

/// Where a policy allows one of these, it counts as provided, and is not searched for names such as `*.pem`.
pub(crate) fn caches() -> Vec<PathBuf> {
    env::home_dir().map(|home| CACHES.map(|name| home.join(name)).into()).unwrap_or_default()
}

fn with_libraries(bin: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    BESIDE_BIN.map(|name| bin.with_file_name(name)).into_iter().chain([bin.into()])
}

/// The installations of Python that the virtual environments of a project were made from.
pub(crate) fn base_interpreters(projects: &[&Path]) -> Vec<PathBuf> {
    let usual = projects.iter().flat_map(|project| [".venv", "venv", "env"].map(|name| project.join(name)));
    let mut paths = Vec::new();
    for environment in usual.chain(env::var_os("VIRTUAL_ENV").map(PathBuf::from)) {
        let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
        let links = std::iter::successors(follow(&environment.join("bin/python")), follow).take(MAX_LINKS);
        for program in links {
            // The agent can point the link anywhere, so it counts only if it leads to Python's own files.
            let bin = program.parent().filter(|bin| bin.ends_with("bin") && has_standard_library(bin));
            paths.extend(bin.into_iter().flat_map(with_libraries));
        }
    }
    paths
}

fn has_standard_library(bin: &Path) -> bool {
    let Ok(libraries) = fs::read_dir(bin.with_file_name("lib")) else { return false };
    libraries.flatten().any(|library| {
        library.file_name().as_encoded_bytes().starts_with(b"python3")
            && library.path().join("os.py").is_file()
    })
}

pub(crate) fn system_program(name: &str) -> Option<PathBuf> {
    SYSTEM_PROGRAMS.into_iter().map(|folder| Path::new(folder).join(name)).find(|path| path.exists())
}
