//! How calls start and end in the permission graph.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use authz_policy::{Fingerprint, result_name};
use fava_graph::{Edge, Evidence, Fact, FactEvent, Node, NodeId, NodeKind, Op};

use super::{Called, Finished, Place, State};
use crate::{Error, outcome::Ending};

#[derive(Debug, Default)]
pub(super) struct Calls {
    open: BTreeMap<u64, OpenCall>,
    /// Writes of unknown outcome, which may still land. A retry that ends settles them.
    lost: HashMap<Option<Fingerprint>, Vec<NodeId>>,
    pub(super) any_effect: bool,
}

#[derive(Debug)]
struct OpenCall {
    node: NodeId,
    tool: Arc<str>,
    op: Op,
    writes: Option<Fingerprint>,
    /// The nodes by which it voids facts.
    voiding: Vec<NodeId>,
}

impl State {
    pub(crate) fn is_running(&self, call: u64) -> bool {
        self.calls.open.contains_key(&call)
    }

    pub(super) fn start(&mut self, called: Called) -> Result<(), Error> {
        let Called { tool, op, labels, uses, sealed, voids, writes, files, lesson } = called;
        let mut inputs = self.inputs(&uses);
        self.origins.edges(&lesson).for_each(|edge| inputs.push(edge));
        let mut node = Node::new(NodeKind::Tool, op, tool.clone());
        let voiding = Vec::from_iter((!voids.is_empty()).then(|| self.graph.next_id()));
        (node.labels, node.facts) = (labels, voids.into_iter().map(FactEvent::Voids).collect());
        let node = self.append(node, inputs)?;

        self.origins.learn(&lesson, node);
        for place in files {
            self.writes.start(place, self.entry, |call| self.calls.open.contains_key(&call));
        }
        self.calls.any_effect |= op != Op::Read;
        self.calls.open.insert(self.entry, OpenCall { node, tool, op, writes, voiding });
        if sealed { Ok(()) } else { self.show(node) }
    }

    pub(super) fn end(&mut self, finished: Finished) -> Result<(), Error> {
        let Finished { call: entry, ending, labels, sanitizes, tested, withheld, texts, lesson } = finished;
        let unopened = || Error::Unreadable { entry: self.entry, cause: format!("call {entry} is not open") };
        let call = self.calls.open.remove(&entry).ok_or_else(unopened)?;
        let mut node = Node::new(NodeKind::Source, Op::Read, result_name(&call.tool));
        (node.labels, node.sanitizes) = (labels, sanitizes);

        if ending == Ending::Unknown {
            if !call.voiding.is_empty() {
                self.calls.lost.entry(call.writes).or_default().extend(call.voiding);
            }
        } else {
            let retried = call.writes.and_then(|_| self.calls.lost.remove(&call.writes)).unwrap_or_default();
            node.facts.extend(call.voiding.into_iter().chain(retried).map(FactEvent::Settles));
        }
        if ending == Ending::Ok {
            node.facts
                .extend(tested.into_iter().map(|fact| FactEvent::Establishes { fact, as_of: call.node }));
        } else if !tested.is_empty() {
            node.facts.extend(
                tested.into_iter().map(FactEvent::Voids).chain([FactEvent::Settles(self.graph.next_id())]),
            );
        }
        let node = self.append(node, [Edge::data(call.node, Evidence::Ancestry)])?;

        self.origins.learn(&lesson, node);
        texts.into_iter().for_each(|file| self.writes.keep(file, entry));
        if withheld {
            self.withheld.push((entry, node));
            return Ok(());
        }
        self.show(node)
    }

    pub(super) fn settle(&mut self) -> Result<(), Error> {
        let open = self.calls.open.values_mut().flat_map(|call| std::mem::take(&mut call.voiding));
        let mut writes: Vec<_> = open.chain(self.calls.lost.drain().flat_map(|(_, writes)| writes)).collect();
        writes.sort();
        self.note("the operator", writes.into_iter().map(FactEvent::Settles).collect()).map(drop)
    }

    pub(super) fn disturb(&mut self, facts: Vec<Fact>, files: Vec<Place>) -> Result<(), Error> {
        files.into_iter().for_each(|place| self.writes.start(place, self.entry, |_| false));
        let settled = FactEvent::Settles(self.graph.next_id());
        self.note("a sub-agent", facts.into_iter().map(FactEvent::Voids).chain([settled]).collect()).map(drop)
    }

    /// Calls that began before anyone watched these facts may be writing over them now.
    pub(super) fn suspect_open_calls(&mut self, facts: &[Fact]) -> Result<(), Error> {
        let suspects = self.calls.open.iter().filter(|(_, call)| call.op != Op::Read && !facts.is_empty());
        for entry in suspects.map(|(&entry, _)| entry).collect::<Vec<_>>() {
            let write =
                self.note("a call in flight", facts.iter().cloned().map(FactEvent::Voids).collect())?;
            self.calls.open.entry(entry).and_modify(|call| call.voiding.push(write));
        }
        Ok(())
    }
}
