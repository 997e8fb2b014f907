#![doc = include_str!("../README.md")]

mod chat;
mod extract;
mod http;
mod leak;
#[cfg(feature = "candle")]
mod local;

// For the command line, which asks questions of its own.
#[doc(hidden)]
pub use chat::Question;
pub use chat::{ChatError, Endpoint, Protocol, Request};
pub use extract::ModelExtractor;
pub use leak::LeakCheck;
#[cfg(feature = "candle")]
pub use local::{Classifier, Embedder, Hub, ModelError, Ner};
