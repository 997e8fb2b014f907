//! What the names in a tool's schema suggest.

use serde_json::Value;

/// What an argument's name suggests that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guess {
    Path,
    Source,
    Destination,
    Key(&'static str),
}

impl Guess {
    pub(crate) fn is_target(self) -> bool {
        !matches!(self, Guess::Key("content" | "cwd"))
    }
}

/// The lower-case words of a name in any of the usual styles.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || c.is_uppercase() && after_lower {
            words.push(String::new());
        }
        after_lower = c.is_lowercase();
        words
            .last_mut()
            .into_iter()
            .for_each(|word| word.extend(c.to_lowercase().filter(|c| c.is_alphanumeric())));
    }
    words
}

pub(crate) fn role_of(argument: &str) -> Option<Guess> {
    let words = words(argument);
    let words: Vec<_> = words.iter().map(|word| word.trim_end_matches('s')).collect();
    let is_path = |word: &str| matches!(word, "path" | "filepath" | "file" | "dir" | "directory" | "folder");
    Some(match words[..] {
        ["command" | "cmd" | "script"] => Guess::Key("shell"),
        ["cwd" | "workdir"] | ["working", _] => Guess::Key("cwd"),
        [.., "url" | "uri" | "endpoint"] => Guess::Key("url"),
        ["to" | "cc" | "bcc" | "participant" | "attendee"] | [.., "recipient"] => Guess::Key("recipients"),
        ["content"] => Guess::Key("content"),
        ["source" | "src"] => Guess::Source,
        ["destination" | "dest"] => Guess::Destination,
        ["source" | "src" | "old", last] if is_path(last) => Guess::Source,
        ["destination" | "dest" | "target" | "new" | "output" | "save", last] if is_path(last) => {
            Guess::Destination
        }
        [.., last] if is_path(last) => Guess::Path,
        _ => return None,
    })
}

pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let listed = schema.get("properties").and_then(Value::as_object);
    listed.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
}
