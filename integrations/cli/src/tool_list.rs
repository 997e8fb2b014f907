use std::path::Path;

use agent_authz::ir::Document;
use authz_policy::ToolDefinition;
use serde_json::Value;

use crate::input;

/// Reads a list of tools. What is wrong with one is blamed on its line.
pub(crate) fn load(path: &Path) -> anyhow::Result<Value> {
    let (name, text) = (path.display().to_string(), input::read(path)?);
    let document = Document::new(&name, &text);
    let list = document.parse()?;
    ToolDefinition::all_in(&list).map_err(|(pointer, cause)| document.blame(&pointer, cause))?;
    Ok(list)
}
