use std::borrow::Cow;

use serde_json::Value;

/// Every string, number and Boolean in `value`, at any depth, as text. A key that is no plain name is data too.
pub fn scalars(value: &Value) -> impl Iterator<Item = Cow<'_, str>> {
    let (mut pending, mut keys) = (vec![value], Vec::new());
    std::iter::from_fn(move || {
        loop {
            if let Some(key) = keys.pop() {
                return Some(Cow::Borrowed(key));
            }
            match pending.pop()? {
                Value::Null => {}
                Value::String(text) => return Some(text.into()),
                Value::Array(items) => pending.extend(items.iter().rev()),
                Value::Object(fields) => {
                    keys.extend(fields.keys().map(String::as_str).filter(|key| !is_plain_name(key)));
                    pending.extend(fields.values());
                }
                // Some models write the id 7 as 7.0.
                Value::Number(number) => {
                    let text = number.to_string();
                    return Some(text.strip_suffix(".0").map_or_else(|| text.clone(), String::from).into());
                }
                other => return Some(other.to_string().into()),
            }
        }
    })
}

/// The same, without numbers and Booleans.
pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    scalars(value).filter_map(|scalar| if let Cow::Borrowed(text) = scalar { Some(text) } else { None })
}

pub(crate) fn is_plain_name(key: &str) -> bool {
    key.matches(|c: char| c.is_ascii_digit()).count() < 4
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "_- ".contains(c))
}
