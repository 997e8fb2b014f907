//! The values that pick what a call acts on.

use std::collections::HashSet;

use cap_pattern::Kind as Effect;

use crate::{
    prose::links_in_message,
    rules::ToolCall,
    scalar::{scalars, strings},
    value::ValueKind,
};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) value: String,
    pub(crate) kind: ValueKind,
}

pub(crate) fn targets(call: &ToolCall<'_>) -> Vec<Target> {
    let mut targets = declared(call);
    let declared: HashSet<_> = targets.iter().map(|target| target.value.clone()).collect();
    let (reached, sends) = reached(call);
    targets.extend(reached);

    let rules = &call.rules.targets;
    let texts: Vec<_> = match &rules.links {
        Some(arguments) => {
            arguments.iter().flat_map(|argument| argument.select(call.args)).flat_map(strings).collect()
        }
        None => strings(call.args).filter(|_| sends && !call.is_shell).collect(),
    };
    let links = texts.into_iter().filter(|text| !declared.contains(*text)).flat_map(links_in_message);
    targets.extend(links.map(|link| Target { kind: ValueKind::Link, value: link.into() }));

    if call.rules.has_verbs && !call.rules.is_incidental {
        // A schema may not say what an object holds, so an address or an account counts wherever it stands.
        let shaped = strings(call.args)
            .map(|text| Target { kind: ValueKind::Identifier.resolve(text), value: text.into() });
        targets.extend(
            shaped.filter(|target| target.kind != ValueKind::Identifier && !declared.contains(&target.value)),
        );
    }
    targets.sort();
    targets.dedup_by(|later, earlier| {
        later.value == earlier.value && (later.kind == earlier.kind || later.kind == ValueKind::Link)
    });
    targets
}

/// The values of the arguments under the tool's `targets`.
fn declared(call: &ToolCall<'_>) -> Vec<Target> {
    let mut targets = Vec::new();
    for (argument, kind) in &call.rules.targets.arguments {
        let values = argument.select(call.args).flat_map(scalars).filter(|value| !value.trim().is_empty());
        targets.extend(values.map(|value| Target { kind: kind.resolve(&value), value: value.into() }));
        // An argument of the wrong shape may hold a target that was not found, so it is one itself.
        if !argument.fits(call.args) {
            targets.push(Target {
                kind: kind.clone(),
                value: call.args.get(argument.root()).unwrap_or(call.args).to_string(),
            });
        }
    }
    targets
}

/// The recipients, URLs and credentials among the call's effects, and whether it sends anything.
fn reached(call: &ToolCall<'_>) -> (Vec<Target>, bool) {
    let rules = &call.rules.targets;
    let has_urls = rules.arguments.iter().any(|(_, kind)| kind.is_url());
    let mut targets = Vec::new();
    let mut sends = false;
    for effect in call.stated_effects() {
        let value = effect.capability().target();
        let target = match effect.capability().kind() {
            Effect::Send if rules.covers_recipients => None,
            Effect::Send if value.contains('@') => Some((ValueKind::Address, value)),
            Effect::Send if call.rules.has_verbs => Some((ValueKind::Identifier.resolve(value), value)),
            Effect::Send => Some((ValueKind::Account, value)),
            Effect::Net if has_urls => None,
            // The query is no part of a capability, but it can carry data.
            Effect::Net => Some((ValueKind::Url, effect.text().unwrap_or(value))),
            Effect::Credential => Some((ValueKind::Named("credential".into()), value)),
            _ => continue,
        };
        sends |= effect.capability().kind() != Effect::Credential;
        targets.extend(target.map(|(kind, value)| Target { kind, value: value.into() }));
    }
    (targets, sends)
}
