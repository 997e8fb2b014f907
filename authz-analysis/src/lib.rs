#![doc = include_str!("../README.md")]

mod abstract_model;
mod answer;
mod classes;
mod conclude;
mod concrete_search;
mod confirm;
mod counting;
mod encoding;
mod lint;
mod monitor;
mod query;
mod samples;
mod symbolic_policy;
mod symbols;
#[cfg(test)]
mod tests;
mod tool_shape;
mod unmodelled;

pub use self::{
    answer::{Answer, Conclusion, Example, Step},
    lint::{Finding, FindingKind},
};
// These serve `agent-authz`, which pins this crate's version.
#[doc(hidden)]
pub use self::{
    conclude::{diff, prove},
    confirm::{Replay, Replayed},
    lint::lint,
};
