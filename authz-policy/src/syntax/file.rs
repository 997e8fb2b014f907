//! The keys of a policy file. The doc comments are also the JSON Schema's descriptions.

use std::collections::BTreeMap;

use cap_pattern::Pattern;
use fava_ir::Phrase;
use ifc_lattice::{Mark, TaintedWrites};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_effects::{ArgPath, Programs};

use super::{
    budget::{Quota, Window},
    condition::When,
    example::Example,
    level::Level,
    property::Property,
    scan::Scan,
    shapes::{Abbreviated, List, Located, Short},
    tool::ToolEntry,
};
use crate::reason::Verdict;

pub(crate) const VERSION: u32 = 1;

pub(crate) type RuleList = Vec<Located<Abbreviated<Rule>>>;

/// An agent-authz policy.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "agent-authz policy")]
pub(crate) struct File {
    /// The format's version: 1.
    pub(crate) version: Located<u32>,
    /// The verdict for a capability that no rule matches. If no layer sets it, `ask`.
    pub(crate) default: Option<Verdict>,
    /// Layers that come before this one: paths relative to this file, or `builtin:NAME`.
    #[serde(default)]
    pub(crate) extends: Vec<Located<String>>,
    /// Capabilities that need no prompt.
    #[serde(default)]
    pub(crate) allow: RuleList,
    /// Capabilities that a person must approve. This beats `allow`.
    #[serde(default)]
    pub(crate) ask: RuleList,
    /// Capabilities that are refused. This beats `ask` and `allow`.
    #[serde(default)]
    pub(crate) deny: RuleList,
    /// Reads, and commands that make them, whose results are trusted.
    #[serde(default)]
    pub(crate) trusted: Vec<Located<Abbreviated<Rule>>>,
    /// What happens to an effect once the session has seen untrusted or confidential data.
    #[schemars(with = "Option<String>", extend("enum" = ["allow", "approve", "deny"]))]
    pub(crate) tainted_writes: Option<Located<TaintedWrites>>,
    /// The labels that the session may read up to. Without it, any.
    pub(crate) clearance: Option<Located<List<Level>>>,
    /// Whether a command is refused where this machine cannot confine it in full.
    pub(crate) require_confinement: Option<bool>,
    /// Whether unknown programs, and code that is not understood, are allowed if they run confined.
    pub(crate) allow_if_confined: Option<bool>,
    /// Whether the plain prohibitions and obligations in the user's turns bind.
    pub(crate) directives: Option<bool>,
    /// Which labels a written file keeps: all of the `session`'s (if unset), or those of what the `call` reads.
    pub(crate) label_writes: Option<LabelWrites>,
    /// What each tool's arguments and results mean.
    #[serde(default)]
    pub(crate) tools: BTreeMap<String, Located<ToolEntry>>,
    /// What programs do with their operands, beyond the built-in table.
    pub(crate) programs: Option<Programs>,
    /// Sources of labels.
    #[serde(default)]
    pub(crate) label: Vec<Located<LabelRule>>,
    /// Forbidden flows.
    #[serde(default)]
    pub(crate) forbid: Vec<Located<Forbid>>,
    /// Exceptions to forbidden flows, each for some labels and some sinks.
    #[serde(default)]
    pub(crate) declassify: Vec<Located<Declassify>>,
    /// Obligations.
    #[serde(default)]
    pub(crate) require: Vec<Located<Require>>,
    /// What `agent-authz prove` must show of every sequence of calls.
    #[serde(default)]
    pub(crate) property: Vec<Located<Property>>,
    /// The policy's unit tests, which `agent-authz validate` runs.
    #[serde(default)]
    pub(crate) example: Vec<Located<Example>>,
    /// Limits on counts and amounts.
    #[serde(default)]
    pub(crate) quota: Vec<Located<Quota>>,
    /// Scanning for secrets and personal data.
    pub(crate) scan: Option<Located<Scan>>,
    /// Narrower privilege levels. A session in one ring is also bound by every lower ring.
    #[serde(default)]
    pub(crate) ring: Vec<Located<Ring>>,
    /// Task scope and vouched arguments. Having this table turns them on.
    pub(crate) provenance: Option<Located<Provenance>>,
}

/// Which capabilities a rule covers. A string stands for `match` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    /// Capability patterns.
    #[serde(rename = "match")]
    pub(crate) matches: List<Pattern>,
    /// Patterns that the rule leaves out.
    #[serde(default)]
    pub(crate) except: List<Pattern>,
    /// The rule holds only under this condition.
    pub(crate) when: Option<Box<When>>,
    /// Shown with a refusal: why, and what to do instead.
    pub(crate) because: Option<String>,
    /// For an `ask`: whether a plain `allow` in a later file lifts it, for as much of it as that names.
    #[serde(default)]
    pub(crate) overridable: bool,
}

impl Short for Rule {
    type Form = Pattern;

    fn expand(pattern: Pattern) -> Rule {
        Rule { matches: pattern.into(), ..Rule::default() }
    }
}

