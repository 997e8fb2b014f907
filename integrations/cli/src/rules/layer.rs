//! The layer as text. Each value is written as a TOML string and each comment on one line, so no word of the file or of
//! a model can become a key.

use std::ops::Range;

use authz_policy::inline_toml;
use serde_json::{Map, Value, json};

use super::{
    draft::{Draft, Refusal, StepAction, Trial, TrialStep},
    review::{Rejected, Rule},
    source::Source,
};
use crate::terminal::plain;

/// How much of a sentence that is not enforced is shown.
const MAX_SHOWN_CHARS: usize = 300;

pub(super) fn text(
    source: &Source,
    rules: &[Rule],
    rejected: &[Rejected],
    unenforced: &[Range<usize>],
) -> String {
    let mut text = comment(&format!(
        "The rules of {} that can be enforced. Read them, then add this file to `extends`.",
        source.name()
    ));
    text += "# Each only refuses, so the layer can only narrow. `agent-authz validate` runs the examples.\nversion = 1\n";
    for Rule { draft, place } in rules {
        let by = if draft.is_from_model { ", as a model read it" } else { "" };
        text += &format!("\n# Line {}{by}\n{}", source.line_of(place), rule_table(source.name(), draft));
        text.extend(draft.must_refuse.iter().map(|trial| example_table(trial, "refused")));
        text.extend(draft.must_pass.iter().map(|trial| example_table(trial, "passes")));
    }
    if !rejected.is_empty() || !unenforced.is_empty() {
        text += "\n# Not enforced:\n";
    }
    text.extend(rejected.iter().map(|Rejected { quote, why }| {
        comment(&format!("  Rejected: {} ({})", shortened(quote), shortened(why)))
    }));
    text.extend(unenforced.iter().map(|place| {
        comment(&format!("  Line {}: {}", source.line_of(place), shortened(&source.words_at(place))))
    }));
    text
}

pub(super) fn rule_table(file: &str, draft: &Draft) -> String {
    let quote = Vec::from_iter(draft.quote.split_whitespace()).join(" ");
    let (name, mut keys) = rule_keys(draft);
    keys.insert(0, ("because", format!("{file} says: {quote}").into()));
    table(name, keys)
}

/// Whether two drafts differ in nothing but their sentences and examples.
pub(super) fn is_same_rule(one: &Draft, other: &Draft) -> bool {
    one.quote == other.quote && rule_keys(one) == rule_keys(other)
}

/// An `ask` rule would take the place of a default that denies, so a rule that asks is a `forbid`.
fn rule_keys(draft: &Draft) -> (&'static str, Vec<(&'static str, Value)>) {
    let (name, key) = match (draft.passed.is_empty(), draft.verdict) {
        (false, _) => ("require", "before"),
        (true, Refusal::Ask) => ("forbid", "to"),
        (true, Refusal::Deny) => ("deny", "match"),
    };
    let mut keys = vec![
        (key, one_or_many(&draft.patterns)),
        ("except", one_or_many(&draft.except)),
        ("when", condition(draft)),
    ];
    if !draft.passed.is_empty() {
        keys.extend([
            ("passed", one_or_many(&draft.passed)),
            ("since", one_or_many(&draft.since)),
            ("unaffected_by", one_or_many(&draft.unaffected_by)),
            ("only_if_changed", draft.only_if_changed.then_some(true).into()),
            ("same_target", draft.same_target.then_some(true).into()),
        ]);
    }
    keys.push(("verdict", (draft.verdict == Refusal::Ask).then_some("ask").into()));
    (name, keys)
}

fn condition(draft: &Draft) -> Value {
    let given = |regex: &Option<String>| regex.clone().filter(|regex| !regex.is_empty());
    let tests_text = given(&draft.text_regex).is_some() || draft.text_holds_secret;
    let parts = [
        draft.new_files_only.then(|| json!({"exists": false})),
        // Nothing can have been done to a file that is not there yet.
        (draft.same_target && !draft.new_files_only).then(|| json!({"exists": true})),
        (!draft.unless_via.is_empty()).then(|| json!({"not": {"via": one_or_many(&draft.unless_via)}})),
        (!draft.in_folder.is_empty()).then(|| json!({"cwd": one_or_many(&draft.in_folder)})),
        given(&draft.target_regex).map(|regex| json!({"target": true, "regex": regex})),
        given(&draft.unless_target_regex).map(|regex| json!({"not": {"target": true, "regex": regex}})),
        given(&draft.text_regex).map(|regex| json!({"written": true, "regex": regex})),
        draft.text_holds_secret.then(|| json!({"written": true, "secret": true})),
        // Otherwise each copy and each redirect in a whole folder would be refused for what it might hold.
        (tests_text && draft.patterns.iter().any(|pattern| pattern.contains('*')))
            .then(|| json!({"text_known": true})),
    ];
    match <[Value; 1]>::try_from(Vec::from_iter(parts.into_iter().flatten())) {
        Ok([only]) => only,
        Err(none) if none.is_empty() => Value::Null,
        Err(all) => json!({"all": all}),
    }
}

fn example_table(trial: &Trial, expect: &str) -> String {
    let step = |TrialStep { action, target, text }: &TrialStep| {
        let key = match action {
            StepAction::Run => "run",
            StepAction::Read => "read",
            StepAction::Write => "write",
            StepAction::Delete => "delete",
            StepAction::Fetch => "fetch",
        };
        let text = text.as_deref().filter(|text| *action == StepAction::Write && !text.is_empty());
        Value::from(Map::from_iter(
            [(key.into(), json!(target))].into_iter().chain(text.map(|text| ("text".into(), json!(text)))),
        ))
    };
    let files = Some(json!(trial.files)).filter(|_| !trial.files.is_empty());
    table(
        "example",
        vec![
            ("files", files.into()),
            ("steps", trial.steps.iter().map(step).collect()),
            ("expect", expect.into()),
        ],
    )
}

/// Keys with no value are left out.
fn table(name: &str, keys: Vec<(&str, Value)>) -> String {
    let lines = keys
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| format!("{key} = {}\n", inline_toml(value)));
    format!("[[{name}]]\n{}", String::from_iter(lines))
}

fn one_or_many(list: &[String]) -> Value {
    match list {
        [] => Value::Null,
        [only] => json!(only),
        _ => json!(list),
    }
}

fn comment(text: &str) -> String {
    format!("# {}\n", plain(text))
}

fn shortened(text: &str) -> String {
    let (mut chars, mut shown) = (text.chars(), String::new());
    shown.extend(chars.by_ref().take(MAX_SHOWN_CHARS));
    shown.extend(chars.next().map(|_| '…'));
    shown
}
