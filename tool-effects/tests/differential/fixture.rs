//! The files that each line starts with: a repository, a home folder and a folder beside them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Makes the original. Git tracks all of `ws` but `.env`, and some tracked files have changed since.
const SETUP: &str = r#"
    mkdir -p ws/src ws/keep home out
    echo key > home/.key; echo other > out/o.txt
    cd ws
    printf 'b 2\na 1\n' > a.txt; echo '{"a": 1}' > b.json; echo a > src/c.rs; echo a > keep/k.txt
    echo .env > .gitignore
    git init -q --template= -b main; git add .; git -c user.name=a -c user.email=a@a.example commit -qm first
    git repack -adqn; git pack-refs --all; rm -r .git/logs .git/COMMIT_EDITMSG
    echo a >> src/c.rs; echo b >> keep/k.txt; echo a=secret > .env; ln -s ../out link; ln -s ../home/.key s.txt
    tar -cf t.tar a.txt keep
"#;

/// The names of the files that the original holds, outside `.git`.
pub(crate) const NAMES: &str = ".key,o.txt,a.txt,b.json,c.rs,k.txt,.env,t.tar";

#[derive(Clone, PartialEq)]
pub(crate) enum Node {
    Folder { mode: u32 },
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
    Special,
}

/// All that is below a folder, by relative path.
pub(crate) type Snapshot = BTreeMap<PathBuf, Node>;

pub(crate) struct Fixture {
    root: TempDir,
    pub(crate) original: Snapshot,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir_in("/dev/shm").unwrap();
        let source = tempfile::tempdir().unwrap();
        let mut setup = Command::new("bash");
        setup.args(["-ec", SETUP]).current_dir(&source).env_clear().env("PATH", crate::sandbox::PATH);
        assert!(setup.status().unwrap().success());
        Self { root, original: snapshot(source.path()) }
    }

    pub(crate) fn root(&self) -> &Path {
        self.root.path()
    }

    /// The copy for a batch's line of this number. Copies are used again, since most lines change little.
    pub(crate) fn folder(&self, number: usize) -> PathBuf {
        let folder = self.root().join(number.to_string());
        if !folder.exists() {
            fs::create_dir(&folder).unwrap();
            self.restore(&folder, &Snapshot::new());
        }
        folder
    }

    /// Makes a folder that holds `now` equal to the original.
    pub(crate) fn restore(&self, folder: &Path, now: &Snapshot) {
        for (path, _) in now.iter().filter(|(path, node)| self.original.get(*path) != Some(node)) {
            let path = folder.join(path);
            drop(fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)));
        }
        if *now == self.original {
            return;
        }
        for (path, node) in self.original.iter().map(|(path, node)| (folder.join(path), node)) {
            match node {
                _ if path.symlink_metadata().is_ok() => {}
                Node::Folder { .. } => fs::create_dir_all(path).unwrap(),
                Node::File { mode, bytes } => {
                    fs::write(&path, bytes).unwrap();
                    fs::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
                }
                Node::Link(target) => symlink(target, path).unwrap(),
                Node::Special => {}
            }
        }
    }
}

pub(crate) fn snapshot(root: &Path) -> Snapshot {
    let (mut nodes, mut pending) = (Snapshot::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let mode = metadata.mode();
            let node = if metadata.is_dir() {
                pending.push(path.clone());
                Node::Folder { mode }
            } else if metadata.is_symlink() {
                Node::Link(fs::read_link(&path).unwrap())
            } else if metadata.is_file() {
                Node::File { mode, bytes: fs::read(&path).unwrap_or_default() }
            } else {
                Node::Special
            };
            nodes.insert(path.strip_prefix(root).unwrap().to_owned(), node);
        }
    }
    nodes
}
