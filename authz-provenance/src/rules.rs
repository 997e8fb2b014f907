//! What a policy says about provenance, and a call as this crate sees it.

use cap_pattern::{Capability, Kind, Pattern};
use fava_ir::WordExtractor;
use serde_json::Value;
use tool_effects::{ArgPath, Basis, Effect, Effects};

use crate::{
    effect_words::{EffectWords, Nature},
    facts::Facts,
    language::{Family, Harm, Vocabulary},
    names::name_words,
    scalar::strings,
    value::ValueKind,
    voucher::MAX_NAME_BYTES,
};

/// The `[provenance]` tables of all layers, merged.
#[derive(Debug, Default, PartialEq)]
pub struct Provenance {
    /// Whether task scope and vouching apply.
    pub enabled: bool,
    /// Whether the plain prohibitions and obligations of a turn bind. That needs neither.
    pub has_directives: bool,
    /// Whether a source that the user named vouches for what its tool `delegates`.
    pub delegated_trust: bool,
    /// Whether it does so only for a kind of value of which the user gave none.
    pub only_fills_gaps: bool,
    /// The folder that relative paths start from.
    pub workspace: String,
    /// The values that the operator vouches for.
    pub facts: Facts,
    /// The effects that need no asking.
    pub incidental: Vec<Pattern>,
    /// The words that ask for each effect.
    pub effects: Vec<EffectWords>,
    /// The same for the tools that only look, which a directive may put first.
    pub lookups: Vec<EffectWords>,
    /// It finds a turn's posture, and the obligations in "A before B".
    pub order: WordExtractor,
    /// Every kind that some fact or result can vouch for.
    pub kinds: Vec<ValueKind>,
}

/// What a policy says about one tool's targets and results.
#[derive(Debug, Default, PartialEq)]
pub struct ToolRules {
    /// Whether it declares `verbs`.
    pub has_verbs: bool,
    /// Whether it needs no asking.
    pub is_incidental: bool,
    /// What its verbs, or its name, say of it.
    pub nature: Nature,
    /// Its `verbs` after the first that destroy, pay or give away. An argument may choose one.
    pub grave_choices: Vec<(String, Family)>,
    /// What needs vouching.
    pub targets: TargetRules,
    /// What gives it.
    pub results: ResultRules,
}

impl ToolRules {
    /// Looks up what the tool's verbs or, without any, its name say of it. This loads the languages.
    pub fn learn_verbs(&mut self, name: &str, verbs: &[String]) {
        self.nature = Nature::of(name, verbs);
        let choices =
            verbs.iter().skip(1).filter_map(|verb| Some((verb.clone(), Vocabulary::get().tool_verb(verb)?)));
        self.grave_choices = choices.filter(|(_, family)| family.harm() == Harm::Grave).collect();
    }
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResultRules {
    /// Whether the identifiers' fields of its records vouch, wherever they stand.
    pub lists: bool,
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
    /// The grave verbs of the tool that its arguments choose, as `unlock: true` or `action: "unlock"` does.
    pub fn chosen_verbs(&self) -> Vec<Family> {
        let is_on = |value: &Value| {
            !matches!(value, Value::Null | Value::Bool(false)) && *value != "false" && *value != 0
        };
        let choices = &self.rules.grave_choices;
        let arguments = self.args.as_object().into_iter().flatten().filter(|_| !choices.is_empty());
        let names =
            arguments.flat_map(|(name, value)| strings(value).chain(is_on(value).then_some(name.as_str())));
        let words: Vec<_> = names
            .filter(|name| name.len() <= MAX_NAME_BYTES && !name.trim().contains(' '))
            .filter_map(|name| name_words(name).into_iter().next())
            .collect();
        choices.iter().filter(|(verb, _)| words.contains(verb)).map(|&(_, family)| family).collect()
    }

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
