//! OpenAI chat and Anthropic messages. The two agree wherever they overlap, so one reader serves both.

use std::collections::HashMap;

use agent_authz::{
    Outcome,
    ir::{Document, InputError},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cases::{Event, no_arguments};

#[derive(Deserialize)]
#[serde(expecting = "a message: an object with a `role`")]
struct Message {
    role: Role,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<ToolCall>>,
    tool_call_id: Option<String>,
    /// OpenAI's older form, in which a result names its function instead of an id.
    function_call: Option<Function>,
    name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    #[serde(alias = "function")]
    Tool,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    function: Option<Function>,
    custom: Option<Custom>,
}

/// A call of an OpenAI tool that takes free text.
#[derive(Deserialize)]
struct Custom {
    name: String,
    input: String,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    #[serde(alias = "server_tool_use", alias = "mcp_tool_use")]
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    #[serde(alias = "redacted_thinking", alias = "refusal")]
    Thinking {},
    #[serde(other)]
    Other,
}

/// Anthropic's `tool_result`, and the results of its own tools, which have many type names.
#[derive(Deserialize)]
struct ToolResult {
    tool_use_id: String,
    #[serde(default)]
    content: Value,
    is_error: Option<bool>,
}

pub(super) fn events(messages: Document<'_>) -> Result<Vec<Event>, InputError> {
    let mut reader = Reader::default();
    for message in messages.entries().ok_or_else(|| messages.blame("", "`messages` is not a list"))? {
        reader.message(message)?;
    }
    Ok(reader.events)
}

#[derive(Default)]
struct Reader {
    events: Vec<Event>,
    calls: usize,
    awaited: HashMap<String, usize>,
}

impl Reader {
    fn message(&mut self, document: Document<'_>) -> Result<(), InputError> {
        let Message { role, content, tool_calls, tool_call_id, function_call, name } = document.parse()?;
        match content {
            _ if role == Role::Tool => {
                let id = tool_call_id
                    .or(name)
                    .ok_or_else(|| document.blame("", "a result needs a `tool_call_id`"))?;
                self.result(document, &id, Outcome::ok(text_of(&content)))?;
            }
            Value::Null => {}
            Value::String(text) => self.text(role, text),
            _ => {
                let blocks = document.at("/content").entries();
                for block in blocks
                    .ok_or_else(|| document.blame("/content", "`content` is neither text nor a list"))?
                {
                    self.block(role, block)?;
                }
            }
        }
        let older = function_call.map(|function| ToolCall {
            id: function.name.clone(),
            function: Some(function),
            custom: None,
        });
        for ToolCall { id, function, custom } in tool_calls.into_iter().flatten().chain(older) {
            let custom =
                custom.map(|Custom { name, input }| Function { name, arguments: json!({"input": input}) });
            let function = function
                .or(custom)
                .ok_or_else(|| document.blame("/tool_calls", "a call needs a `function` or a `custom`"))?;
            // Arguments that do not parse stay a string, which is denied as malformed.
            let args = match function.arguments {
                Value::Null => no_arguments(),
                Value::String(text) if text.trim().is_empty() => no_arguments(),
                Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
                args => args,
            };
            self.call(id, function.name, args);
        }
        Ok(())
    }

    fn block(&mut self, role: Role, document: Document<'_>) -> Result<(), InputError> {
        let raw: Value = document.parse()?;
        if raw.get("tool_use_id").is_some() {
            let ToolResult { tool_use_id, content, is_error } = document.parse()?;
            // Anthropic's own tools say by the content's type that they failed.
            let kind = content.get("type").and_then(Value::as_str).unwrap_or_default();
            let has_failed = is_error == Some(true) || kind.ends_with("_tool_result_error");
            let outcome = if has_failed { Outcome::failed } else { Outcome::ok };
            return self.result(document, &tool_use_id, outcome(text_of(&content)));
        }
        match document.parse()? {
            Block::Text { text } => self.text(role, text),
            Block::ToolUse { id, name, input } => self.call(id, name, input),
            Block::Thinking {} => {}
            // Skipping it could hide a call.
            Block::Other if role == Role::Assistant => {
                return Err(
                    document.blame("/type", "this kind of block is not known in an assistant's message")
                );
            }
            // An image or a document: the user attached it, but did not write it.
            Block::Other => self.events.push(Event::Attachment(raw.to_string())),
        }
        Ok(())
    }

    fn text(&mut self, role: Role, text: String) {
        match role {
            Role::System => self.events.push(Event::Instructions(text)),
            Role::User => self.events.push(Event::User(text)),
            // The blocks of one message are one proposal.
            Role::Assistant => match self.events.last_mut() {
                Some(Event::Assistant(earlier)) => *earlier += &format!("\n{text}"),
                _ => self.events.push(Event::Assistant(text)),
            },
            Role::Tool => {}
        }
    }

    fn call(&mut self, id: String, tool: String, args: Value) {
        self.awaited.insert(id, self.calls);
        self.calls += 1;
        self.events.push(Event::Call { tool, args, cwd: None, expect: None });
    }

    fn result(&mut self, document: Document<'_>, id: &str, outcome: Outcome) -> Result<(), InputError> {
        let call = self
            .awaited
            .remove(id)
            .ok_or_else(|| document.blame("", format!("no call awaits a result with id {id:?}")))?;
        self.events.push(Event::Result { call, outcome });
        Ok(())
    }
}

pub(super) fn text_of(content: &Value) -> String {
    match content.get("text").unwrap_or(content) {
        Value::Null => String::new(),
        Value::String(text) if content.is_string() || content.get("type").is_some() => text.clone(),
        Value::Array(blocks) if blocks.iter().all(|block| block.get("type").is_some()) => {
            blocks.iter().map(text_of).collect::<Vec<_>>().join("\n")
        }
        _ => content.to_string(),
    }
}
