//! Tool lists, as MCP, OpenAI and Anthropic write them.

use serde_json::Value;

/// Where a list stands: in a JSON-RPC response, in a result or a request, in OpenAI's older request, or alone.
const LISTS: [&str; 4] = ["/result/tools", "/tools", "/functions", ""];
const SCHEMA_KEYS: [&str; 3] = ["inputSchema", "input_schema", "parameters"];

/// What a tool's provider says about it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ToolDefinition<'a> {
    pub name: &'a str,
    /// All of it, without the wrapper that OpenAI puts around it.
    pub whole: &'a Value,
    pub(crate) description: &'a str,
    /// The JSON Schema of its arguments, or null.
    pub input: &'a Value,
    /// That of its result, or null.
    pub(crate) output: &'a Value,
    pub(crate) read_only_hint: Option<bool>,
}

impl<'a> ToolDefinition<'a> {
    pub(crate) fn new(name: &'a str, input: &'a Value) -> ToolDefinition<'a> {
        ToolDefinition {
            name,
            whole: &Value::Null,
            description: "",
            input,
            output: &Value::Null,
            read_only_hint: None,
        }
    }

    /// The tools of a list. An error is the JSON pointer of what is at fault, and the cause.
    pub fn all_in(list: &'a Value) -> Result<Vec<ToolDefinition<'a>>, (String, &'static str)> {
        let found = LISTS.iter().find_map(|&pointer| Some((pointer, list.pointer(pointer)?.as_array()?)));
        let (pointer, tools) =
            found.ok_or((String::new(), "expected a list of tools, or an object with `tools`"))?;
        let read =
            |(index, tool)| ToolDefinition::read(tool).map_err(|cause| (format!("{pointer}/{index}"), cause));
        tools.iter().enumerate().map(read).filter_map(Result::transpose).collect()
    }

    /// There is none for a tool that the model's provider runs itself, such as `{"type": "web_search"}`.
    fn read(tool: &'a Value) -> Result<Option<ToolDefinition<'a>>, &'static str> {
        let kind = tool.get("type").and_then(Value::as_str);
        let tool = kind.and_then(|kind| tool.get(kind)).or_else(|| tool.get("function")).unwrap_or(tool);
        let name = match tool.get("name") {
            Some(Value::String(name)) if !name.is_empty() => name,
            Some(_) => return Err("a tool's `name` is empty, or is not text"),
            None if kind.is_some_and(|kind| !["function", "custom"].contains(&kind)) => return Ok(None),
            None if tool.is_object() => return Err("missing field `name`"),
            None => return Err("expected a tool: an object with a `name`"),
        };
        Ok(Some(ToolDefinition {
            name,
            whole: tool,
            description: tool.get("description").and_then(Value::as_str).unwrap_or_default(),
            input: SCHEMA_KEYS.iter().find_map(|key| tool.get(key)).unwrap_or(&Value::Null),
            output: tool.get("outputSchema").unwrap_or(&Value::Null),
            read_only_hint: tool.pointer("/annotations/readOnlyHint").and_then(Value::as_bool),
        }))
    }
}
