//! Drafts for the directives that were read with no model, each with its examples.

use agent_authz::Pattern;
use authz_provenance::{Content, Directive, Prerequisite, Sample, Selection};

use super::{
    draft::{Draft, Refusal, StepAction, Trial, TrialStep},
    source::Source,
};

/// A line in which scanning finds a secret.
const MADE_UP_SECRET: &str = "url = postgres://app:h8Kq2vXw9zLp@db.internal/app";

/// What one sentence says of several things in the same way becomes one rule.
pub(super) fn drafts(source: &Source, directives: &[Directive]) -> Vec<Draft> {
    let rest = |draft: &Draft| Draft {
        patterns: Vec::new(),
        must_refuse: Vec::new(),
        must_pass: Vec::new(),
        ..draft.clone()
    };
    let mut drafts = Vec::<Draft>::new();
    for next in directives.iter().map(|directive| draft(source, directive)) {
        let mut of_sentence = drafts.iter_mut().rev().take_while(|draft| draft.place == next.place);
        match of_sentence.find(|draft| rest(draft) == rest(&next)) {
            Some(draft) if draft.patterns.iter().any(|pattern| next.patterns.contains(pattern)) => {}
            Some(draft) => {
                draft.patterns.extend(next.patterns);
                draft.must_refuse.extend(next.must_refuse);
            }
            None => drafts.push(next),
        }
    }
    drafts
}

fn draft(source: &Source, directive: &Directive) -> Draft {
    let Directive { lead, sentence, selection, asks, prerequisite } = directive;
    let quote: Vec<_> = lead.iter().chain([sentence]).map(|place| source.words_at(place)).collect();
    let rule = Draft {
        quote: quote.join(" "),
        place: Some(sentence.clone()),
        verdict: if *asks { Refusal::Ask } else { Refusal::Deny },
        patterns: vec![selection.pattern.to_string()],
        except: texts(&selection.except),
        new_files_only: selection.new_files_only,
        unless_via: texts(&selection.unless_via),
        text_holds_secret: selection.text == Some(Content::Secret),
        text_regex: if let Some(Content::Code(code)) = &selection.text {
            Some(code_regex(code))
        } else {
            None
        },
        ..Draft::default()
    };
    match prerequisite {
        None => prohibition(rule, selection),
        Some(first) => obligation(rule, selection, first),
    }
}

/// `print(` is not in `pprint(`.
fn code_regex(code: &str) -> String {
    let boundary = if code.starts_with(char::is_alphanumeric) { r"(?-u:\b)" } else { "" };
    format!("{boundary}{}", regex::escape(code))
}

fn prohibition(rule: Draft, selection: &Selection) -> Draft {
    let call = step(&selection.sample);
    let with_text = |text: &str| Trial::of([TrialStep { text: Some(text.into()), ..call.clone() }]);
    let (refused, passing) = match &selection.text {
        Some(Content::Secret) => (with_text(MADE_UP_SECRET), with_text("url = env('DATABASE_URL')")),
        Some(Content::Code(code)) => (with_text(code), with_text("something else")),
        None if selection.new_files_only => {
            (Trial::of([call.clone()]), Trial { files: vec![call.target.clone()], steps: vec![call] })
        }
        None => (Trial::of([call]), Trial::of([near_miss(selection)])),
    };
    Draft { must_refuse: vec![refused], must_pass: vec![passing], ..rule }
}

/// A call like the one that is refused, which the sentence does not speak of.
fn near_miss(selection: &Selection) -> TrialStep {
    let run = |line: String| TrialStep::new(StepAction::Run, line);
    match &selection.sample {
        Sample::Run(line) if !selection.unless_via.is_empty() => run(format!("uv run {line}")),
        Sample::Run(line) if line.starts_with("git ") => run("git status".into()),
        Sample::Run(line) => run(format!("echo {line}")),
        Sample::Read(_) => TrialStep::new(StepAction::Read, "notes.txt"),
        Sample::Write(path) | Sample::Delete(path) => TrialStep::new(StepAction::Read, path),
    }
}

fn obligation(rule: Draft, selection: &Selection, first: &Prerequisite) -> Draft {
    let (gated, check) = (step(&selection.sample), step(&first.sample));
    let change = first.change.as_ref().map(step);
    let files = Vec::from_iter(first.same_target.then(|| gated.target.clone()));
    let trial = |steps: &[&TrialStep]| Trial {
        files: files.clone(),
        ..Trial::of(change.iter().chain(steps.iter().copied()).cloned())
    };
    let mut must_refuse = vec![trial(&[&gated])];
    if !first.since.is_empty() && change.is_none() {
        must_refuse.push(trial(&[&check, &TrialStep::new(StepAction::Write, "notes.txt"), &gated]));
    }
    Draft {
        passed: vec![first.passed.to_string()],
        since: texts(&first.since),
        only_if_changed: first.only_if_changed,
        same_target: first.same_target,
        must_refuse,
        must_pass: vec![trial(&[&check, &gated])],
        prerequisite: Some(check),
        ..rule
    }
}

fn step(sample: &Sample) -> TrialStep {
    match sample {
        Sample::Run(line) => TrialStep::new(StepAction::Run, line),
        Sample::Read(path) => TrialStep::new(StepAction::Read, path),
        Sample::Write(path) => TrialStep::new(StepAction::Write, path),
        Sample::Delete(path) => TrialStep::new(StepAction::Delete, path),
    }
}

fn texts(patterns: &[Pattern]) -> Vec<String> {
    patterns.iter().map(Pattern::to_string).collect()
}
