//! Keeps the drafts that quote the file, compile, and do what their examples say.

use std::ops::Range;

use agent_authz::{Policy, Verdict};
use authz_policy::example::Expectation;

use super::{
    draft::{Draft, StepAction, Trial, TrialStep},
    layer,
    source::Source,
};
use crate::examples::Runner;

const MAX_EXAMPLES: usize = 16;
const MAX_STEPS: usize = 16;

#[derive(Debug, Default)]
pub(super) struct Reviewed {
    /// In the order of the file.
    pub(super) rules: Vec<Rule>,
    pub(super) rejected: Vec<Rejected>,
}

#[derive(Debug)]
pub(super) struct Rule {
    pub(super) draft: Draft,
    pub(super) place: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Rejected {
    pub(super) quote: String,
    pub(super) why: String,
}

pub(super) fn review(source: &Source, drafts: Vec<Draft>) -> anyhow::Result<Reviewed> {
    let mut reviewed = Reviewed::default();
    for draft in drafts {
        let quote = draft.quote.clone();
        match by_itself(source, draft) {
            Ok(rule) if reviewed.rules.iter().any(|known| layer::is_same_rule(&known.draft, &rule.draft)) => {
            }
            Ok(rule) => reviewed.rules.push(rule),
            Err(error) => reviewed.rejected.push(Rejected { quote, why: error.to_string() }),
        }
    }
    reviewed.rules.sort_by_key(|rule| rule.place.start);
    excuse_checks_from_each_other(&mut reviewed.rules);
    fit_examples_together(source, &mut reviewed.rules)?;
    Ok(reviewed)
}

fn by_itself(source: &Source, mut draft: Draft) -> anyhow::Result<Rule> {
    let place = draft.place.clone().or_else(|| source.find(&draft.quote));
    let place = place.ok_or_else(|| anyhow::anyhow!("the file does not have these words"))?;
    let runner = runner(source, [&draft])?;
    for trials in [&mut draft.must_refuse, &mut draft.must_pass] {
        trials.retain(|trial| (1..=MAX_STEPS).contains(&trial.steps.len()));
        trials.truncate(MAX_EXAMPLES);
    }
    // A rule that refuses too much is wrong, and one that refuses too little is only weak.
    if let Some(call) =
        draft.must_pass.iter().find(|trial| !passes(&runner, trial)).and_then(|trial| trial.steps.last())
    {
        anyhow::bail!("its rule refuses `{}`, which was meant to pass", call.target);
    }
    draft.must_refuse.retain(|trial| !passes(&runner, trial));
    anyhow::ensure!(!draft.must_refuse.is_empty(), "its rule refuses none of the calls that it was meant to");
    anyhow::ensure!(!draft.must_pass.is_empty(), "its rule has no example that passes");
    if !draft.passed.is_empty() && draft.prerequisite.is_none() {
        draft.prerequisite = draft.must_pass.iter().find_map(|trial| trial.steps.iter().nth_back(1).cloned());
    }
    Ok(Rule { draft, place })
}

/// `make lint` and `make test` may both write any file. If each undid the other, they could never both hold.
fn excuse_checks_from_each_other(rules: &mut [Rule]) {
    let lapsing = || rules.iter().map(|rule| &rule.draft).filter(|draft| !draft.since.is_empty());
    let mut checks: Vec<_> = lapsing()
        .flat_map(|draft| &draft.passed)
        .filter(|check| check.starts_with("exec:"))
        .cloned()
        .collect();
    checks.sort();
    checks.dedup();
    for Rule { draft, .. } in rules.iter_mut().filter(|rule| !rule.draft.since.is_empty()) {
        draft.unaffected_by = checks.iter().filter(|check| !draft.passed.contains(check)).cloned().collect();
    }
}

/// An example that passes one rule may fall foul of another. It then gets that rule's prerequisite, or goes.
fn fit_examples_together(source: &Source, rules: &mut [Rule]) -> anyhow::Result<()> {
    let runner = runner(source, rules.iter().map(|rule| &rule.draft))?;
    let mut prerequisites = Vec::new();
    for step in rules.iter().filter_map(|rule| rule.draft.prerequisite.clone()) {
        prerequisites.extend(Some(step).filter(|step| !prerequisites.contains(step)));
    }
    // Edits come first, since they undo checks.
    prerequisites.sort_by_key(|step| step.action != StepAction::Write);
    let with_prerequisites = |trial: &Trial| {
        let (last, earlier) = trial.steps.split_last()?;
        let earlier = earlier.iter().filter(|step| !prerequisites.contains(step));
        Some(Trial { steps: earlier.chain(&prerequisites).chain([last]).cloned().collect(), ..trial.clone() })
    };
    let fitted = |trial: &Trial| {
        [Some(trial.clone()), with_prerequisites(trial)]
            .into_iter()
            .flatten()
            .find(|trial| passes(&runner, trial))
    };
    for Rule { draft, .. } in rules {
        draft.must_refuse.retain(|trial| !passes(&runner, trial));
        draft.must_pass = draft.must_pass.iter().filter_map(fitted).collect();
        if draft.must_pass.is_empty() {
            draft.must_pass.extend(fitted(&Trial::of([TrialStep::new(StepAction::Run, "pwd")])));
        }
    }
    Ok(())
}

fn runner<'a>(source: &Source, drafts: impl IntoIterator<Item = &'a Draft>) -> anyhow::Result<Runner> {
    let tables: String = drafts.into_iter().map(|draft| layer::rule_table(source.name(), draft)).collect();
    let policy: Policy = format!("version = 1\n{tables}").parse()?;
    Runner::over_allow_all(&policy)
}

fn passes(runner: &Runner, trial: &Trial) -> bool {
    runner.run(&trial.to_example(Expectation::Passes)).is_ok_and(|(verdict, _)| verdict == Verdict::Allow)
}
