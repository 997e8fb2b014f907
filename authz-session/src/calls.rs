//! The calls that are in flight, and how their starts and ends bear on facts.

use std::{
    collections::{BTreeMap, HashMap},
    mem::take,
    sync::Arc,
};

use authz_policy::compile::result_name;
use authz_provenance::Fingerprint;
use fava_graph::{Edge, Evidence, Fact, FactEvent, GraphError, Node, NodeId, NodeKind, Op};

use crate::{
    change::{CallEnd, CallStart, Ending},
    error::Error,
    graph::SessionGraph,
};

#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// By the position of the entry that permitted each.
    open: BTreeMap<u64, OpenCall>,
    /// Writes of unknown outcome, which may still land. A retry that ends settles them.
    lost: HashMap<Option<Fingerprint>, Vec<NodeId>>,
    /// Whether any call so far was more than a read.
    pub(crate) any_effect: bool,
    pub(crate) started: u64,
}

#[derive(Debug)]
struct OpenCall {
    node: NodeId,
    tool: Arc<str>,
    op: Op,
    writes: Option<Fingerprint>,
    /// The nodes by which it voids facts.
    voiding: Vec<NodeId>,
    used_tickets: Vec<Fingerprint>,
}

impl Calls {
    pub(crate) fn is_open(&self, call: u64) -> bool {
        self.open.contains_key(&call)
    }

    pub(crate) fn accepts_ticket(&self, call: u64, ticket: &Fingerprint) -> bool {
        self.open.get(&call).is_some_and(|call| !call.used_tickets.contains(ticket))
    }

    pub(crate) fn use_ticket(&mut self, call: u64, ticket: Fingerprint) {
        if let Some(call) = self.open.get_mut(&call) {
            call.used_tickets.push(ticket);
        }
    }

    /// Appends the node of the call that `entry` permitted.
    pub(crate) fn start(
        &mut self,
        graph: &mut SessionGraph,
        entry: u64,
        call: &CallStart,
        inputs: &[Edge],
    ) -> Result<NodeId, GraphError> {
        let mut node = Node::new(NodeKind::Tool, call.op, call.tool.clone());
        node.labels.clone_from(&call.labels);
        node.facts.extend(call.voids.iter().cloned().map(FactEvent::Voids));
        let node = graph.append(node, inputs)?;

        let voiding = if call.voids.is_empty() { Vec::new() } else { vec![node] };
        self.started += 1;
        self.any_effect |= call.op != Op::Read;
        self.open.insert(
            entry,
            OpenCall {
                node,
                tool: call.tool.clone(),
                op: call.op,
                writes: call.writes,
                voiding,
                used_tickets: Vec::new(),
            },
        );
        Ok(node)
    }

    /// Appends the node of a call's result, which `entry` records.
    pub(crate) fn end(
        &mut self,
        graph: &mut SessionGraph,
        entry: u64,
        end: &CallEnd,
    ) -> Result<NodeId, Error> {
        let unopened = || Error::Unreadable { entry, cause: format!("call {} is not open", end.call) };
        let call = self.open.remove(&end.call).ok_or_else(unopened)?;
        let mut node = Node::new(NodeKind::Source, Op::Read, result_name(&call.tool));
        node.labels.clone_from(&end.labels);
        node.sanitizes.clone_from(&end.sanitizes);

        if end.ending != Ending::Unknown {
            let retried = call.writes.and_then(|_| self.lost.remove(&call.writes)).unwrap_or_default();
            node.facts.extend(call.voiding.into_iter().chain(retried).map(FactEvent::Settles));
        } else if !call.voiding.is_empty() {
            self.lost.entry(call.writes).or_default().extend(call.voiding);
        }
        let tested = end.tested.iter().cloned();
        if end.ending == Ending::Ok {
            node.facts.extend(tested.map(|fact| FactEvent::Establishes { fact, as_of: call.node }));
        } else if !end.tested.is_empty() {
            node.facts.extend(tested.map(FactEvent::Voids).chain([FactEvent::Settles(graph.next_id())]));
        }
        Ok(graph.append(node, [Edge::data(call.node, Evidence::Ancestry)])?)
    }

    /// No write that has started can still land.
    pub(crate) fn settle(&mut self, graph: &mut SessionGraph) -> Result<(), GraphError> {
        let open = self.open.values_mut().flat_map(|call| take(&mut call.voiding));
        let mut writes: Vec<_> = open.chain(self.lost.drain().flat_map(|(_, writes)| writes)).collect();
        writes.sort();
        graph.append_facts("the operator", writes.into_iter().map(FactEvent::Settles).collect()).map(drop)
    }

    /// Calls that began before anyone watched these facts may be writing over them now.
    pub(crate) fn void_while_open(
        &mut self,
        graph: &mut SessionGraph,
        facts: &[Fact],
    ) -> Result<(), GraphError> {
        for call in self.open.values_mut().filter(|call| call.op != Op::Read && !facts.is_empty()) {
            let events = facts.iter().cloned().map(FactEvent::Voids).collect();
            call.voiding.push(graph.append_facts("a call in flight", events)?);
        }
        Ok(())
    }
}
