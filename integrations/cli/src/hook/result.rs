//! How a call ended and what the model is shown of it, from each agent's report.

use agent_authz::{Outcome, Part};
use serde_json::Value;

use super::{Agent, Stage, event::Event};

#[derive(Debug)]
pub(super) struct CallResult {
    ending: Ending,
    pub(super) output: Part,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Succeeded,
    Failed,
    MayBeRunning,
}

impl Ending {
    fn succeeded_if(condition: bool) -> Ending {
        if condition { Ending::Succeeded } else { Ending::Failed }
    }
}

impl CallResult {
    pub(super) fn of(agent: Agent, stage: Stage, event: &Event) -> anyhow::Result<CallResult> {
        let (tool, response) = (event.tool()?, &event.tool_response);
        if stage == Stage::AfterFailedCall {
            let ending = if event.is_interrupt { Ending::MayBeRunning } else { Ending::Failed };
            return Ok(CallResult { ending, output: part(&event.error) });
        }
        Ok(match agent {
            Agent::ClaudeCode => claude_code(tool, response),
            Agent::Codex => codex(tool, response),
            Agent::GeminiCli => gemini_cli(tool, response),
            Agent::Opencode => opencode(tool, response),
        })
    }

    pub(super) fn outcome(&self) -> Outcome {
        match self.ending {
            Ending::Succeeded => Outcome::ok(self.output.clone()),
            Ending::Failed => Outcome::failed(self.output.clone()),
            Ending::MayBeRunning => Outcome::unknown().and(self.output.clone()),
        }
    }
}

fn claude_code(tool: &str, response: &Value) -> CallResult {
    let ending = if is_set(response, "/interrupted") || is_set(response, "/backgroundTaskId") {
        Ending::MayBeRunning
    } else {
        // It explains a status other than 0 that it takes for no failure, such as `grep`'s.
        Ending::succeeded_if(!is_set(response, "/returnCodeInterpretation"))
    };
    // The report of an edit holds the whole file, which the model is not shown.
    let is_edit = matches!(tool, "Edit" | "MultiEdit" | "NotebookEdit" | "Write");
    let is_binary = tool == "Read" && is_set(response, "/file/base64");
    CallResult { ending, output: if is_edit || is_binary { "".into() } else { part(response) } }
}

fn codex(tool: &str, response: &Value) -> CallResult {
    let succeeded = match tool {
        // The exit status is not reported, so a command must not count as a test that passed.
        "Bash" => false,
        "apply_patch" => response.as_str().is_some_and(|text| text.contains("Success. Updated")),
        _ => !is_set(response, "/isError"),
    };
    let output = if tool == "view_image" { "".into() } else { part(response) };
    CallResult { ending: Ending::succeeded_if(succeeded), output }
}

fn gemini_cli(tool: &str, response: &Value) -> CallResult {
    if let Some(message) = response.pointer("/error/message") {
        return CallResult { ending: Ending::Failed, output: part(message) };
    }
    let text = text_in(response.get("llmContent").unwrap_or(response));
    let ending = if tool == "run_shell_command" { gemini_command(&text) } else { Ending::Succeeded };
    CallResult { ending, output: text.into() }
}

/// The status is a line after the output, and is left out if it is 0. So output can feign a failure, but not a success.
fn gemini_command(report: &str) -> Ending {
    let mut lines = report.lines().skip_while(|line| line.starts_with("<untrusted_context"));
    let is_failure = |line: &str| match line.split_once(": ") {
        Some(("Exit Code", status)) => status != "0",
        Some(("Signal", signal)) => signal != "(none)",
        _ => false,
    };
    match lines.next() {
        Some(first) if first.starts_with("Output: ") => Ending::succeeded_if(!lines.any(is_failure)),
        Some(first) if first.starts_with("Command moved to background") => Ending::MayBeRunning,
        _ => Ending::Failed,
    }
}

fn opencode(tool: &str, response: &Value) -> CallResult {
    let succeeded = match tool {
        "bash" => response.pointer("/metadata/exit").is_some_and(|status| status == 0),
        _ => !is_set(response, "/isError"),
    };
    // An MCP tool has `content`.
    let shown = response.get("output").or_else(|| response.get("content")).unwrap_or(response);
    CallResult { ending: Ending::succeeded_if(succeeded), output: text_in(shown).into() }
}

fn is_set(response: &Value, pointer: &str) -> bool {
    !matches!(response.pointer(pointer), None | Some(Value::Null | Value::Bool(false)))
}

fn part(value: &Value) -> Part {
    value.as_str().map_or_else(|| value.clone().into(), Part::from)
}

/// The text of a message's parts, without its images.
fn text_in(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_in).collect::<Vec<_>>().join("\n"),
        _ if is_set(content, "/inlineData") || is_set(content, "/data") => String::new(),
        _ => content.get("text").map_or_else(|| content.to_string(), text_in),
    }
}
