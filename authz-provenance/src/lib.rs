#![doc = include_str!("../README.md")]

mod facts;
mod origins;
mod prose;
mod records;
mod results;
mod rules;
mod scalar;
mod scope;
mod speech;
mod targets;
mod value;

// These serve `authz-policy` and `agent-authz`, which pin this crate's version.
#[doc(hidden)]
pub use self::{
    facts::Facts,
    origins::{Fingerprint, Origins, ProvenanceDelta},
    results::Lookup,
    rules::{Provenance, ResultRules, TargetRules, ToolCall, ToolRules},
    scalar::scalars,
    scope::Scope,
    targets::{Unvouched, Vouching},
    value::ValueKind,
};
