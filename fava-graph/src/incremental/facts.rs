use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::{Fact, FactEvent, Graph, NodeId};

/// Which facts are seen. See [`FactEvent`] for the definition that this keeps up.
#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    states: HashMap<Fact, State>,
    nodes_read: usize,
}

#[derive(Clone, Debug, Default)]
struct State {
    seen: bool,
    unsettled: BTreeSet<NodeId>,
    /// The two latest writes to be settled, newest first. Two, because a call's own write is excused.
    settled: [Option<Settled>; 2],
}

#[derive(Clone, Copy, Debug)]
struct Settled {
    writer: NodeId,
    at: NodeId,
}

impl Facts {
    pub(super) fn seen(&self, fact: &str) -> bool {
        self.states.get(fact).is_some_and(|state| state.seen)
    }

    pub(super) fn unsettled(&self, fact: &str) -> impl Iterator<Item = NodeId> {
        self.states.get(fact).into_iter().flat_map(|state| state.unsettled.iter().copied())
    }

    pub(super) fn catch_up(&mut self, graph: &Graph) {
        let unread = graph.nodes_after(std::mem::replace(&mut self.nodes_read, graph.next_id().index()));
        for (id, node) in unread.filter(|(_, node)| !node.facts.is_empty()) {
            let mut events: SmallVec<[_; 4]> = node.facts.iter().collect();
            events.sort_by_key(|event| match event {
                FactEvent::Voids(_) => 0,
                FactEvent::Settles(_) => 1,
                FactEvent::Establishes { .. } => 2,
            });
            events.into_iter().for_each(|event| self.apply(id, event));
        }
    }

    fn apply(&mut self, at: NodeId, event: &FactEvent) {
        match *event {
            FactEvent::Voids(ref fact) => {
                let state = self.states.entry(fact.clone()).or_default();
                state.seen = false;
                state.unsettled.insert(at);
            }
            FactEvent::Settles(writer) => {
                for state in self.states.values_mut() {
                    if state.unsettled.remove(&writer) {
                        let [latest, _] = state.settled;
                        state.settled = [Some(Settled { writer, at }), latest];
                    }
                }
            }
            FactEvent::Establishes { ref fact, as_of } => {
                let state = self.states.entry(fact.clone()).or_default();
                state.seen |= state.unsettled.iter().all(|&writer| writer == as_of)
                    && state.settled.iter().flatten().all(|write| write.writer == as_of || write.at < as_of);
            }
        }
    }
}