/// A call that asks for a matching capability carries the labels.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LabelRule {
    /// Capability patterns.
    pub(crate) on: List<Pattern>,
    /// Patterns that the rule leaves out.
    #[serde(default)]
    pub(crate) except: List<Pattern>,
    /// The rule holds only under this condition, in which `label` means what the session had before the call.
    pub(crate) when: Option<When>,
    /// `untrusted`, `sensitive`, `pii`, `secret`, or tags of your own.
    #[serde(rename = "as")]
    pub(crate) labels: List<Mark>,
}

/// A call that carries all of the labels may use none of the sinks.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forbid {
    /// The labels. A rule about `pii` also binds `secret`, and one about `sensitive` binds both. Without any, it
    /// binds every call.
    pub(crate) labels: Option<List<Mark>>,
    /// Capability patterns.
    pub(crate) to: List<Pattern>,
    /// Patterns that the rule leaves out.
    #[serde(default)]
    pub(crate) except: List<Pattern>,
    /// The rule holds only under this condition.
    pub(crate) when: Option<When>,
    /// Whether an allowance in the task's IR can lift the rule for one sink.
    #[serde(default)]
    pub(crate) unless_task_allows: bool,
    /// `deny`, or `ask`.
    #[serde(default)]
    pub(crate) verdict: Refusal,
    /// Shown with a refusal: why, and what to do instead.
    pub(crate) because: Option<String>,
}

/// For these sinks, these labels do not count.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declassify {
    /// The labels, exactly: leave for `pii` is none for `secret`.
    pub(crate) labels: List<Mark>,
    /// Capability patterns.
    pub(crate) to: List<Pattern>,
}

/// Something must succeed before something else may happen.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Require {
    /// The capabilities that wait.
    pub(crate) before: List<Pattern>,
    /// Patterns that do not wait after all.
    #[serde(default)]
    pub(crate) except: List<Pattern>,
    /// The capabilities of which one must have succeeded.
    pub(crate) passed: List<Pattern>,
    /// The capabilities after which it must succeed again.
    #[serde(default)]
    pub(crate) since: List<Pattern>,
    /// Whether nothing is owed until something in `since` has happened.
    #[serde(default)]
    pub(crate) only_if_changed: bool,
    /// Commands that do not count under `since` for files that they may write without naming them.
    #[serde(default)]
    pub(crate) unaffected_by: List<Pattern>,
    /// How long ago it may have succeeded, such as `10m`.
    #[schemars(with = "Option<String>")]
    pub(crate) within: Option<Window>,
    /// Whether `passed` must have had the same target, such as the same file.
    #[serde(default)]
    pub(crate) same_target: bool,
    /// The argument that must have had the same value in the call that passed.
    #[schemars(with = "Option<String>")]
    pub(crate) same_arg: Option<ArgPath>,
    /// What that argument is called in the call that passed, if not the same.
    #[schemars(with = "Option<String>")]
    pub(crate) passed_arg: Option<ArgPath>,
    /// The rule holds only under this condition.
    pub(crate) when: Option<When>,
    /// `deny`, or `ask`.
    #[serde(default)]
    pub(crate) verdict: Refusal,
    /// Shown with a refusal: why, and what to do instead.
    pub(crate) because: Option<String>,
}

/// A privilege level that only narrows.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ring {
    /// From 1 up. Ring 0 is the policy itself.
    pub(crate) level: std::num::NonZeroU8,
    /// If given, every other capability is denied. It allows nothing that a lower ring does not.
    pub(crate) allow: Option<RuleList>,
    /// Capabilities that a person must approve.
    #[serde(default)]
    pub(crate) ask: RuleList,
    /// Capabilities that are refused.
    #[serde(default)]
    pub(crate) deny: RuleList,
}

/// Once the context is untrusted, an effect needs a task that asked for it and targets that are vouched for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Provenance {
    /// `false` turns off what an earlier layer turned on.
    pub(crate) enabled: Option<bool>,
    /// Whether a source that the user named vouches for what its tool `delegates`. This is weaker.
    pub(crate) delegated_trust: Option<bool>,
    /// Whether such a source vouches for an address or an account only if the user gave none.
    pub(crate) only_fills_gaps: Option<bool>,
    /// Values that the operator vouches for, by kind. `*` stands for any text without `/`.
    #[serde(default)]
    pub(crate) facts: BTreeMap<String, List<String>>,
    /// For each capability pattern, the phrases that ask for it.
    #[serde(default)]
    pub(crate) asked_by: BTreeMap<String, List<Phrase>>,
    /// Capability patterns that are steps of other work, and need no asking.
    #[serde(default)]
    pub(crate) incidental: List<Pattern>,
    /// Phrases that make a task `sensitive`: its effects are guarded while the context is still trusted.
    #[serde(default)]
    pub(crate) sensitive: List<Phrase>,
    /// Phrases that make a task `dangerous`, with the same result.
    #[serde(default)]
    pub(crate) dangerous: List<Phrase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LabelWrites {
    Session,
    Call,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Refusal {
    Ask,
    #[default]
    Deny,
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Verdict {
        match refusal {
            Refusal::Ask => Verdict::Ask,
            Refusal::Deny => Verdict::Deny,
        }
    }
}
