//! opencode has no hooks in its settings, so it gets a plugin that runs the hook.

use anyhow::ensure;

const TEMPLATE: &str = include_str!("opencode.js");
const FIRST_WORDS: &str = "// Written by `agent-authz install opencode`";

/// The plugin that runs `command`, or no text if there is none.
pub(super) fn edited(before: &str, command: Option<&[String]>) -> anyhow::Result<String> {
    ensure!(before.trim().is_empty() || before.contains(FIRST_WORDS), "`install` did not write it");
    let Some(command) = command else { return Ok(String::new()) };
    Ok(TEMPLATE.replacen("$TIMEOUT_SECONDS", &super::TIMEOUT_SECONDS.to_string(), 1).replacen(
        "$COMMAND",
        &serde_json::to_string(command)?,
        1,
    ))
}
