//! Rules that do nothing, and policies that allow too much.

use std::{collections::BTreeSet, fmt};

use authz_policy::{
    Verdict,
    compile::{CompiledPolicy, LEVELS, Property, Rule, RuleKind},
};
use cap_pattern::{Analysis, AnalysisError, Containment, Kind, Pattern};
use fava_smt::proof::Limits;
use ifc_lattice::Mark;

use crate::{
    answer::{Conclusion, Example},
    conclude::conclude,
    confirm::{Replay, Replayers},
    query::Query,
    tool_shape::ToolShape,
};

/// Destinations that only a catch-all rule lets through.
const OUTSIDERS: [&str; 2] = ["net:outsider.example", "send:someone@outsider.example"];

/// Something in a policy that its author is unlikely to want.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    kind: FindingKind,
    place: String,
    message: String,
    example: Option<Example>,
}

/// What sort of thing a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindingKind {
    /// A rule applies to no call.
    Dead,
    /// Other rules decide all that a rule covers.
    Shadowed,
    /// What an obligation waits for can never happen.
    Unmeetable,
    /// Private data, untrusted input and an open sink meet, with no approval.
    Trifecta,
    /// A check reached a limit, and so may have missed something.
    Unchecked,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            FindingKind::Dead => "dead",
            FindingKind::Shadowed => "shadowed",
            FindingKind::Unmeetable => "unmeetable",
            FindingKind::Trifecta => "trifecta",
            FindingKind::Unchecked => "unchecked",
        })
    }
}

impl Finding {
    fn new(kind: FindingKind, place: &str, message: impl Into<String>) -> Finding {
        Finding { kind, place: place.into(), message: message.into(), example: None }
    }

    /// What sort of thing it is.
    pub fn kind(&self) -> FindingKind {
        self.kind
    }

    /// The rule, as `file:line`, or the file.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Calls that show it.
    pub fn example(&self) -> Option<&Example> {
        self.example.as_ref()
    }
}

/// Rules that do nothing, obligations that cannot be met, and ways for private data to reach an outsider.
pub fn lint<R: Replay>(
    policy: &CompiledPolicy,
    replayer: &R,
    limits: Limits,
) -> Result<Vec<Finding>, R::Error> {
    let mut findings = Vec::new();
    // A preset is meant to be partly overridden, and a rule without a line is not the author's.
    let is_own =
        |rule: &Rule| !rule.citation.name.starts_with("builtin:") && rule.citation.name.contains(':');
    for (at, rule) in policy.rules.iter().enumerate().filter(|(_, rule)| is_own(rule)) {
        findings.extend(unlabelled(policy, rule));
        for pattern in &rule.patterns {
            let unchecked = |error: AnalysisError| {
                Finding::new(FindingKind::Unchecked, &rule.citation.name, error.to_string())
            };
            findings.extend(idle(policy, at, rule, pattern).unwrap_or_else(|error| Some(unchecked(error))));
        }
    }
    let ask = |property: &Property| {
        let query = Query { is_agent_alone: true, ..Query::of_property(policy, property, limits) };
        conclude(&query, &Replayers { new: replayer, old: None })
    };
    for fact in &policy.watched_facts {
        let awaits =
            |rule: &Rule| matches!(&rule.kind, RuleKind::Require { fact: name, .. } if *name == fact.name);
        let Some(rule) = policy.rules.iter().find(|rule| awaits(rule)) else { continue };
        findings.extend(
            match ask(&Property {
                never: fact.terms.passed.clone(),
                even_if_approved: true,
                ..Property::default()
            })? {
                Conclusion::Proved => {
                    let passed: Vec<_> =
                        fact.terms.passed.iter().map(|pattern| format!("`{pattern}`")).collect();
                    let message =
                        format!("it waits for {}, which no sequence of calls can run", passed.join(" or "));
                    Some(Finding::new(FindingKind::Unmeetable, &rule.citation.name, message))
                }
                other => unchecked(other, &rule.citation.name),
            },
        );
    }
    let never = OUTSIDERS.iter().filter_map(|sink| sink.parse().ok()).collect();
    let name = &policy.name;
    findings.extend(
        match ask(&Property {
            never,
            carrying: vec![Mark::Untrusted, Mark::Sensitive],
            ..Property::default()
        })? {
            Conclusion::Refuted(example) => {
                let message =
                    "a session that has seen private and untrusted data can reach an outsider unasked";
                Some(Finding { example: Some(example), ..Finding::new(FindingKind::Trifecta, name, message) })
            }
            other => unchecked(other, name),
        },
    );
    Ok(findings)
}

