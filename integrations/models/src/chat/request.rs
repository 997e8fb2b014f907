use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

/// What would be sent to a model, for review: serialize it. `[hidden]` stands in place of the API key.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Request(pub(super) Form);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Form {
    Post(Post),
    Run { command: Vec<String>, input: String },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Post {
    pub(super) url: String,
    pub(super) headers: BTreeMap<&'static str, String>,
    pub(super) body: Value,
}
