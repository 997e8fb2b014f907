//! Real calls, made from the witness of each class.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use authz_policy::compile::{
    CompiledPolicy, Form, Join, Number, Once, Rule, RuleKind, Test, ValueTest, any_covers,
};
use cap_pattern::{Analysis, Capability, Containment, Kind};
use serde_json::{Value, json};
use tool_effects::{ArgPath, Role};

/// How many combinations of tested arguments one call is tried with.
const MAX_VARIANTS: usize = 64;
/// How many pairs of a file and a sink a shell is tried with.
const MAX_TRANSFERS: usize = 128;

/// A made-up text in which scanning finds a secret.
pub(crate) const SECRET: &str = "postgres://app:h8Kq2vXw9zLp@db.internal/app";

/// Each tool with each witness that it can name, the plainest tools first.
pub(crate) fn calls(policies: &[&CompiledPolicy], witnesses: &[Capability]) -> Vec<(String, Value)> {
    let commands = commands(policies);
    let witnesses: Vec<_> = witnesses.iter().chain(&commands).collect();
    let mut tools: Vec<_> = policies.iter().flat_map(|policy| &policy.tools).collect();
    tools.sort_by_key(|&(name, tool)| (tool.is_built_in, tool.is_shell, name));
    tools.dedup_by_key(|&mut (name, tool)| (name, &tool.spec));

    let mut calls = Vec::new();
    for (name, tool) in tools {
        calls.extend(
            tool.forms.iter().flat_map(|form| filled(form, &witnesses)).map(|args| (name.clone(), args)),
        );
    }
    let undeclared = witnesses.iter().filter(|witness| witness.kind() == Kind::Tool);
    calls.extend(undeclared.map(|witness| (witness.target().into(), json!({}))));
    calls
        .into_iter()
        .map(|(tool, args)| (tool.clone(), with_needed_arguments(policies, &tool, args)))
        .collect()
}

/// A call is refused if it lacks an argument that identifies its effect, is charged to a quota, or is joined on.
fn with_needed_arguments(policies: &[&CompiledPolicy], tool: &str, args: Value) -> Value {
    let itself = Capability::tool(tool);
    let mut needed = Vec::new();
    for policy in policies {
        needed.extend(
            policy.tools.get(tool).and_then(|tool| tool.once.as_ref()).into_iter().flat_map(Once::arguments),
        );
        let quotas = policy.quotas.iter().filter(|quota| any_covers(&quota.on, &itself));
        needed.extend(quotas.filter_map(|quota| quota.amount.as_ref()));
        for fact in &policy.watched_facts {
            let Some(Join::Argument { own, earlier }) = &fact.terms.join else { continue };
            let waits = |rule: &Arc<Rule>| {
                matches!(&rule.kind, RuleKind::Require { fact: name, .. } if *name == fact.name)
                    && any_covers(&rule.patterns, &itself)
            };
            needed.extend(policy.rules.iter().any(waits).then_some(own));
            needed.extend(any_covers(&fact.terms.passed, &itself).then_some(earlier));
        }
    }
    needed.into_iter().fold(args, |args, path| with_default(args, path, 1.into()))
}

/// `args` with `value` at a place where they have none.
pub(crate) fn with_default(args: Value, path: &ArgPath, value: Value) -> Value {
    if path.select(&args).next().is_some() { args } else { with(args, &path.to_string(), value) }
}

/// Programs of one class differ in what they imply, so each that a rule lets through is worth a try.
fn commands(policies: &[&CompiledPolicy]) -> BTreeSet<Capability> {
    let rules = policies.iter().flat_map(|policy| &policy.rules);
    let patterns = rules.filter(|rule| rule.kind == RuleKind::Allow).flat_map(|rule| &rule.patterns);
    let witnesses =
        patterns.filter(|pattern| pattern.kinds() == [Kind::Exec]).filter_map(
            |pattern| match Analysis::new().containment(pattern, &[]) {
                Ok(Containment::Outside(witness)) => Some(witness),
                _ => None,
            },
        );
    // A bare `git push` may go to any remote, so it tells no rules about remotes apart.
    let of_git = ["git fetch", "git push", "git push elsewhere topic"];
    witnesses.chain(of_git.map(|line| Capability::exec(line.split(' ')))).collect()
}

fn filled(form: &Form, witnesses: &[&Capability]) -> Vec<Value> {
    let chosen =
        form.choices.iter().fold(json!({}), |args, (path, value)| with(args, path, value.as_str().into()));
    let mut filled = vec![chosen.clone()];
    for (role, path) in &form.arguments {
        let path = &path.to_string();
        let texts = witnesses.iter().flat_map(|witness| spellings(*role, witness));
        filled.extend(texts.map(|text| with(chosen.clone(), path, text.into())));
        if *role == Role::Shell {
            filled.extend(transfers(witnesses).map(|line| with(chosen.clone(), path, line.into())));
        }
    }
    filled
}

