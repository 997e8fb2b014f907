use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smallvec::SmallVec;

const MAX_DEPTH: usize = 32;

/// A place in a call's arguments: `path`, `message.to` or `edits[].path`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ArgPath {
    text: Box<str>,
    hops: Box<[Hop]>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Hop {
    Key(Box<str>),
    Each,
}

/// Why a text is not an [`ArgPath`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not an argument path such as `path`, `message.to` or `edits[].path`")]
pub struct ArgPathError(String);

impl ArgPath {
    /// The name of the top-level argument.
    pub fn root(&self) -> &str {
        self.text.split(['.', '[']).next().unwrap_or_default()
    }

    /// The values at this place. Nulls, and places that are missing, yield nothing.
    pub fn select<'a>(&self, args: &'a Value) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.lookup(args).0.into_iter()
    }

    /// Whether each value on the way to this place is absent or has the shape that the path expects. If not,
    /// [`select`](Self::select) may have missed something that the tool will find.
    pub fn fits(&self, args: &Value) -> bool {
        self.lookup(args).1
    }

    #[inline]
    pub(crate) fn lookup<'a>(&self, args: &'a Value) -> (SmallVec<[&'a Value; 2]>, bool) {
        // Nearly every argument is at the top.
        if let ([Hop::Key(key)], Value::Object(map)) = (&*self.hops, args) {
            let found = map.get(&**key).filter(|value| !value.is_null());
            return (
                found.map_or_else(SmallVec::new, |value| SmallVec::from_buf_and_len([value; 2], 1)),
                true,
            );
        }
        let mut found = SmallVec::new();
        let fits = collect(&self.hops, args, &mut found);
        (found, fits)
    }

    /// Has `edit` change the text at this place, or each text of the list there.
    pub fn edit_texts(&self, args: &mut Value, edit: &mut dyn FnMut(&mut String)) {
        edit_texts(&self.hops, args, edit);
    }

    /// Replaces JSON sent as a string by what it encodes, on the way to this place and at it.
    pub(crate) fn decode(&self, args: &mut Value) {
        decode(&self.hops, args);
    }
}

fn collect<'a>(hops: &[Hop], value: &'a Value, found: &mut SmallVec<[&'a Value; 2]>) -> bool {
    match (hops, value) {
        (_, Value::Null) => true,
        ([], _) => {
            found.push(value);
            true
        }
        ([Hop::Key(key), rest @ ..], Value::Object(map)) => {
            map.get(&**key).is_none_or(|inner| collect(rest, inner, found))
        }
        ([Hop::Each, rest @ ..], Value::Array(items)) => {
            items.iter().filter(|item| !collect(rest, item, found)).count() == 0
        }
        _ => false,
    }
}

fn edit_texts(hops: &[Hop], value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match (hops, value) {
        ([], Value::String(text)) => edit(text),
        ([Hop::Key(key), rest @ ..], Value::Object(map)) => {
            map.get_mut(&**key).into_iter().for_each(|inner| edit_texts(rest, inner, edit))
        }
        ([Hop::Each, rest @ ..] | rest @ [], Value::Array(items)) => {
            items.iter_mut().for_each(|item| edit_texts(rest, item, edit))
        }
        _ => {}
    }
}

/// The list that `value` holds as a string, if it does.
#[inline]
pub(crate) fn encoded_list(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with('['))?;
    serde_json::from_str(text).ok()
}

fn decode(hops: &[Hop], value: &mut Value) {
    let inner = if hops.is_empty() {
        encoded_list(value)
    } else {
        value.as_str().and_then(|text| serde_json::from_str(text).ok())
    };
    if let Some(inner @ (Value::Array(_) | Value::Object(_))) = inner {
        *value = inner;
    }
    match (hops, value) {
        ([Hop::Key(key), rest @ ..], Value::Object(map)) => {
            map.get_mut(&**key).into_iter().for_each(|inner| decode(rest, inner))
        }
        ([Hop::Each, rest @ ..], Value::Array(items)) => items.iter_mut().for_each(|item| decode(rest, item)),
        _ => {}
    }
}

impl FromStr for ArgPath {
    type Err = ArgPathError;

    fn from_str(text: &str) -> Result<Self, ArgPathError> {
        let mut hops = Vec::new();
        for part in text.split('.') {
            let key = part.trim_end_matches("[]");
            hops.push(Hop::Key(key.into()));
            hops.extend(std::iter::repeat_n(Hop::Each, (part.len() - key.len()) / 2));
            if key.is_empty() || key.contains(['[', ']']) || hops.len() > MAX_DEPTH {
                return Err(ArgPathError(crate::doubt::excerpt(text)));
            }
        }
        Ok(Self { text: text.into(), hops: hops.into() })
    }
}

impl TryFrom<String> for ArgPath {
    type Error = ArgPathError;

    fn try_from(text: String) -> Result<Self, ArgPathError> {
        text.parse()
    }
}

impl From<ArgPath> for String {
    fn from(path: ArgPath) -> Self {
        path.text.into()
    }
}

impl fmt::Display for ArgPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