fn unchecked(conclusion: Conclusion, place: &str) -> Option<Finding> {
    let cause = match conclusion {
        Conclusion::Exhausted(cause) => cause,
        Conclusion::NothingWithin(steps) => format!("only sequences of up to {steps} calls were checked"),
        _ => return None,
    };
    Some(Finding::new(FindingKind::Unchecked, place, cause))
}

/// A flow rule about a tag that nothing in the policy gives.
fn unlabelled(policy: &CompiledPolicy, rule: &Rule) -> Option<Finding> {
    let RuleKind::Forbid { labels, .. } = &rule.kind else { return None };
    let is_given = |mark: &Mark| {
        LEVELS.contains(mark)
            || policy.rules.iter().any(|rule| rule.kind == RuleKind::Label(mark.clone()))
            || policy
                .tools
                .values()
                .any(|tool| tool.returns.iter().flatten().any(|given| given.mark == *mark))
    };
    let missing = labels.iter().find(|mark| !is_given(mark))?;
    Some(Finding::new(
        FindingKind::Dead,
        &rule.citation.name,
        format!("no rule or tool gives the label `{missing}`"),
    ))
}

/// Why one pattern of the rule at `at` makes no difference, if it makes none.
fn idle(
    policy: &CompiledPolicy,
    at: usize,
    rule: &Rule,
    pattern: &Pattern,
) -> Result<Option<Finding>, AnalysisError> {
    let found =
        |kind, why: &str| Ok(Some(Finding::new(kind, &rule.citation.name, format!("`{pattern}` {why}"))));
    let is_within = |others: &[&Rule]| {
        let patterns = others.iter().flat_map(|other| &other.patterns).chain(&rule.except);
        let patterns: Vec<_> = patterns.cloned().collect();
        Analysis::new().containment(pattern, &patterns).map(|answer| answer == Containment::Within)
    };
    if !rule.except.is_empty() && is_within(&[])? {
        return found(FindingKind::Dead, "lies within its own `except`");
    }
    if rule.kind == RuleKind::Allow && !can_be_named(policy, pattern) {
        return found(FindingKind::Dead, "is of a kind that no declared tool has");
    }
    let mut stronger: Vec<_> = (policy.rules.iter().enumerate())
        .filter(|&(place, other)| place != at && other.when.is_none() && other.except.is_empty())
        // Of two equal rules, the first stands.
        .filter(|&(place, other)| {
            overrides(&other.kind, &rule.kind)
                || other.kind == rule.kind
                    && (place < at || !other.patterns.contains(pattern))
                    && rule.kind != RuleKind::Trust
        })
        .map(|(_, other)| &**other)
        .collect();
    if stronger.is_empty() || !is_within(&stronger)? {
        return Ok(None);
    }
    // Halving finds one rule to blame among hundreds, if one is enough.
    while stronger.len() > 1 {
        let (first, second) = stronger.split_at(stronger.len() / 2);
        stronger = match (is_within(first)?, is_within(second)?) {
            (true, _) => first.into(),
            (_, true) => second.into(),
            _ => return found(FindingKind::Shadowed, "is already decided by several other rules together"),
        };
    }
    let places: BTreeSet<_> = stronger.iter().map(|other| &*other.citation.name).collect();
    found(FindingKind::Shadowed, &format!("is already decided by {}", Vec::from_iter(places).join(", ")))
}

/// Whether `stronger` leaves `weaker` nothing to decide.
fn overrides(stronger: &RuleKind, weaker: &RuleKind) -> bool {
    let RuleKind::Restrict { ring, verdict } = *stronger else { return false };
    match *weaker {
        RuleKind::Allow => ring == 0,
        RuleKind::Restrict { ring: other, verdict: less } => {
            ring <= other && verdict >= less && stronger != weaker
        }
        // Not a flow rule: that also binds a command whose destination is unknown, which a denial does not.
        RuleKind::Require { .. } => ring == 0 && verdict == Verdict::Deny,
        _ => false,
    }
}

/// The built-in tools can reach files, programs and hosts whatever the policy declares.
fn can_be_named(policy: &CompiledPolicy, pattern: &Pattern) -> bool {
    let &[kind @ (Kind::Send | Kind::Credential)] = pattern.kinds() else { return true };
    let declared = policy.tools.values().filter(|tool| !tool.is_built_in);
    declared.map(|tool| ToolShape::of(tool, &policy.analyzer)).any(|tool| {
        tool.named.contains(&kind)
            || tool.always.iter().chain(&tool.sometimes).any(|fixed| fixed.kind() == kind)
    })
}
