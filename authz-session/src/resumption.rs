//! Resumes a session from its summary: the changes that still bear on a verdict, and a few totals.
//!
//! Most calls leave nothing behind once they have ended. Their labels were in the context already, and a later call has
//! voided or shown the same facts.

use std::collections::{HashMap, HashSet};

use audit_chain::{Chain, Storage};
use authz_provenance::Fingerprint;
use fava_graph::{Fact, Op};
use ifc_lattice::Mark;
use serde::{Deserialize, Serialize};

use crate::{
    change::{CallEnd, CallStart, Change, Ending},
    codec::catch_up,
    error::Error,
    state::State,
    summary,
    writes::Writes,
};

#[derive(Serialize, Deserialize)]
struct SessionSummary {
    /// Each with the position of its entry.
    changes: Vec<(u64, Change)>,
    writes: Writes,
    calls_started: u64,
    is_fresh: bool,
}

/// Brings a new `state` up to the end of `chain`.
pub(crate) fn resume(store: &dyn Storage, chain: &mut Chain, state: &mut State) -> Result<(), Error> {
    let mut history = Vec::new();
    if let Some(SessionSummary { changes, writes, calls_started, is_fresh }) = summary::load(store, chain)? {
        for (entry, change) in &changes {
            state.apply(*entry, vec![change.clone()])?;
        }
        (state.writes, state.calls.started, state.is_fresh) = (writes, calls_started, is_fresh);
        history = changes;
    }
    let summarized = chain.head();
    catch_up(chain, |entry, changes: Vec<Change>| {
        history.extend(changes.iter().map(|change| (entry, change.clone())));
        state.apply(entry, changes)
    })?;
    summary::renew(store, chain, summarized, || SessionSummary {
        changes: without_spent(history),
        writes: state.writes.clone(),
        calls_started: state.calls.started,
        is_fresh: state.is_fresh,
    });
    Ok(())
}

fn without_spent(history: Vec<(u64, Change)>) -> Vec<(u64, Change)> {
    let mut sieve = Sieve::default();
    for (entry, change) in &history {
        sieve.read(*entry, change);
    }
    let Sieve { spent_calls, spent_observations, closed_asks, .. } = sieve;
    let is_spent = |(entry, change): &(u64, Change)| match change {
        Change::Called(_) => spent_calls.contains(entry),
        Change::Finished(CallEnd { call, .. }) | Change::Reattached { call, .. } => {
            spent_calls.contains(call)
        }
        Change::Observed(_) => spent_observations.contains(entry),
        Change::Asked(ask) => closed_asks.contains(&ask.id),
        Change::Closed(_) => true,
        _ => false,
    };
    history.into_iter().filter(|change| !is_spent(change)).collect()
}

#[derive(PartialEq, Eq, Hash)]
struct EffectOnFacts<'a> {
    voids: &'a [Fact],
    tests: &'a [Fact],
    successes: &'a [Fingerprint],
    succeeded: bool,
}

/// Goes through a history in order, and finds what can be left out.
#[derive(Default)]
struct Sieve<'a> {
    spent_calls: HashSet<u64>,
    spent_observations: HashSet<u64>,
    closed_asks: HashSet<String>,
    /// The calls that have started, and whether each must be kept for what its start did.
    open: HashMap<u64, (&'a CallStart, bool)>,
    marks_in_context: HashSet<&'a Mark>,
    any_effect: bool,
    lost_writes: HashSet<Option<Fingerprint>>,
    /// For each way to bear on facts, where the last call that did only that started and ended.
    latest: HashMap<EffectOnFacts<'a>, (u64, u64)>,
}

impl<'a> Sieve<'a> {
    fn read(&mut self, entry: u64, change: &'a Change) {
        match change {
            Change::Called(start) => self.start(entry, start),
            Change::Finished(end) => self.end(entry, end),
            Change::Observed(marks) if !self.shows_new(marks) => drop(self.spent_observations.insert(entry)),
            Change::Closed(id) => drop(self.closed_asks.insert(id.clone())),
            // These bear on the facts of each call that is in flight.
            Change::Watching(_) | Change::Tasked(_) | Change::Settled => {
                self.open.values_mut().for_each(|(_, is_needed)| *is_needed = true);
            }
            _ => {}
        }
    }

    fn start(&mut self, entry: u64, start: &'a CallStart) {
        let is_first_effect = start.op != Op::Read && !std::mem::replace(&mut self.any_effect, true);
        let is_needed = start.sealed
            || self.shows_new(start.labels.iter().map(|label| &label.mark))
            || is_first_effect
            || !start.uses.is_empty()
            || !start.provenance.is_empty();
        self.open.insert(entry, (start, is_needed));
    }

    fn end(&mut self, entry: u64, end: &'a CallEnd) {
        let Some((start, is_needed)) = self.open.remove(&end.call) else { return };
        let bears_on_lost_write = match end.ending {
            Ending::Unknown if !start.voids.is_empty() => {
                self.lost_writes.insert(start.writes);
                true
            }
            Ending::Unknown => false,
            Ending::Ok | Ending::Failed => start.writes.is_some() && self.lost_writes.remove(&start.writes),
        };
        let shows_new = !start.sealed && self.shows_new(end.labels.iter().map(|label| &label.mark));
        if is_needed || bears_on_lost_write || shows_new || !end.provenance.is_empty() {
            return;
        }
        if start.voids.is_empty() && end.tested.is_empty() {
            self.spent_calls.insert(end.call);
            return;
        }
        let facts = EffectOnFacts {
            voids: &start.voids,
            tests: &end.tested,
            successes: end.successes.as_ref().map_or(&[], |(successes, _)| successes),
            succeeded: end.ending == Ending::Ok,
        };
        if let Some((earlier, ended)) = self.latest.insert(facts, (end.call, entry))
            && ended < end.call
        {
            self.spent_calls.insert(earlier);
        }
    }

    /// The model sees these marks. Returns whether one is new to it.
    fn shows_new(&mut self, marks: impl IntoIterator<Item = &'a Mark>) -> bool {
        let known = self.marks_in_context.len();
        self.marks_in_context.extend(marks);
        self.marks_in_context.len() > known
    }
}
