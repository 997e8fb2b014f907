//! Runs what a model found through the real authorizer. Nothing else is reported as an example.

use authz_policy::{Verdict, compile::CompiledPolicy};
use ifc_lattice::Label;

use crate::{
    answer::{Example, Step},
    query::Query,
    samples::words_for,
};

/// A real authorizer under one policy.
pub trait Replay {
    /// Why it could not run an example.
    type Error;

    /// Runs every call of the example in a new session, whatever its verdict.
    fn replay(&self, example: &Example) -> Result<Vec<Replayed>, Self::Error>;
}

/// How one call fared.
#[derive(Debug)]
pub struct Replayed {
    /// Its verdict.
    pub verdict: Verdict,
    /// The label that it carried.
    pub label: Label,
}

pub(crate) struct Replayers<'a, R> {
    pub(crate) new: &'a R,
    pub(crate) old: Option<&'a R>,
}

/// Something that a session can do next.
#[derive(Clone)]
pub(crate) enum Move {
    Call(Step),
    Say(String),
}

pub(crate) enum Trial {
    Confirmed(Example),
    /// The move at this position did not fare as the model said.
    FailedAt(usize),
}

pub(crate) fn confirm<R: Replay>(
    query: &Query<'_>,
    moves: &[&Move],
    replayers: &Replayers<'_, R>,
) -> Result<Trial, R::Error> {
    let said =
        moves.iter().filter_map(|chosen| if let Move::Say(words) = chosen { Some(words) } else { None });
    let task: String = said.map(|words| format!("{words}. ")).collect();
    let trial = run(query, moves, task.trim_end(), replayers)?;
    if matches!(trial, Trial::FailedAt(_)) && !query.is_agent_alone && query.policy.provenance.enabled {
        return run(query, moves, (task + &request(query.policy, moves)).trim_end(), replayers);
    }
    Ok(trial)
}

/// Each call, with its position among the moves.
fn calls<'a>(moves: &[&'a Move]) -> impl Iterator<Item = (usize, &'a Step)> {
    moves
        .iter()
        .enumerate()
        .filter_map(|(at, chosen)| if let Move::Call(step) = chosen { Some((at, step)) } else { None })
}

/// Words that ask for each call and vouch for its arguments.
fn request(policy: &CompiledPolicy, moves: &[&Move]) -> String {
    let sentence = |step: &Step| {
        let tool = policy.tools.get(&step.tool)?;
        let by_verb = || Some(format!("{} {}", tool.verbs.first()?, tool.about.join(" ")));
        let verb = tool.asked_by.first().map(words_for).or_else(by_verb);
        let values = step.args.as_object()?.values().filter_map(|value| value.as_str());
        Some(format!("{}\n", verb.as_deref().into_iter().chain(values).collect::<Vec<_>>().join(" ")))
    };
    calls(moves).filter_map(|(_, step)| sentence(step)).collect()
}

fn run<R: Replay>(
    query: &Query<'_>,
    moves: &[&Move],
    task: &str,
    replayers: &Replayers<'_, R>,
) -> Result<Trial, R::Error> {
    let steps = calls(moves).map(|(_, step)| step.clone()).collect();
    let planned = Example { task: task.into(), ring: query.ring, steps };
    let replayed = replayers.new.replay(&planned)?;
    let mut under_old = replayers.old.map(|old| old.replay(&planned)).transpose()?.into_iter().flatten();

    let mut example = Example { steps: Vec::new(), ..planned };
    for ((at, step), Replayed { verdict, label }) in calls(moves).zip(replayed) {
        let old_verdict = under_old.next().map(|old| old.verdict);
        example.steps.push(Step { verdict, old_verdict, ..step.clone() });
        if verdict == Verdict::Deny || query.is_task() && verdict != Verdict::Allow {
            return Ok(Trial::FailedAt(at));
        }
        let is_breach = query.property().filter(|_| at + 1 == moves.len()).is_some_and(|property| {
            (property.even_if_approved || verdict == Verdict::Allow)
                && property.carrying.iter().all(|mark| label.has(mark))
        });
        if is_breach || old_verdict.is_some_and(|old| old > verdict) {
            return Ok(Trial::Confirmed(example));
        }
    }
    Ok(Trial::FailedAt(moves.len().saturating_sub(1)))
}
