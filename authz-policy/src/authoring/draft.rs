//! A first policy for a list of tools. It is guessed from names, so it is for a person to read, never to trust.

use std::collections::BTreeMap;

use serde_json::Value;

use super::schema::{Guess, properties, role_of, words};
use crate::{policy::Policy, syntax::PRESETS};

const OPENING: &str =
    "# A draft, guessed from the names of tools and arguments. Check each line under [tools] before use.
version = 1
default = \"ask\"
";

/// Each key of the tool's declaration, with its arguments. Where the name does not say, a path is written.
fn declaration<'a>(name: &str, schema: &'a Value) -> BTreeMap<&'static str, Vec<&'a str>> {
    let words = words(name);
    let says = |verbs: &[&str]| words.iter().any(|word| verbs.contains(&word.as_str()));
    let removes = says(&["delete", "remove", "rm", "move", "rename"]);
    let changes = says(&["write", "edit", "create", "update", "replace", "append", "save", "set"]);
    let reads =
        !changes && says(&["read", "get", "list", "view", "show", "stat", "search", "find", "grep", "glob"]);
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for (argument, inner) in properties(schema) {
        let key = match role_of(argument) {
            // A choice among fixed words, such as an editor's `command`, is no shell line and no path.
            _ if inner.get("enum").is_some() => continue,
            None => continue,
            Some(Guess::Key(key)) => key,
            Some(Guess::Path | Guess::Source) if removes => "delete",
            Some(Guess::Path) if reads && says(&["search", "grep"]) => "read_tree",
            Some(Guess::Path) if reads => "read",
            Some(Guess::Source) => "read_tree",
            Some(Guess::Path | Guess::Destination) => "write",
        };
        keys.entry(key).or_default().push(argument);
    }
    if !keys.contains_key("write") {
        keys.remove("content");
    }
    keys
}

impl Policy {
    /// The text of a first policy for these tools, each with the JSON Schema of its arguments.
    ///
    /// It extends each preset whose server is among them. A server's own hints are not consulted.
    pub fn draft(tools: &[(&str, &Value)]) -> String {
        let mut rest: BTreeMap<_, _> = tools.iter().copied().collect();
        let mut extends = Vec::new();
        for (preset, text) in PRESETS.iter().filter(|(name, _)| name.starts_with("mcp-")) {
            let Ok(policy) = text.parse::<Policy>() else { continue };
            let declared: Vec<_> = policy.layers.iter().flat_map(|layer| layer.file.tools.keys()).collect();
            let fits = |name: &str, schema| policy.review(&[(name, schema)]).errors.is_empty();
            let known: Vec<_> = declared
                .iter()
                .filter(|name| rest.get(name.as_str()).is_some_and(|schema| fits(name, schema)))
                .collect();
            if known.len() * 2 > declared.len() {
                rest.retain(|name, _| known.iter().all(|known| known.as_str() != *name));
                extends.push(format!("builtin:{preset}"));
            }
        }
        let declarations: Vec<_> =
            rest.into_iter().map(|(name, schema)| (name, declaration(name, schema))).collect();
        let has = |key| declarations.iter().any(|(_, keys)| keys.contains_key(key));
        extends.extend(has("shell").then(|| "builtin:read-only-shell".into()));

        let quoted = |text: &str| Value::from(text).to_string().replace('\u{7f}', "\\u007f");
        let list =
            |items: Vec<&str>| format!("[{}]", items.into_iter().map(quoted).collect::<Vec<_>>().join(", "));
        let mut text = format!("{OPENING}extends = {}\n", list(extends.iter().map(String::as_str).collect()));
        text.push_str("\nallow = [\"file:read:{workspace}/**\"]\n\n[tools]\n");
        for (name, keys) in declarations {
            let is_bare =
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            let name = if is_bare { name.into() } else { quoted(name) };
            let keys: Vec<_> =
                keys.into_iter().map(|(key, arguments)| format!("{key} = {}", list(arguments))).collect();
            text.push_str(&match keys.as_slice() {
                [] => format!("{name} = {{}}  # effectful: a `tool:` rule decides. Add `read_only = true` if it only looks.\n"),
                keys => format!("{name} = {{ {} }}\n", keys.join(", ")),
            });
        }
        text
    }
}
