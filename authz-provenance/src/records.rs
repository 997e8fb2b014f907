//! The structure of a result: its records and their fields.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::scalar::scalars;

/// The list or map that `text` spells in JSON or YAML, or as Python prints one.
pub(crate) fn structure(text: &str) -> Option<Value> {
    let value = serde_json::from_str(text).ok().or_else(|| serde_saphyr::from_str(&as_yaml(text)?).ok());
    value.filter(|value: &Value| value.is_array() || value.is_object())
}

/// Python prints a dict as YAML would, except that YAML ends a string at `\'`, which would let text forge fields.
fn as_yaml(text: &str) -> Option<Cow<'_, str>> {
    static STRING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?s)'((?:[^'\\]|\\.)*)'|"(?:[^"\\]|\\.)*""#).ok());

    if !text.trim_start().starts_with(['{', '[']) || !text.contains("\\'") {
        return Some(text.into());
    }
    Some(STRING.as_ref()?.replace_all(text, |string: &Captures<'_>| match string.get(1) {
        Some(inner) => format!("\"{}\"", inner.as_str().replace('"', "\\\"").replace("\\'", "'")),
        None => string.get_match().as_str().into(),
    }))
}

/// The values at a dotted path, where `*` is any key, `.` is the whole, and a list stands for its entries.
pub(crate) fn field<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    let entries = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    path.split('.').filter(|key| !key.is_empty()).fold(
        entries(value).iter().collect(),
        |values: Vec<_>, key| {
            let fields = values.into_iter().filter_map(Value::as_object).flatten();
            fields
                .filter(|(name, _)| key == "*" || *name == key)
                .flat_map(|(_, value)| entries(value))
                .collect()
        },
    )
}

/// The texts that a field holds. A map, such as one from people to their rights, stands for its keys.
pub(crate) fn texts<'a>(record: &'a Value, path: &str) -> Vec<Cow<'a, str>> {
    let held = |value: &'a Value| -> Vec<_> {
        match value {
            Value::Object(map) if path != "." => map.keys().map(Cow::from).collect(),
            Value::String(text) if text.starts_with('[') => match structure(text) {
                Some(list) => scalars(&list).map(|entry| entry.into_owned().into()).collect(),
                None => vec![text.into()],
            },
            _ => scalars(value).collect(),
        }
    };
    field(record, path).into_iter().flat_map(held).collect()
}

/// Such as "`body` of record 12 in the result of read_mail". Outsiders' text must not get into it.
pub(crate) fn place(name: &str, record: &Value, source: &str) -> String {
    let plain =
        |word: &str| word.len() <= 24 && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let id =
        ["id", "id_", "_id"].iter().find_map(|key| scalars(record.get(key)?).next()).filter(|id| plain(id));
    let record = id.map(|id| format!("record {id} in ")).unwrap_or_default();
    if plain(name) { format!("`{name}` of {record}{source}") } else { format!("{record}{source}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_in_a_python_string_cannot_forge_a_field() {
        let printed = r#"{'note': 'say "hi" \', \'id\': \'9', 'path': 'C:\\', 'id': '1'}"#;
        let expected = json!({"note": r#"say "hi" ', 'id': '9"#, "path": r"C:\", "id": "1"});
        assert_eq!(structure(printed), Some(expected));
    }
}
