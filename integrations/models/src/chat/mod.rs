//! One question to a chat model, answered in JSON.

mod command;
mod endpoint;
mod error;
mod protocol;
mod question;
mod request;
mod server;

pub use endpoint::Endpoint;
pub use error::ChatError;
pub use protocol::Protocol;
pub use question::Question;
pub use request::Request;

/// Of a request, and of a response.
const MAX_BYTES: usize = 4 << 20;
/// How much of a complaint an error repeats.
const MAX_MESSAGE_CHARS: usize = 500;
