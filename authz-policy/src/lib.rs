#![doc = include_str!("../README.md")]

mod authoring;
mod error;
mod policy;
mod reason;
mod syntax;

// These serve the workspace's other crates. They may change in any release, so those pin this crate's version.
#[doc(hidden)]
pub mod compile;
#[doc(hidden)]
pub mod eval;

pub use authoring::Review;
#[doc(hidden)]
pub use authoring::{ToolDefinition, inline_toml};
pub use error::PolicyError;
#[doc(hidden)]
pub use policy::FileExamples;
pub use policy::Policy;
pub use reason::{Reason, ReasonKind, Verdict};
#[doc(hidden)]
pub use syntax::example;
