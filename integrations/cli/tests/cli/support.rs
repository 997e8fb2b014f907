use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const POLICY: &str = include_str!("../../../../examples/authz.toml");

/// A working folder that holds the example policy as `authz.toml`.
pub(crate) struct Desk(TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Desk {
    pub(crate) fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        desk.save("authz.toml", POLICY);
        desk
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agent-authz"));
        command.current_dir(&self.0);
        command
    }

    /// Runs `line`, split at spaces, with `more` arguments after it.
    pub(crate) fn run_with(&self, line: &str, more: &[&str]) -> Run {
        self.command().args(line.split(' ')).args(more).output().unwrap().into()
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.run_with(line, &[])
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Run {
    /// What it printed, if it succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.out
    }

    #[track_caller]
    pub(crate) fn json_lines(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn fails(self, status: i32, message: &str) {
        assert!(
            self.status == status && self.err.contains(message),
            "expected {status} and {message:?}: {self:#?}"
        );
    }
}
