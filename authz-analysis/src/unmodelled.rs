//! The parts of a policy that can refuse calls, and that the model does not spell out. Answers name them, and a
//! comparison holds only where they are unchanged or stricter.

use std::{collections::BTreeSet, sync::Arc};

use authz_policy::compile::{
    Atom, CompiledPolicy, Condition, LEVELS, Once, Quota, Rule, RuleKind, ScanSettings, Tool,
};
use cap_pattern::{Capability, Pattern};
use tool_effects::{ArgPath, Programs};

use crate::{symbolic_policy::returned_marks, symbols::LabelSources};

pub(crate) enum Unmodelled<'a> {
    Scan(&'a ScanSettings),
    Programs(&'a [Programs]),
    Confinement,
    LabelsOnWrites,
    Directives,
    Provenance(&'a CompiledPolicy),
    Once(&'a str, &'a Once),
    Quota(&'a Quota),
}

/// How much of something a part lets through.
pub(crate) struct Limit<'a> {
    pub(crate) on: Vec<Pattern>,
    pub(crate) most: f64,
    /// The argument that counts. Without it, calls do.
    pub(crate) amount: Option<&'a ArgPath>,
}

pub(crate) fn parts(policy: &CompiledPolicy) -> Vec<Unmodelled<'_>> {
    // Every field is named, so that a new one does not compile until it is modelled or listed here.
    let CompiledPolicy {
        programs,
        tools,
        quotas,
        provenance,
        scan,
        requires_confinement,
        labels_writes_by_session,
        // The model has these.
        rules: _,
        access: _,
        trusted: _,
        flows: _,
        clearance: _,
        watched_facts: _,
        said_facts: _,
        // `conclude` proves nothing of a policy that sets it.
        allows_if_confined: _,
        // These follow from the others.
        name: _,
        analyzer: _,
        screen: _,
    } = policy;
    let mut parts = vec![Unmodelled::Scan(scan), Unmodelled::Programs(programs)];
    parts.extend(requires_confinement.then_some(Unmodelled::Confinement));
    parts.extend(labels_writes_by_session.then_some(Unmodelled::LabelsOnWrites));
    parts.extend(provenance.has_directives.then_some(Unmodelled::Directives));
    parts.extend(provenance.enabled.then_some(Unmodelled::Provenance(policy)));
    let mut once: Vec<_> =
        tools.iter().filter_map(|(name, tool)| Some((name, tool.once.as_ref()?))).collect();
    once.sort_by_key(|&(name, _)| name);
    parts.extend(once.into_iter().map(|(name, once)| Unmodelled::Once(name, once)));
    parts.extend(quotas.iter().map(Unmodelled::Quota));
    parts
}

impl<'a> Unmodelled<'a> {
    /// What to call it in an answer.
    pub(crate) fn name(&self) -> String {
        match self {
            Unmodelled::Scan(_) => "`[scan]`".into(),
            Unmodelled::Programs(_) => "`[programs]`".into(),
            Unmodelled::Confinement => "`require_confinement`".into(),
            Unmodelled::LabelsOnWrites => "`label_writes`".into(),
            Unmodelled::Directives => "`directives`".into(),
            Unmodelled::Provenance(_) => "`[provenance]`".into(),
            Unmodelled::Once(tool, _) => format!("`once` on `{tool}`"),
            Unmodelled::Quota(quota) => format!("the quota at {}", quota.citation.name),
        }
    }

    /// Whether the policy leaves it as it comes.
    pub(crate) fn is_default(&self) -> bool {
        match self {
            Unmodelled::Scan(scan) => **scan == ScanSettings::default(),
            Unmodelled::Programs(programs) => programs.is_empty(),
            Unmodelled::LabelsOnWrites => true,
            _ => false,
        }
    }

    pub(crate) fn limit(&self) -> Option<Limit<'a>> {
        match self {
            Unmodelled::Once(tool, _) => Some(Limit {
                on: vec![Pattern::covering(&Capability::tool(tool)).ok()?],
                most: 1.0,
                amount: None,
            }),
            Unmodelled::Quota(quota) => {
                Some(Limit { on: quota.on.clone(), most: quota.limit, amount: quota.amount.as_ref() })
            }
            _ => None,
        }
    }

    /// Whether `new` refuses all that this does.
    fn is_kept_by(&self, new: &Unmodelled<'_>) -> bool {
        match (self, new) {
            (Unmodelled::Scan(old), Unmodelled::Scan(new)) => old == new,
            (Unmodelled::Programs(old), Unmodelled::Programs(new)) => old == new,
            (Unmodelled::Confinement, Unmodelled::Confinement) => true,
            (Unmodelled::LabelsOnWrites, Unmodelled::LabelsOnWrites) => true,
            (Unmodelled::Directives, Unmodelled::Directives) => true,
            (Unmodelled::Provenance(old), Unmodelled::Provenance(new)) => {
                let is_alike = |(name, tool): (&String, &Tool)| {
                    new.tools.get(name).is_some_and(|new| new.provenance == tool.provenance)
                };
                old.provenance == new.provenance && old.tools.iter().all(is_alike)
            }
            (Unmodelled::Once(tool, old), Unmodelled::Once(same, new)) => tool == same && old == new,
            (Unmodelled::Quota(old), Unmodelled::Quota(new)) => new.is_within(old),
            _ => false,
        }
    }
}

