//! Answers a query: first by a proof and, if that fails, by looking for an example.

use std::collections::BTreeSet;

use authz_policy::compile::{CompiledPolicy, Property};
use fava_smt::proof::{self, Limits};

use crate::{
    abstract_model,
    answer::{Answer, Conclusion},
    concrete_search::{self, Search},
    confirm::{Replay, Replayers},
    counting,
    encoding::{Encoding, Sharing},
    query::{Query, Specification},
    symbols::Symbols,
    unmodelled::incomparable,
};

/// Whether the property holds for every sequence of calls.
pub fn prove<R: Replay>(
    policy: &CompiledPolicy,
    property: &Property,
    replayer: &R,
    limits: Limits,
) -> Result<Answer, R::Error> {
    let (query, replayers) =
        (Query::of_property(policy, property, limits), Replayers { new: replayer, old: None });
    let conclusion = match &property.count {
        None => conclude(&query, &replayers)?,
        Some(count) if counting::is_bounded(policy, property, count) => Conclusion::Proved,
        // The model leaves the count out, and so finds one such call or shows that there is none.
        Some(count) => match conclude(&query, &replayers)? {
            Conclusion::Refuted(once) => counting::exceed(&query, count, &once, &replayers)?,
            other => other,
        },
    };
    Ok(Answer::of_property(property, conclusion, policy))
}

/// Whether `new` never gives a call a better verdict than `old` does, in any ring.
pub fn diff<R: Replay>(
    (old, old_replayer): (&CompiledPolicy, &R),
    (new, new_replayer): (&CompiledPolicy, &R),
    limits: Limits,
) -> Result<Answer, R::Error> {
    let replayers = Replayers { new: new_replayer, old: Some(old_replayer) };
    let rings: BTreeSet<_> =
        old.access.rings.iter().chain(&new.access.rings).map(|ring| ring.level).collect();
    let mut conclusion = Conclusion::Proved;
    for ring in rings {
        match conclude(&Query::of_change(old, new, ring, limits), &replayers)? {
            Conclusion::Proved => {}
            refuted @ Conclusion::Refuted(_) => return Ok(Answer::of_change(refuted, old, new)),
            open => conclusion = open,
        }
    }
    Ok(Answer::of_change(conclusion, old, new))
}

pub(crate) fn conclude<R: Replay>(
    query: &Query<'_>,
    replayers: &Replayers<'_, R>,
) -> Result<Conclusion, R::Error> {
    let exhausted =
        || Conclusion::Exhausted(format!("the solver's budget of {} is used up", query.limits.work));
    let symbols = Symbols::default();
    let encoding = Encoding::new(query, &symbols, Sharing::WhereAlike);
    let witnesses = match encoding.partition().witnesses() {
        Ok(witnesses) => witnesses,
        Err(error) => return Ok(Conclusion::Exhausted(error.to_string())),
    };
    let gaps = match query.specification {
        Specification::Property(_) => Vec::new(),
        Specification::Policy(old) => incomparable(old, query.policy),
    };
    let abstracted = abstract_model::model(&encoding, &witnesses);
    let obstacle = match abstracted.model.search(query.limits) {
        proof::Answer::Exhausted => return Ok(exhausted()),
        _ if query.policy.allows_if_confined => {
            "the model leaves out the calls that `allow_if_confined` lets pass".into()
        }
        proof::Answer::Proved if query.is_task() => return Ok(Conclusion::Impossible),
        _ if !gaps.is_empty() => format!("the model cannot compare {}", gaps.join(", ")),
        proof::Answer::Proved => return Ok(Conclusion::Proved),
        proof::Answer::NoneWithin(steps) => return Ok(Conclusion::NothingWithin(steps)),
        proof::Answer::Breached(calls) => {
            format!(
                "the model admits {}, but no real calls that were tried do it",
                abstracted.describe(&calls)
            )
        }
    };

    let symbols = Symbols::default();
    let encoding = Encoding::new(query, &symbols, Sharing::None);
    Ok(match concrete_search::find(query, &encoding, &witnesses, replayers)? {
        Search::Found(example) if query.is_task() => Conclusion::Possible(example),
        Search::Found(example) => Conclusion::Refuted(example),
        Search::Nothing => Conclusion::Undecided(obstacle),
        Search::Exhausted => exhausted(),
    })
}
