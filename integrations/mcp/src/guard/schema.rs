//! Clients validate a result against its tool's output schema, and throw it away if it does not fit. A redacted
//! result must still fit.

use rmcp::model::JsonObject;
use serde_json::Value;

/// What a placeholder in place of a text would break.
const TEXT_CONSTRAINTS: [&str; 4] = ["format", "maxLength", "minLength", "pattern"];
/// Keywords whose value is a schema, or a list of them. Under `not` and `if`, a looser schema would refuse more.
const SUBSCHEMAS: [&str; 11] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "items",
    "prefixItems",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords whose value has a schema under each name.
const NAMED_SUBSCHEMAS: [&str; 5] =
    ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

/// Takes out the constraints on what a text looks like.
pub(super) fn loosen(schema: &mut JsonObject) {
    schema.retain(|keyword, _| !TEXT_CONSTRAINTS.contains(&keyword.as_str()));
    // Choices that differed only in such a constraint now both match.
    if let Some(choices) = schema.remove("oneOf") {
        schema.entry("anyOf").or_insert(choices);
    }
    for (keyword, value) in schema.iter_mut() {
        let inner: Vec<_> = match value {
            Value::Object(named) if NAMED_SUBSCHEMAS.contains(&keyword.as_str()) => {
                named.values_mut().collect()
            }
            _ if !SUBSCHEMAS.contains(&keyword.as_str()) => continue,
            Value::Array(listed) => listed.iter_mut().collect(),
            single => vec![single],
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(loosen);
    }
}

/// Whether the two differ in nothing but the content of texts. Redaction can also turn a number into a text, or
/// rename a key.
pub(super) fn differ_only_in_texts(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::String(_), Value::String(_)) => true,
        (Value::Array(before), Value::Array(after)) => {
            before.len() == after.len()
                && before.iter().zip(after).all(|(one, other)| differ_only_in_texts(one, other))
        }
        (Value::Object(before), Value::Object(after)) => before
            .iter()
            .all(|(key, one)| after.get(key).is_some_and(|other| differ_only_in_texts(one, other))),
        _ => before == after,
    }
}

/// Takes an argument that the gateway fills in out of an input schema.
pub(super) fn hide_argument(schema: &mut JsonObject, name: &str) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.remove(name);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|required| required != name);
    }
}
