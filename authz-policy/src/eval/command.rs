//! The one command that a call runs, for a sandbox to start.

use serde_json::Value;
use tool_effects::Role;

use super::call::Call;
use crate::compile::CompiledPolicy;

impl CompiledPolicy {
    /// The program that `call` runs, with its arguments, and the folder that it runs in. There is none unless
    /// the call is exactly one command.
    pub fn command(&self, call: &Call<'_>) -> Option<(Vec<String>, String)> {
        // Under a choice, the argument that holds a command may not be the one that was judged.
        let arguments = call.tool.filter(|tool| !tool.has_choices())?.spec.arguments();
        let values = |wanted| -> Vec<&Value> {
            let paths = arguments.iter().filter(|(role, _)| *role == wanted);
            paths.flat_map(|(_, path)| path.select(call.args())).collect()
        };
        let words = match values(Role::Shell).as_slice() {
            [Value::String(script)] => ["bash", "-c", "--", script].map(String::from).into(),
            [Value::Array(words)] if !words.is_empty() => {
                words.iter().map(|word| word.as_str().map(String::from)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let start = self.analyzer.resolve(call.cwd.unwrap_or(".")).ok()?;
        let folder = match values(Role::Cwd).as_slice() {
            [] | [Value::Null] => start,
            [Value::String(folder)] => self.analyzer.resolve_from(&start, folder).ok()?,
            _ => return None,
        };
        Some((words, folder))
    }
}
