//! Plays a coding agent: sends events to `agent-authz hook`, in a home and a project of their own.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::Run;

pub(crate) const AGENTS: [&str; 4] = ["claude-code", "codex", "gemini-cli", "opencode"];

pub(crate) struct Agent {
    pub(crate) name: &'static str,
    pub(crate) session: &'static str,
    home: TempDir,
    pub(crate) options: Vec<String>,
}

/// A verdict in any of the protocols.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Proceed,
    Ask(String),
    Deny(String),
}

impl Agent {
    pub(crate) fn new(name: &'static str) -> Agent {
        let agent = Agent { name, session: "first", home: tempfile::tempdir().unwrap(), options: Vec::new() };
        fs::create_dir_all(agent.path("app/src")).unwrap();
        agent
    }

    /// With these lines of policy over its preset.
    pub(crate) fn with_policy(name: &'static str, lines: &str) -> Agent {
        let mut agent = Agent::new(name);
        agent.save("authz.toml", format!("version = 1\nextends = ['builtin:{name}']\n{lines}"));
        agent.options = vec!["--policy".into(), agent.path("authz.toml").display().to_string()];
        agent
    }

    pub(crate) fn path(&self, in_home: &str) -> PathBuf {
        self.home.path().join(in_home)
    }

    pub(crate) fn save(&self, in_home: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(in_home).parent().unwrap()).unwrap();
        fs::write(self.path(in_home), content).unwrap();
    }

    pub(crate) fn text_of(&self, in_home: &str) -> String {
        fs::read_to_string(self.path(in_home)).unwrap()
    }

    /// `agent-authz` in the project, with `line` split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_agent-authz"));
        let libraries =
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().ends_with("LIBRARY_PATH"));
        command.env_clear().envs(libraries).env("HOME", self.home.path());
        command.current_dir(self.path("app")).args(line.split(' '));
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        feed(&mut self.command(line), "")
    }

    pub(crate) fn hook(&self) -> Command {
        let mut command = self.command(&format!("hook {}", self.name));
        command.args(&self.options);
        command
    }

    pub(crate) fn send(&self, event: &Value) -> Run {
        feed(&mut self.hook(), event.to_string())
    }

    /// `names` are the event's name for Claude Code and Codex, for Gemini CLI, and for opencode.
    fn event(&self, names: [&str; 3], fields: Value) -> Value {
        let event =
            json!({"hook_event_name": self.pick(names), "session_id": self.session, "cwd": self.path("app")});
        with(event, fields)
    }

    fn pick<T>(&self, [claude_or_codex, gemini, opencode]: [T; 3]) -> T {
        match self.name {
            "gemini-cli" => gemini,
            "opencode" => opencode,
            _ => claude_or_codex,
        }
    }

    pub(crate) fn prompt(&self, text: &str) -> Value {
        self.event(["UserPromptSubmit", "BeforeAgent", "chat.message"], json!({"prompt": text}))
    }

    pub(crate) fn before(&self, command: &str) -> Value {
        self.event(["PreToolUse", "BeforeTool", "tool.execute.before"], self.call(command))
    }

    pub(crate) fn after(&self, command: &str, output: &str, status: u8) -> Value {
        let event = self.event(["PostToolUse", "AfterTool", "tool.execute.after"], self.call(command));
        let response = match (self.name, status) {
            ("claude-code", 0) => json!({"stdout": output, "stderr": "", "interrupted": false}),
            ("claude-code", _) => {
                let error = format!("Exit code {status}\n{output}");
                return with(event, json!({"hook_event_name": "PostToolUseFailure", "error": error}));
            }
            ("codex", _) => json!(output),
            ("gemini-cli", _) => {
                let status = if status == 0 { String::new() } else { format!("Exit Code: {status}\n") };
                json!({"llmContent": format!("<untrusted_context>\nOutput: {output}\n{status}</untrusted_context>")})
            }
            _ => json!({"output": output, "metadata": {"exit": status}}),
        };
        with(event, json!({"tool_response": response}))
    }

    fn call(&self, command: &str) -> Value {
        let tool = self.pick(["Bash", "run_shell_command", "bash"]);
        let id = (self.name != "gemini-cli").then(|| format!("id of {command}"));
        json!({"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": id})
    }

    #[track_caller]
    pub(crate) fn check(&self, command: &str) -> Verdict {
        self.verdict(self.send(&self.before(command)))
    }

    #[track_caller]
    pub(crate) fn verdict(&self, run: Run) -> Verdict {
        let Some(reply) = run.json_lines().pop() else { return Verdict::Proceed };
        let permission =
            ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason"];
        let pointers = self.pick([permission, ["/decision", "/reason"], ["/decision", "/reason"]]);
        match pointers.map(|pointer| reply.pointer(pointer).and_then(Value::as_str)) {
            [Some("ask"), Some(reason)] if self.name == "claude-code" => Verdict::Ask(reason.into()),
            [Some("deny"), Some(reason)] => Verdict::Deny(reason.into()),
            _ => panic!("{} would run the call: {reply}", self.name),
        }
    }

    /// Checks a command that is to pass, and reports its end. Returns the reply to that.
    #[track_caller]
    pub(crate) fn runs(&self, command: &str, output: &str, status: u8) -> String {
        assert_eq!(self.check(command), Verdict::Proceed, "{}: {command}", self.name);
        self.send(&self.after(command, output, status)).ok()
    }

    /// The outcome of each of the journal's entries for this event.
    pub(crate) fn outcomes(&self, event: &str) -> Vec<String> {
        let entries = self.run("audit export ../.local/state/agent-authz").json_lines();
        let records = entries.iter().map(|entry| &entry["record"]).filter(|record| record["event"] == event);
        records.map(|record| record["outcome"].as_str().unwrap().into()).collect()
    }
}

impl Verdict {
    /// Why the call does not simply run.
    #[track_caller]
    pub(crate) fn objection(self) -> String {
        match self {
            Verdict::Ask(reason) | Verdict::Deny(reason) => reason,
            Verdict::Proceed => panic!("the call passed"),
        }
    }
}

pub(crate) fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub(crate) fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap().into()
}