/// Commands whose own read feeds their own sink.
fn transfers<'a>(witnesses: &'a [&Capability]) -> impl Iterator<Item = String> + 'a {
    let of = |kinds: &'static [Kind]| witnesses.iter().filter(move |witness| kinds.contains(&witness.kind()));
    let sinks = of(&[Kind::Net, Kind::FileWrite]).filter_map(|sink| spellings(Role::Shell, sink).pop());
    let fed =
        move |sink| of(&[Kind::FileRead]).map(move |file| format!("{sink} < {}", quoted(file.target())));
    sinks.flat_map(fed).take(MAX_TRANSFERS)
}

/// The values by which an argument names a capability.
fn spellings(role: Role, witness: &Capability) -> Vec<String> {
    let target = witness.target();
    let commands = |starts: &[&str], operand: &str| {
        Vec::from_iter(starts.iter().map(|s| format!("{s} {}", quoted(operand))))
    };
    match (role, witness.kind()) {
        (Role::Read | Role::ReadTree, Kind::FileRead)
        | (Role::Write, Kind::FileWrite)
        | (Role::Delete, Kind::FileDelete)
        | (Role::Recipients, Kind::Send)
        | (Role::Credential, Kind::Credential) => vec![target.into()],
        (Role::Patch, Kind::FileWrite) => vec![format!("*** Begin Patch\n*** Add File: {target}")],
        (Role::Patch, Kind::FileDelete) => vec![format!("*** Begin Patch\n*** Delete File: {target}")],
        (Role::Url, Kind::Net) => vec![format!("https://{target}")],
        (Role::Host, Kind::Net) => target.split('/').take(1).map(String::from).collect(),
        (Role::Shell, Kind::Exec) => {
            vec![witness.words().iter().map(|word| quoted(word.text())).collect::<Vec<_>>().join(" ")]
        }
        (Role::Shell, Kind::FileRead) => commands(&["cat", "<"], target),
        (Role::Shell, Kind::FileWrite) => commands(&["echo >", ">"], target),
        (Role::Shell, Kind::FileDelete) => commands(&["rm"], target),
        (Role::Shell, Kind::Net) => commands(&["curl"], &format!("https://{target}")),
        _ => Vec::new(),
    }
}

fn quoted(word: &str) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// The argument that a test looks at, and values on either side of the test.
pub(crate) fn boundary_values(test: &Test) -> Option<(String, Vec<Value>)> {
    const LONGEST: usize = 1 << 16;
    let Test::Argument(path, test) = test else { return None };
    let values = match *test {
        ValueTest::OneOf(ref choices) => choices.iter().cloned().chain(["other".into()]).collect(),
        ValueTest::Range(Number(low), Number(high)) => {
            [low, high, low - 1.0, high + 1.0].into_iter().filter(|n| n.is_finite()).map(number).collect()
        }
        ValueTest::Length(low, high) => {
            let lengths = [low, high, low.saturating_sub(1), high.saturating_add(1)].into_iter();
            lengths.filter(|&length| length <= LONGEST).map(|length| "x".repeat(length).into()).collect()
        }
        ValueTest::Present(_) | ValueTest::Glob(_) | ValueTest::Regex(_) => vec!["other".into()],
        ValueTest::Secret(_) => vec!["other".into(), SECRET.into()],
    };
    Some((path.to_string(), values))
}

/// Whole numbers as people write them.
pub(crate) fn number(value: f64) -> Value {
    let whole = value as i64;
    if whole as f64 == value { whole.into() } else { value.into() }
}

/// Some words that hold the phrase.
pub(crate) fn words_for(phrase: &impl ToString) -> String {
    let text = phrase.to_string().replace('*', "");
    text.split(' ').filter_map(|word| word.split('|').next()).collect::<Vec<_>>().join(" ")
}

/// `args` as they are, and with each combination of these values.
pub(crate) fn variants(args: &Value, examples: &BTreeMap<String, Vec<Value>>) -> Vec<Value> {
    let mut variants = vec![args.clone()];
    for (path, values) in examples {
        let more = values
            .iter()
            .flat_map(|value| variants.iter().map(|args| with(args.clone(), path, value.clone())));
        variants.extend(more.take(MAX_VARIANTS).collect::<Vec<_>>());
    }
    variants
}

/// `args` with `value` at a place such as `edits[].path`.
pub(crate) fn with(args: Value, path: &str, value: Value) -> Value {
    let (step, rest) = path.split_once('.').map_or((path, None), |(step, rest)| (step, Some(rest)));
    let key = step.trim_end_matches("[]");
    let mut fields = if let Value::Object(fields) = args { fields } else { Default::default() };
    let depth = step.matches("[]").count();
    let known = (0..depth).fold(fields.remove(key), |list, _| list?.get(0).cloned());
    let value = match rest {
        Some(rest) => with(known.unwrap_or_default(), rest, value),
        None => value,
    };
    fields.insert(key.into(), (0..depth).fold(value, |entry, _| json!([entry])));
    fields.into()
}
