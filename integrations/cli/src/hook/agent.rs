//! The coding agents that can be guarded.

use std::{env, fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Agent {
    ClaudeCode,
    Codex,
    GeminiCli,
    Opencode,
}

impl Agent {
    /// Whether a hook can have it put a question to the person. Codex runs a call whose hook asks. Gemini CLI has an
    /// `ask` that its reference does not mention, and skips it for a tool that has no prompt of its own.
    pub(crate) fn can_ask(self) -> bool {
        self == Agent::ClaudeCode
    }

    /// Where Claude Code was started. It runs hooks wherever its last `cd` led; the others run them where they started.
    pub(crate) fn project_folder(self) -> Option<PathBuf> {
        let folder = env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        folder.filter(|folder| self == Agent::ClaudeCode && folder.is_absolute())
    }

    /// An environment variable that it sets for the commands that it runs.
    pub(crate) fn marker(self) -> &'static str {
        match self {
            Agent::ClaudeCode => "CLAUDECODE",
            Agent::Codex => "CODEX_THREAD_ID",
            Agent::GeminiCli => "GEMINI_CLI",
            Agent::Opencode => "OPENCODE",
        }
    }
}

/// Its name on the command line, which is also its preset's.
impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Agent::ClaudeCode => "claude-code",
            Agent::Codex => "codex",
            Agent::GeminiCli => "gemini-cli",
            Agent::Opencode => "opencode",
        })
    }
}
