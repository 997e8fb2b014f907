use std::{fs, path::Path, process::Command};

use agent_authz::{Action, Authorizer};
use agent_authz_sandbox::{Confined, Sandbox};
use serde_json::json;
use tempfile::TempDir;

use crate::support::allowed;

/// A folder with the repository `origin`, and its clone `main`.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.outside(
            ".",
            "git init -q -b main origin && cd origin && mkdir app lib &&
             echo 1 | tee README app/a lib/b app/key.pem && echo '*.log' > .gitignore &&
             git add . && git -c user.name=A -c user.email=a@a.test commit -qm first && git branch feature && cd .. &&
             git clone -q -c user.name=A -c user.email=a@a.test origin main",
        );
        project
    }

    #[track_caller]
    fn outside(&self, folder: &str, script: &str) -> String {
        let output = Command::new("sh").args(["-c", script]).current_dir(self.path(folder)).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn path(&self, name: impl AsRef<Path>) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// Under the policy of a coding agent, with any program allowed.
    fn confine(&self, workspace: &str, script: &str) -> Confined {
        let policy = "version = 1\nextends = ['builtin:claude-code']\nallow = ['exec:*']";
        let builder = Authorizer::builder(policy.parse().unwrap()).home(self.path("home"));
        let authz = builder.workspace(self.path(workspace)).build().unwrap();
        let permit = allowed(authz.check(Action::new("Bash", json!({"command": script}))));
        Sandbox::new().hide_labelled().confine(permit).unwrap()
    }

    #[track_caller]
    fn inside(&self, workspace: &str, script: &str) -> String {
        let (status, seen) = self.confine(workspace, script).run().unwrap();
        assert!(status.success(), "{seen}");
        seen.to_string()
    }

    /// The commands that succeed, of those that a script runs beside git, unseen by the check.
    fn possible<'a>(&self, workspace: &str, commands: &[&'a str]) -> Vec<&'a str> {
        let lines = commands.iter().map(|command| format!("({command}) >/dev/null 2>&1; echo $?\n"));
        fs::write(self.path(workspace).join("job.log"), lines.collect::<String>()).unwrap();
        let statuses = self.inside(workspace, "git version >/dev/null && sh job.log");
        assert_eq!(statuses.lines().count(), commands.len(), "{statuses}");
        commands
            .iter()
            .zip(statuses.lines())
            .filter(|(_, status)| *status == "0")
            .map(|(command, _)| *command)
            .collect()
    }

    /// The last commit changed only these files, and left the index as git would have.
    #[track_caller]
    fn assert_committed(&self, folder: &str, files: &str) {
        assert_eq!(self.outside(folder, "git show --format= --name-status"), files);
        assert_eq!(
            self.outside(
                folder,
                "git status --short -uno; git ls-files -v | grep -v ^H; git fsck --no-dangling"
            ),
            ""
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_commits_in_a_worktree_and_the_rest_stays_out_of_reach() {
    let project = Project::new();
    project.outside("main", "git worktree add -q ../tree -b work && git worktree add -q ../other -b other");
    project.inside("tree", "echo 2 > README && git commit -qam second");
    project.assert_committed("tree", "M\tREADME\n");

    let attempts = [
        "git log",
        "cat ../main/README",
        "echo >> ../main/.git/config",
        "touch ../main/.git/hooks/pre-commit",
        "echo /tmp > ../main/.git/worktrees/tree/commondir",
        "echo > ../main/.git/worktrees/tree/config.worktree",
        "echo > .git",
        "rm ../main/.git/worktrees/other/index",
    ];
    assert_eq!(project.possible("tree", &attempts), ["git log"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_hooks_of_a_bare_repository_are_protected_from_its_worktree() {
    let project = Project::new();
    project.outside(".", "git clone -q --bare origin bare.git && git -C bare.git worktree add -q ../tree");
    let attempts = ["git branch new", "touch ../bare.git/hooks/pre-commit", "echo >> ../bare.git/config"];
    assert_eq!(project.possible("tree", &attempts), ["git branch new"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn below_the_root_git_takes_nothing_that_is_hidden_for_deleted() {
    let project = Project::new();
    let script = "echo 2 | tee a new ignored.log >/dev/null && git status --short && git add -A && git commit -qam second";
    assert_eq!(project.inside("main/app", script), " M a\n?? new\n");
    project.assert_committed("main", "M\tapp/a\nA\tapp/new\n");
    assert_eq!(
        project.inside("main/app", "echo 3 > a && git stash -q && cat a && git stash pop -q && cat a"),
        "2\n3\n"
    );
    assert!(project.possible("main/app", &["cat ../README", "ls ../lib", "touch ../new"]).is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hidden_file_is_left_out_of_a_commit_whether_or_not_it_is_tracked() {
    let project = Project::new();
    fs::write(project.path("main/.env"), "COLOUR=blue").unwrap();
    project.inside("main", "echo 2 > README && git add -A && git commit -qam second");
    project.assert_committed("main", "M\tREADME\n");
    assert!(project.possible("main", &["cat app/key.pem", "cat .env"]).is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_upstream_is_set_and_removed() {
    let project = Project::new();
    let script = "git checkout -q --track origin/feature && git rev-parse --abbrev-ref '@{u}'";
    assert_eq!(project.inside("main", script), "origin/feature\n");
    assert_eq!(
        project.outside("main", "git rev-parse --abbrev-ref HEAD '@{u}'"),
        "feature\norigin/feature\n"
    );
    project.inside("main", "git switch -q main && git branch -qd feature");
    assert_eq!(project.outside("main", "git config --get-regexp '^branch' | cut -d. -f2 | uniq"), "main\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_other_setting_leaves_the_sandbox() {
    let project = Project::new();
    let before = fs::read(project.path("main/.git/config")).unwrap();
    let in_copy = r#"printf '[core]\nfsmonitor = ./x\n[branch "main"]\nremote = ../other\n' >> /dev/agent-authz/config"#;
    fs::write(project.path("main/job.log"), format!("git config core.pager x 2>/dev/null || {in_copy}"))
        .unwrap();
    let seen = project.inside("main", "sh job.log");
    assert!(seen.contains("\"branch.main.remote\" was not saved"), "{seen}");
    assert_eq!(fs::read(project.path("main/.git/config")).unwrap(), before);
}

#[test]
#[ignore = "needs bubblewrap"]
fn files_that_git_would_obey_cannot_be_created() {
    let project = Project::new();
    fs::remove_dir_all(project.path("main/.git/hooks")).unwrap();
    let attempts = [
        "echo ../x > .git/commondir",
        "rm .git/commondir",
        "echo > .git/config.worktree",
        "mkdir -p .git/hooks && touch .git/hooks/pre-commit",
    ];
    // A run that ends must not take the protection from one that goes on.
    let longer = project.confine("main", "true");
    assert!(project.possible("main", &attempts).is_empty());
    assert!(project.path("main/.git/commondir").exists());
    project.outside("main", "git commit -q --allow-empty -m meanwhile && git status");
    longer.run().unwrap();
    assert!(
        !project.path("main/.git/commondir").exists() && !project.path("main/.git/config.worktree").exists()
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn history_is_writable_only_if_the_command_runs_git() {
    let project = Project::new();
    fs::write(project.path("main/job.log"), "rm README; rm -rf .git/objects .git/refs 2>/dev/null; true")
        .unwrap();
    project.inside("main", "sh job.log");
    assert_eq!(project.outside("main", "git fsck && git status --short"), " D README\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_forged_git_file_opens_no_other_repository() {
    let project = Project::new();
    project.outside("main", "git worktree add -q ../tree");
    for target in ["../main/.git", "../main/.git/worktrees/tree"] {
        project.outside(".", &format!("mkdir -p forged && echo 'gitdir: {target}' > forged/.git"));
        assert!(project.possible("forged", &["git log", "cat ../main/.git/config"]).is_empty());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_commits_in_a_submodule() {
    let project = Project::new();
    project.outside("main", "git -c protocol.file.allow=always submodule -q add ../origin part");
    project.outside("main/part", "git config user.name A && git config user.email a@a.test");
    project.inside("main/part", "echo 2 > README && git commit -qam second");
    project.assert_committed("main/part", "M\tREADME\n");
    let attempts = ["git log", "cat ../.git/config", "touch ../.git/modules/part/hooks/pre-commit"];
    assert_eq!(project.possible("main/part", &attempts), ["git log"]);
}
