#![doc = include_str!("../README.md")]

mod conversation;
mod directives;
mod documents;
mod effect_words;
mod facts;
mod language;
mod listing;
mod lookup;
#[doc(hidden)]
pub mod names;
mod origins;
mod prose;
mod reader;
mod records;
mod requests;
mod results;
mod rules;
mod scalar;
mod scope;
mod senders;
mod source;
mod speech;
mod targets;
mod value;
mod voucher;
mod vouching;

// These serve `authz-policy` and `agent-authz`, which pin this crate's version.
#[doc(hidden)]
pub use self::{
    conversation::Reading,
    directives::{
        Content, Directive, Lift, Permission, Prerequisite, RuleFile, Sample, Selection, TurnDirectives,
    },
    effect_words::{EffectWords, Nature},
    facts::Facts,
    language::{Family, Harm, Vocabulary},
    lookup::Lookup,
    origins::{Fingerprint, Origins, ProvenanceDelta},
    reader::ResultReading,
    results::ToolResult,
    rules::{Provenance, ResultRules, TargetRules, ToolCall, ToolRules},
    scalar::scalars,
    scope::{Proposal, Request, Scope, Turn},
    source::Source,
    value::ValueKind,
    vouching::{Attempt, Doubt, Unvouched, Vouching},
};