/// The conditions that the model lets go either way.
pub(crate) fn conditions(policy: &CompiledPolicy) -> Vec<String> {
    let mut names = Vec::new();
    for rule in &policy.rules {
        let is_label = matches!(rule.kind, RuleKind::Label(_));
        if rule.when.as_ref().is_some_and(|when| is_label || when.tests().next().is_some()) {
            names.push(format!("the condition at {}", rule.citation.name));
        }
        if awaited_facts(rule)
            .any(|name| policy.watched_facts.iter().any(|fact| fact.name == *name && fact.is_qualified()))
        {
            names.push(format!("the time or the value of the fact at {}", rule.citation.name));
        }
        if matches!(rule.kind, RuleKind::Forbid { unless_task_allows: true, .. }) {
            names.push(format!("`unless_task_allows` at {}", rule.citation.name));
        }
    }
    names
}

fn awaited_facts(rule: &Rule) -> impl Iterator<Item = &Arc<str>> {
    let atoms = rule.when.iter().flat_map(Condition::atoms);
    let in_condition = atoms.filter_map(|atom| if let Atom::Fact(fact) = atom { Some(fact) } else { None });
    in_condition.chain(if let RuleKind::Require { fact, .. } = &rule.kind { Some(fact) } else { None })
}

/// The parts of `old` that `new` is not known to keep.
pub(crate) fn loosened<'a>(old: &'a CompiledPolicy, new: &CompiledPolicy) -> Vec<Unmodelled<'a>> {
    let kept = parts(new);
    let is_kept = |part: &Unmodelled<'_>| {
        // A quota's condition may ask about labels.
        let is_conditional = matches!(part, Unmodelled::Quota(quota) if quota.when.is_some());
        kept.iter().any(|kept| part.is_kept_by(kept)) && (!is_conditional || label_alike(old, new))
    };
    parts(old).into_iter().filter(|part| !is_kept(part)).collect()
}

fn label_alike(old: &CompiledPolicy, new: &CompiledPolicy) -> bool {
    let given = old.rules.iter().chain(&new.rules).filter_map(|rule| match &rule.kind {
        RuleKind::Label(mark) => Some(mark),
        _ => None,
    });
    let returned = old.tools.values().chain(new.tools.values()).filter_map(returned_marks).flatten();
    let marks: BTreeSet<_> = given.chain(returned).chain(&LEVELS).collect();
    marks.into_iter().all(|mark| LabelSources::of(old, mark) == LabelSources::of(new, mark))
}

/// The differences between two policies that the model does not see, and that may widen.
pub(crate) fn incomparable(old: &CompiledPolicy, new: &CompiledPolicy) -> Vec<String> {
    let reads_alike = |name: &String| match (old.tools.get(name), new.tools.get(name)) {
        (Some(old), Some(new)) => {
            (&old.spec, old.read_only, old.is_optional, old.names_files)
                == (&new.spec, new.read_only, new.is_optional, new.names_files)
        }
        _ => false,
    };
    let changed = old.tools.keys().chain(new.tools.keys()).filter(|name| !reads_alike(name));
    let declarations = changed.map(|name| format!("the declaration of `{name}`"));
    // It refuses more, but it also lets a user lift a task's rule.
    let directives =
        (new.provenance.has_directives && !old.provenance.has_directives).then_some(Unmodelled::Directives);
    let parts = loosened(old, new).into_iter().chain(directives);
    let gaps: BTreeSet<_> = declarations.chain(parts.map(|part| part.name())).collect();
    gaps.into_iter().collect()
}
