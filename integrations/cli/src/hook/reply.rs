//! A hook's answer, in each agent's protocol.

use agent_authz::{Part, Seen};
use serde_json::{Value, json};

use super::{Agent, event::Event};

#[derive(Debug)]
pub(super) enum Reply {
    /// No objection. It is no permission either: the agent's own rules and prompts still apply.
    Proceed,
    /// The call is to run with these arguments, in which withheld values are filled in.
    ProceedWith(Value),
    /// The agent is to put this to the person.
    Ask(String),
    Refuse {
        for_model: String,
        for_person: Option<String>,
    },
    /// The model is to be shown this in place of the call's result.
    Show(Seen),
    /// The model is to be shown nothing of the call's result, but this reason.
    Withhold(String),
}

impl Reply {
    /// What to print, if anything.
    pub(super) fn in_protocol(self, agent: Agent, event: &Event) -> Option<Value> {
        match agent {
            Agent::ClaudeCode => self.for_claude_code(&event.tool_response),
            Agent::Codex => self.for_codex(),
            Agent::GeminiCli | Agent::Opencode => self.for_gemini_cli(),
        }
    }

    fn for_claude_code(self, response: &Value) -> Option<Value> {
        let show = |output| json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}});
        Some(match self {
            Reply::Proceed => return None,
            Reply::ProceedWith(args) => {
                json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": args}})
            }
            Reply::Ask(question) => permission("ask", &question),
            Reply::Refuse { for_model, for_person } => telling(for_person, permission("deny", &for_model)),
            Reply::Show(seen) => match seen.parts() {
                [Part::Json(output)] => show(output.clone()),
                _ => show(in_shape_of(response, &seen.to_string())),
            },
            Reply::Withhold(reason) => telling(Some(reason.clone()), show(in_shape_of(response, &reason))),
        })
    }

    /// Codex takes a bare `allow`, or any `ask`, for a broken hook, and runs the call.
    fn for_codex(self) -> Option<Value> {
        Some(match self {
            Reply::Proceed => return None,
            Reply::ProceedWith(args) => json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": args,
            }}),
            Reply::Ask(question) => permission("deny", &question),
            Reply::Refuse { for_model, for_person } => telling(for_person, permission("deny", &for_model)),
            Reply::Show(seen) => json!({"decision": "block", "reason": seen.to_string()}),
            Reply::Withhold(reason) => json!({"decision": "block", "reason": reason}),
        })
    }

    /// The plugin for opencode reads the same.
    fn for_gemini_cli(self) -> Option<Value> {
        let deny = |reason: String| json!({"decision": "deny", "reason": reason});
        Some(match self {
            Reply::Proceed => return None,
            Reply::ProceedWith(args) => {
                json!({"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": args}})
            }
            Reply::Ask(reason) | Reply::Withhold(reason) => deny(reason),
            Reply::Refuse { for_model, for_person } => telling(for_person, deny(for_model)),
            Reply::Show(seen) => deny(seen.to_string()),
        })
    }
}

fn permission(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason,
    }})
}

/// Adds a message that the agent shows to the person.
fn telling(message: Option<String>, mut reply: Value) -> Value {
    if let (Some(message), Some(fields)) = (message, reply.as_object_mut()) {
        fields.insert("systemMessage".into(), message.into());
    }
    reply
}

/// Claude Code ignores a replacement unless it has the shape of the tool's output. So each text in the output is
/// emptied, except those that tell its shape, and the ones that the model is shown become `notice`.
fn in_shape_of(output: &Value, notice: &str) -> Value {
    match output {
        Value::String(_) => notice.into(),
        Value::Array(items) => {
            let notice_for = |position| if position == 0 { notice } else { "" };
            items.iter().enumerate().map(|(position, item)| in_shape_of(item, notice_for(position))).collect()
        }
        Value::Object(fields) => {
            let replace = |(key, field): (&String, &Value)| match key.as_str() {
                "type" | "mode" | "status" if field.is_string() => (key.clone(), field.clone()),
                "stderr" => (key.clone(), in_shape_of(field, "")),
                _ => (key.clone(), in_shape_of(field, notice)),
            };
            fields.iter().map(replace).collect()
        }
        other => other.clone(),
    }
}
