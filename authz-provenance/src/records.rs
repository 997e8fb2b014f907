//! The records of a result, and the fields that a policy names.

use std::borrow::Cow;

use serde_json::Value;

use crate::{documents::nested_list, scalar::scalars};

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
            Value::String(text) => match nested_list(text) {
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
