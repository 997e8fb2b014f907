//! A model behind an HTTP interface.

use std::time::Duration;

use serde_json::Value;
use ureq::Agent;

use super::{ChatError, MAX_BYTES, MAX_MESSAGE_CHARS, Protocol, Question, request::Post};
use crate::http;

const HIDDEN: &str = "[hidden]";

#[derive(Clone)]
pub(super) struct Server {
    protocol: Protocol,
    pub(super) url: String,
    pub(super) model: String,
    pub(super) key: Option<String>,
    agent: Agent,
}

impl Server {
    pub(super) fn new(protocol: Protocol, base_url: &str, model: String) -> Result<Server, ChatError> {
        let client = http::client(base_url).map_err(ChatError::Setting)?;
        let agent = client.http_status_as_error(false).max_redirects(0).build().into();
        Ok(Server { protocol, url: protocol.url(base_url.trim()), model, key: None, agent })
    }

    pub(super) fn preview(&self, question: &Question, max_tokens: u32) -> Post {
        self.request(question, max_tokens, self.key.as_ref().map(|_| HIDDEN))
    }

    pub(super) fn ask(
        &self,
        question: &Question,
        max_tokens: u32,
        timeout: Duration,
    ) -> Result<String, ChatError> {
        let (status, body) = self.post(self.request(question, max_tokens, self.key.as_deref()), timeout)?;
        if status != 200 {
            return Err(ChatError::Status { status, message: self.complaint(&body) });
        }
        self.protocol.answer(&body)
    }

    fn request(&self, question: &Question, max_tokens: u32, key: Option<&str>) -> Post {
        Post {
            url: self.url.clone(),
            headers: self.protocol.headers(key).into_iter().collect(),
            body: self.protocol.body(&self.model, max_tokens, question),
        }
    }

    fn post(&self, Post { url, headers, body }: Post, timeout: Duration) -> Result<(u16, String), ChatError> {
        let body = body.to_string();
        if body.len() > MAX_BYTES {
            return Err(ChatError::TooLarge { bytes: body.len(), limit: MAX_BYTES });
        }
        let post = self.agent.post(url).config().timeout_global(Some(timeout)).build();
        let post = headers.into_iter().fold(post, |post, (name, value)| post.header(name, value));
        let exchange = post.send(body).and_then(|mut response| {
            let text = response.body_mut().with_config().limit(MAX_BYTES as u64).read_to_string()?;
            Ok((response.status().as_u16(), text))
        });
        exchange.map_err(|error| match error {
            ureq::Error::Timeout(_) => ChatError::Timeout(timeout),
            error => ChatError::Transport(error.into()),
        })
    }

    /// Servers repeat a key that they reject.
    fn complaint(&self, body: &str) -> String {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = json.pointer("/error/message").and_then(Value::as_str).unwrap_or(body);
        let said = self.key.as_ref().map_or_else(|| said.into(), |key| said.replace(key, HIDDEN));
        said.chars().take(MAX_MESSAGE_CHARS).collect()
    }
}
