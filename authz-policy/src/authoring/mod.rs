//! Writes a policy for a list of tools, and checks one against such a list.

mod argument;
mod declaration;
mod definition;
mod infer;
mod purpose;
mod review;
mod schema;
mod text;

pub use definition::ToolDefinition;
pub use review::Review;
pub use text::inline_toml;
