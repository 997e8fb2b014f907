//! `agent-authz install`: registers the hook in a coding agent's settings.

mod plugin;
mod settings;

use std::{
    env, fs,
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use agent_authz::Policy;
use anyhow::{Context, ensure};
use similar::TextDiff;

use crate::{
    hook::{
        Agent,
        options::{HookOptions, absolute},
    },
    input,
    terminal::{plain, say},
};

const PROGRAM: &str = "agent-authz";
/// How long the agent waits for the hook. It is longer than the hook takes to give up.
const TIMEOUT_SECONDS: u32 = 60;

#[derive(Debug, clap::Args)]
pub(crate) struct Install {
    #[command(flatten)]
    hook: HookOptions,
    /// Change the settings of the project in the current folder, and not the user's.
    #[arg(long)]
    project: bool,
    /// Show the change, and do not make it.
    #[arg(long)]
    dry_run: bool,
    /// Take the hook out again.
    #[arg(long)]
    undo: bool,
}

impl Install {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let file = if self.project { project_file(self.hook.agent)? } else { user_file(self.hook.agent)? };
        let before = if file.try_exists()? { input::read(&file)? } else { String::new() };
        let command = if self.undo { None } else { Some(self.hook_command()?) };
        let after = match self.hook.agent {
            Agent::Opencode => plugin::edited(&before, command.as_deref()),
            agent => settings::edited(&before, agent, command.as_deref()),
        };
        let after = after.with_context(|| format!("{} was left as it is", file.display()))?;
        let name = plain(&file.to_string_lossy());
        if after == before {
            say(format_args!("The hook is {} in {name}.", if self.undo { "not" } else { "already" }))?;
            return Ok(ExitCode::SUCCESS);
        }
        // Before anything is printed, so that a reader who has gone cannot stop it.
        if !self.dry_run {
            save(&file, &after).with_context(|| format!("cannot write {name}"))?;
        }
        let diff = TextDiff::from_lines(&before, &after).unified_diff().header(&name, &name).to_string();
        diff.lines().try_for_each(|line| say(plain(&line.replace('\t', "    "))))?;
        say(match self.hook.agent {
            _ if self.dry_run => "Nothing was changed: this was a dry run.",
            _ if self.undo => "The hook is removed. Sessions that are running may keep it until they end.",
            Agent::Codex => {
                "The hook is installed. Codex skips it until you trust it: start Codex, and open /hooks."
            }
            _ => "The hook is installed. It guards the sessions that you start from now on.",
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// The hook's command line, once it is known that its options work.
    fn hook_command(&self) -> anyhow::Result<Vec<String>> {
        let HookOptions { agent, policy, judging, .. } = &self.hook;
        let policy = Policy::load(policy.clone().unwrap_or_else(|| format!("builtin:{agent}").into()))?;
        judging.builder(policy)?.build()?;
        Ok([vec![absolute(&this_program()?)?, "hook".into()], self.hook.words()?].concat())
    }
}

/// By its name on the `PATH` if it has one: a package manager's link outlasts an upgrade, and its target does not.
fn this_program() -> io::Result<PathBuf> {
    let program = env::current_exe()?.canonicalize()?;
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut names = env::split_paths(&folders).map(|folder| folder.join(PROGRAM));
    Ok(names.find(|name| name.canonicalize().is_ok_and(|target| target == program)).unwrap_or(program))
}

fn user_file(agent: Agent) -> anyhow::Result<PathBuf> {
    // The variable that moves the agent's folder, that folder in the home folder, and the file in it.
    let (variable, usual, file) = match agent {
        Agent::ClaudeCode => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
        Agent::Codex => ("CODEX_HOME", ".codex", "hooks.json"),
        Agent::GeminiCli => ("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        Agent::Opencode => ("XDG_CONFIG_HOME", ".config", "opencode/plugins/agent-authz.js"),
    };
    let moved = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = moved.or_else(|| Some(env::home_dir()?.join(usual))).context("there is no home folder")?;
    Ok(folder.join(file))
}

fn project_file(agent: Agent) -> io::Result<PathBuf> {
    path::absolute(match agent {
        // The command names paths of this machine, so it stays out of the file that a team shares.
        Agent::ClaudeCode => ".claude/settings.local.json",
        Agent::Codex => ".codex/hooks.json",
        Agent::GeminiCli => ".gemini/settings.json",
        Agent::Opencode => ".opencode/plugins/agent-authz.js",
    })
}

/// Replaces a file in one step, and keeps its permissions and the links that lead to it. With no text, removes it.
fn save(file: &Path, text: &str) -> anyhow::Result<()> {
    if text.is_empty() {
        return Ok(fs::remove_file(file)?);
    }
    if !file.try_exists()? {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        return Ok(fs::write(file, text)?);
    }
    let target = file.canonicalize()?;
    let permissions = target.metadata()?.permissions();
    ensure!(!permissions.readonly(), "it is read-only");
    let mut new = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}
