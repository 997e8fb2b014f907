//! Runs a batch of lines in one sandbox under strace, each in its own copy of the fixture.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::fixture::{Fixture, Node, snapshot};
use crate::prediction::Prediction;

pub(crate) const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Takes each folder and line from its input. The pipe closes when all that a line started has ended, and what has not
/// ended in time is killed. Opening the line's folder marks its start in the trace, and `/dev/full` a kill.
const DRIVER: &str = r#"
    set -m; ulimit -f 1024; mkfifo /tmp/running
    while IFS= read -rd '' __folder && IFS= read -rd '' __line; do
        : < "$__folder"
        (set +m; cd "$__folder/ws"; export HOME=$__folder/home; unset OLDPWD; eval "$__line") 19>/tmp/running </dev/null &
        read -t 2 < /tmp/running; (($? > 128)) && : < /dev/full
        kill -KILL -- -$!; wait
    done
"#;

/// What one line did. Paths are relative to its copy of the fixture.
#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) started: BTreeSet<String>,
    pub(crate) read: BTreeSet<PathBuf>,
    pub(crate) written: BTreeSet<PathBuf>,
    pub(crate) new_folders: BTreeSet<PathBuf>,
    pub(crate) deleted: BTreeSet<PathBuf>,
    pub(crate) timed_out: bool,
}

impl Observed {
    pub(crate) fn touches_a_file(&self) -> bool {
        [&self.read, &self.written, &self.new_folders, &self.deleted].iter().any(|paths| !paths.is_empty())
    }
}

pub(crate) fn run(fixture: &Fixture, lines: &[Prediction]) -> Vec<Observed> {
    let trace = trace(fixture.root(), lines);
    let mut calls = trace.lines().peekable();
    let mark = |line: &Prediction| format!("\"{}\", O_RDONLY)", line.folder.display());
    let mut observations = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let (start, end) = (mark(line), lines.get(at + 1).map(mark));
        assert!(calls.any(|call| call.contains(&start)), "the sandbox stopped before {:?}", line.line);
        let mut observed = Observed::default();
        while let Some(call) = calls.next_if(|call| end.as_ref().is_none_or(|end| !call.contains(end))) {
            note_call(call, fixture, &line.folder, &mut observed);
        }
        note_changes(fixture, &line.folder, &mut observed);
        observations.push(observed);
    }
    observations
}

fn trace(root: &Path, lines: &[Prediction]) -> String {
    let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
    let (input, trace) = (scratch.path().join("lines"), scratch.path().join("trace"));
    let records: String =
        lines.iter().map(|one| format!("{}\0{}\0", one.folder.display(), one.line)).collect();
    fs::write(&input, records).unwrap();
    let strace = "--follow-forks --seccomp-bpf --successful-only -qqq -y -e signal=none -e trace=execve,?open,openat,?openat2";
    let bwrap = "bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr --ro-bind /etc /etc \
        --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev --tmpfs /tmp --bind";
    let mut command = Command::new("strace");
    command.args(strace.split(' ')).arg("-o").arg(&trace).args(bwrap.split_whitespace()).args([root, root]);
    command.args(["bash", "-c", DRIVER]).env_clear().envs([("PATH", PATH), ("EDITOR", "true")]);
    command.stdin(fs::File::open(input).unwrap()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().expect("strace is installed");
    String::from_utf8_lossy(&fs::read(trace).unwrap()).into_owned()
}

fn note_call(call: &str, fixture: &Fixture, folder: &Path, observed: &mut Observed) {
    observed.timed_out |= call.contains("\"/dev/full\"");
    if let Some((_, rest)) = call.split_once("execve(\"") {
        let path = rest.split('"').next().unwrap();
        observed.started.insert(path.rsplit('/').next().unwrap().to_owned());
    } else if (call.contains("O_RDONLY") || call.contains("O_RDWR"))
        && !call.contains("O_PATH")
        && !call.contains("O_TRUNC")
    {
        // Strace shows the file that the new descriptor stands for: `= 3</a/b>`.
        let opened = call
            .rsplit_once('<')
            .and_then(|(_, path)| Path::new(path.strip_suffix('>')?).strip_prefix(folder).ok());
        let is_file = |path: &&Path| matches!(fixture.original.get(*path), Some(Node::File { .. }));
        observed.read.extend(opened.filter(is_file).map(Path::to_owned));
    }
}

fn note_changes(fixture: &Fixture, folder: &Path, observed: &mut Observed) {
    let now = snapshot(folder);
    for (path, node) in now.iter().filter(|(path, node)| fixture.original.get(*path) != Some(node)) {
        let is_new_folder = matches!(node, Node::Folder { .. }) && !fixture.original.contains_key(path);
        if is_new_folder { &mut observed.new_folders } else { &mut observed.written }.insert(path.clone());
    }
    observed.deleted.extend(fixture.original.keys().filter(|path| !now.contains_key(*path)).cloned());
    fixture.restore(folder, &now);
}
