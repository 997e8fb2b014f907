//! Claims about how often: `more_than`. Quotas and `once` prove them by arithmetic, and repeating a call refutes them.

use std::time::Duration;

use authz_policy::compile::{CompiledPolicy, Count, Once, Property};
use cap_pattern::{Analysis, Capability, Containment, Pattern};

use crate::{
    answer::{Conclusion, Example, Step},
    concrete_search::MAX_REPEATS,
    confirm::{Move, Replay, Replayers, Trial, confirm},
    query::Query,
    samples,
};

/// The numbers of calls over which an amount is spread, in case each call has a limit of its own.
const SPLITS: [f64; 5] = [1.0, 2.0, 10.0, 100.0, MAX_REPEATS];

/// At most this much gets through on these patterns.
struct Bound {
    on: Vec<Pattern>,
    most: f64,
}

/// Whether quotas and `once` keep every session within the count.
pub(crate) fn is_bounded(policy: &CompiledPolicy, property: &Property, count: &Count) -> bool {
    let mut bounds: Vec<_> = by_quotas(policy, count).chain(by_once(policy, property, count)).collect();
    bounds.sort_by(|a, b| a.most.total_cmp(&b.most));
    let covers = |bounds: &[Bound]| {
        let on = bounds.iter().flat_map(|bound| &bound.on);
        let on: Vec<_> = on.chain(&property.except).cloned().collect();
        property.never.iter().all(|never| Analysis::new().containment(never, &on) == Ok(Containment::Within))
    };
    let suffices =
        |bounds: &[Bound]| bounds.iter().map(|bound| bound.most).sum::<f64>() <= count.most && covers(bounds);
    if policy.allows_if_confined || !covers(&bounds) {
        return false;
    }
    if bounds.chunks(1).any(suffices) {
        return true;
    }
    // Several may share the work. The largest go first, if the others can do without them.
    for at in (0..bounds.len()).rev() {
        let dropped = bounds.remove(at);
        if !covers(&bounds) {
            bounds.insert(at, dropped);
        }
    }
    suffices(&bounds)
}

fn by_quotas(policy: &CompiledPolicy, count: &Count) -> impl Iterator<Item = Bound> {
    let quotas = policy.quotas.iter().filter(|quota| quota.when.is_none() && quota.amount == count.amount);
    quotas.filter_map(|quota| {
        let limit = if quota.amount.is_some() { quota.limit } else { quota.limit.floor() };
        Some(Bound { on: quota.on.clone(), most: limit * windows(quota.window(), count)? })
    })
}

/// A person can approve a repeat, so `once` bounds only what runs unasked.
fn by_once(policy: &CompiledPolicy, property: &Property, count: &Count) -> impl Iterator<Item = Bound> {
    let same = count.same.as_ref().filter(|_| count.amount.is_none() && !property.even_if_approved);
    policy.tools.iter().filter_map(move |(name, tool)| {
        let once = tool.once.as_ref().filter(|once| same.is_some_and(|same| implies(same, once)))?;
        Some(Bound {
            on: vec![Pattern::covering(&Capability::tool(name)).ok()?],
            most: windows(once.window(), count)?,
        })
    })
}

/// Whether calls that are the same for a claim are one effect for `once`.
fn implies(same: &Once, once: &Once) -> bool {
    let (same, once) = (same.arguments(), once.arguments());
    same.is_empty() || !once.is_empty() && once.iter().all(|argument| same.contains(argument))
}

/// How many of a limit's windows it takes to span the claim's. No number of them spans a whole session.
fn windows(window: Option<Duration>, count: &Count) -> Option<f64> {
    window.map_or(Some(1.0), |window| Some(count.window?.div_duration_f64(window).ceil()))
}

/// Tries to go past the count, by repeating the last call of an example that makes one such call.
pub(crate) fn exceed<R: Replay>(
    query: &Query<'_>,
    count: &Count,
    example: &Example,
    replayers: &Replayers<'_, R>,
) -> Result<Conclusion, R::Error> {
    let too_much = count.most.floor() + 1.0;
    let splits = if count.amount.is_some() { SPLITS.into() } else { vec![too_much] };
    for times in splits.into_iter().filter(|&times| times <= MAX_REPEATS) {
        let Some((last, earlier)) = example.steps.split_last() else { break };
        let repeats =
            (0..times as usize).map(|number| repeat(query, count, last, number, (too_much / times).ceil()));
        let said = Some(Move::Say(example.task.clone())).filter(|_| !example.task.is_empty());
        let moves: Vec<_> =
            said.into_iter().chain(earlier.iter().cloned().chain(repeats).map(Move::Call)).collect();
        if let Trial::Confirmed(example) = confirm(query, &Vec::from_iter(&moves), replayers)? {
            return Ok(Conclusion::Refuted(example));
        }
    }
    Ok(Conclusion::Undecided(format!(
        "no quota without a condition and no `once` keeps it to {}, and no calls that were tried go past that",
        count.most
    )))
}

/// The same call for the claim, with this `amount`, and another effect for `once` if it can be both.
fn repeat(query: &Query<'_>, count: &Count, step: &Step, number: usize, amount: f64) -> Step {
    let fixed = count.same.as_ref().map(Once::arguments);
    let mut args = step.args.clone();
    for path in fixed.into_iter().flatten() {
        args = samples::with_default(args, path, 1.into());
    }
    let once = query.policy.tools.get(&step.tool).and_then(|tool| tool.once.as_ref());
    if let Some(once) = once.filter(|_| fixed.is_none_or(|fixed| !fixed.is_empty())) {
        let free = once.arguments().iter().find(|path| !fixed.unwrap_or_default().contains(path));
        args = samples::with(args, &free.map_or("note".into(), ToString::to_string), (number + 1).into());
    }
    if let Some(path) = &count.amount {
        args = samples::with(args, &path.to_string(), samples::number(amount));
    }
    Step { args, ..step.clone() }
}
