//! What a policy says about provenance, and a call as this crate sees it.

use cap_pattern::{Capability, Kind, Pattern};
use fava_ir::WordExtractor;
use serde_json::Value;
use tool_effects::{ArgPath, Basis, Effect, Effects};

use crate::{facts::Facts, value::ValueKind};

/// The `[provenance]` tables of all layers, merged.
#[derive(Debug, Default, PartialEq)]
pub struct Provenance {
    /// Whether anything here applies.
    pub enabled: bool,
    /// Whether a source that the user named vouches for what its tool `delegates`.
    pub delegated_trust: bool,
    /// The folder that relative paths start from.
    pub workspace: String,
    /// The values that the operator vouches for.
    pub facts: Facts,
    /// The effects that need no asking.
    pub incidental: Vec<Pattern>,
    /// It knows the phrases that ask for each effect.
    pub extractor: WordExtractor,
    /// Every kind that some fact or result can vouch for.
    pub kinds: Vec<ValueKind>,
}

/// What a policy says about one tool's targets and results.
#[derive(Debug, Default, PartialEq)]
pub struct ToolRules {
    /// What needs vouching.
    pub targets: TargetRules,
    /// What gives it.
    pub results: ResultRules,
}

/// Which of a tool's arguments pick its target.
#[derive(Debug, Default, PartialEq)]
pub struct TargetRules {
    /// Each such argument, with its kind of value.
    pub arguments: Vec<(ArgPath, ValueKind)>,
    /// Whether `arguments` already covers the recipients, under a kind of the policy's choosing.
    pub covers_recipients: bool,
    /// The arguments in which links are targets. Without a list, all of a call that sends anything.
    pub links: Option<Vec<ArgPath>>,
    /// Whether the call writes text of its own choosing somewhere.
    pub authors: bool,
}

/// What a tool's results vouch for.
#[derive(Debug, Default, PartialEq)]
pub struct ResultRules {
    /// The field that holds the records.
    pub records: Option<String>,
    /// The fields that outsiders cannot write.
    pub vouches: Vec<(String, ValueKind)>,
    /// The arguments that choose what is returned. Without a list, all.
    pub lookup: Option<Vec<ArgPath>>,
    /// The fields whose text vouches, if the user named the source.
    pub delegates: Vec<(String, ValueKind)>,
    /// The arguments that name the source.
    pub named_by: Vec<(ArgPath, ValueKind)>,
    /// The fields that say who wrote a record.
    pub author: Vec<(String, ValueKind)>,
}

/// A call of a tool.
#[derive(Clone, Copy, Debug)]
pub struct ToolCall<'a> {
    /// What the policy says about the tool.
    pub rules: &'a ToolRules,
    /// The arguments.
    pub args: &'a Value,
    /// What it does, unless its arguments are malformed.
    pub effects: Option<&'a Effects>,
    /// Whether it runs a command line.
    pub is_shell: bool,
}

impl<'a> ToolCall<'a> {
    fn all_effects(&self) -> impl Iterator<Item = &'a Effect> {
        self.effects.into_iter().flat_map(Effects::iter)
    }

    pub(crate) fn stated_effects(&self) -> impl Iterator<Item = &'a Effect> {
        self.all_effects().filter(|effect| effect.basis() == Basis::Stated)
    }

    pub(crate) fn reads(&self) -> impl Iterator<Item = &'a Capability> {
        let capabilities = self.all_effects().map(Effect::capability);
        capabilities.filter(|capability| matches!(capability.kind(), Kind::FileRead | Kind::FileDelete))
    }

    pub(crate) fn writes(&self) -> impl Iterator<Item = &'a Capability> {
        self.all_effects().map(Effect::capability).filter(|capability| capability.kind() == Kind::FileWrite)
    }
}
