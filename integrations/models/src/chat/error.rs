use std::{error::Error, time::Duration};

/// Why a chat model gave no usable answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChatError {
    /// The URL or the key cannot be used.
    #[error("{0}")]
    Setting(&'static str),
    /// The request is past the limit, and was not sent.
    #[error("the request has {bytes} bytes, and the limit is {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// The deadline passed.
    #[error("the model did not answer within {0:?}")]
    Timeout(Duration),
    /// The connection failed.
    #[error("the request to the model failed: {0}")]
    Transport(Box<dyn Error + Send + Sync>),
    /// The server answered with an error, or with a redirect.
    #[error("the endpoint answered with status {status}: {message}")]
    #[non_exhaustive]
    Status {
        /// The HTTP status.
        status: u16,
        /// The start of what the server said, without the API key.
        message: String,
    },
    /// The model, or a filter in front of it, declined.
    #[error("the model refused to answer")]
    Refused,
    /// The answer was cut off.
    #[error("the model's answer was cut off at its limit of tokens")]
    Truncated,
    /// The answer is not in the form that was asked for.
    #[error("the model's answer makes no sense: {0}")]
    Nonsense(String),
}

impl From<serde_json::Error> for ChatError {
    fn from(error: serde_json::Error) -> ChatError {
        ChatError::Nonsense(error.to_string())
    }
}
