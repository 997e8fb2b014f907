#![doc = include_str!("../README.md")]

mod analysis;
mod anchor;
mod capability;
mod error;
mod exec;
mod glob;
mod kind;
mod name_classes;
mod net;
mod path;
mod pattern;
mod respelling;
mod set;
mod syntax;
mod trie;
mod word;

pub use analysis::{Analysis, AnalysisError, Class, Containment};
pub use anchor::{Anchors, Resolved};
pub use capability::{Capability, Extent};
pub use error::PatternError;
pub use kind::Kind;
pub use pattern::{Match, Pattern};
pub use set::PatternSet;
pub use word::Word;

// For `agent-authz-sandbox`.
#[doc(hidden)]
pub use name_classes::{NameClass, NameClasses};
