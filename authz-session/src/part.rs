use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One piece of a tool's output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Part {
    /// Text.
    Text(String),
    /// Structured data.
    Json(Value),
    /// Anything else, such as an image. It is labelled with the rest, but not read.
    Opaque {
        /// Such as `image/png`.
        media_type: String,
        /// The content.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
}

impl From<String> for Part {
    fn from(text: String) -> Part {
        Part::Text(text)
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Part {
        Part::Text(text.into())
    }
}

impl From<Value> for Part {
    fn from(json: Value) -> Part {
        Part::Json(json)
    }
}

impl Part {
    #[doc(hidden)]
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Part::Text(text) => text.into(),
            Part::Json(json) => json.to_string().into(),
            Part::Opaque { media_type, bytes } => format!("[{media_type}, {} bytes]", bytes.len()).into(),
        }
    }
}

pub fn text_of(parts: &[Part]) -> Cow<'_, str> {
    match parts {
        [only] => only.text(),
        _ => parts.iter().map(Part::text).collect::<Vec<_>>().join("\n").into(),
    }
}
