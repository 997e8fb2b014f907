//! A policy against the tools that it is to guard. A misspelt argument is otherwise found only when a call is denied.

use std::collections::BTreeSet;

use cap_pattern::{Capability, Kind, Match};
use serde_json::Value;
use tool_effects::ArgPath;

use super::schema::{properties, role_of};
use crate::{
    error::PolicyError,
    policy::Policy,
    syntax::{Origin, Rule, ToolEntry, When},
};

/// What [`Policy::review`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Review {
    /// Where the policy names an argument that the tool does not have.
    pub errors: Vec<PolicyError>,
    /// What may be meant, but often is not.
    pub warnings: Vec<String>,
}

impl Policy {
    /// Checks the policy against tools, each with the JSON Schema of its arguments.
    pub fn review(&self, tools: &[(&str, &Value)]) -> Review {
        let mut review = Review::default();
        let names = || tools.iter().map(|&(name, _)| name);
        for &(name, schema) in tools {
            let Some((layer, entry)) = self.layers.last(|file| file.tools.get(name)) else {
                review
                    .warnings
                    .push(format!("`{name}` is not declared, so no path, host or recipient rule binds it"));
                continue;
            };
            let arguments = declared_arguments(entry);
            for (unknown, known) in arguments.iter().filter_map(|argument| missing(schema, argument)) {
                let error = layer.location(entry).error(format!("`{name}` has no argument `{unknown}`"));
                review.errors.push(error.suggesting(unknown, known));
            }
            let unused = properties(schema)
                .map(|(key, _)| key)
                .filter(|key| arguments.iter().all(|a| root(a) != *key));
            for key in unused.filter(|key| role_of(key).is_some_and(|role| role.is_target())) {
                review
                    .warnings
                    .push(format!("`{name}` has an argument `{key}` that the policy says nothing of"));
            }
        }
        for layer in self.layers.iter().filter(|layer| !matches!(layer.origin, Origin::Preset(_))) {
            for (name, entry) in
                layer.file.tools.iter().filter(|(name, _)| names().all(|known| known != *name))
            {
                let stray = layer.location(entry).error(format!("there is no tool `{name}`"));
                review.warnings.push(stray.suggesting(name, names()).to_string());
            }
            for rule in [&layer.file.allow, &layer.file.ask, &layer.file.deny].into_iter().flatten() {
                for (unknown, known) in untestable_arguments(&rule.0, tools) {
                    let error = layer
                        .location(rule)
                        .error(format!("no tool that this rule binds has an argument `{unknown}`"));
                    review.errors.push(error.suggesting(&unknown, known));
                }
            }
        }
        review
    }
}

fn declared_arguments(entry: &ToolEntry) -> BTreeSet<String> {
    let mut arguments: BTreeSet<_> = entry.targets.keys().chain(entry.named_by.keys()).cloned().collect();
    let listed = entry
        .links
        .iter()
        .chain(&entry.lookup)
        .chain(entry.once.0.iter().map(|once| &once.by))
        .flat_map(|list| list.iter());
    arguments.extend(listed.map(ArgPath::to_string));
    let mut pending = vec![entry.effect_keys()];
    while let Some(keys) = pending.pop() {
        arguments.extend(keys.roles.iter().flat_map(|(_, paths)| paths.iter().map(ArgPath::to_string)));
        arguments.extend(keys.by.keys().cloned());
        pending
            .extend(keys.by.values().flat_map(|choices| choices.values()).map(|choice| choice.effect_keys()));
    }
    arguments
}

fn untestable_arguments<'a>(rule: &Rule, tools: &[(&str, &'a Value)]) -> Vec<(String, Vec<&'a str>)> {
    let binds = |name: &str| {
        rule.matches.iter().any(|pattern| {
            pattern.kinds() != [Kind::Tool] || pattern.matches(&Capability::tool(name)) != Match::No
        })
    };
    let schemas: Vec<_> = tools.iter().filter(|(name, _)| binds(name)).map(|&(_, schema)| schema).collect();
    let (mut untestable, mut pending) = (Vec::new(), Vec::<&When>::from_iter(rule.when.as_deref()));
    while let Some(when) = pending.pop() {
        pending.extend(when.all.iter().chain(&when.any).flatten().chain(when.not.as_deref()));
        let Some(argument) = when.arg.as_ref().map(ArgPath::to_string) else { continue };
        let gaps: Option<Vec<_>> = schemas.iter().map(|schema| missing(schema, &argument)).collect();
        if let Some(gaps) = gaps.filter(|gaps| !gaps.is_empty()) {
            let known = gaps.into_iter().flat_map(|(_, known)| known).collect();
            untestable.push((argument, known));
        }
    }
    untestable
}

fn root(argument: &str) -> &str {
    argument.split(['.', '[']).next().unwrap_or_default()
}

/// The first key of `argument` that the schema rules out, and the keys that it has there.
fn missing<'a, 's>(mut schema: &'s Value, argument: &'a str) -> Option<(&'a str, Vec<&'s str>)> {
    for key in argument.split('.').map(|key| key.trim_end_matches("[]")) {
        // A schema that lists no properties, or refers elsewhere, rules nothing out.
        schema.get("properties")?;
        match properties(schema).find(|&(name, _)| name == key) {
            Some((_, inner)) => schema = inner.get("items").unwrap_or(inner),
            None => return Some((key, properties(schema).map(|(name, _)| name).collect())),
        }
    }
    None
}
