use std::collections::{BTreeMap, BTreeSet};

use fava_graph::{Candidate, Edge, EdgeKind, Graph, Node, NodeId, Trust};

/// The candidate and every node that can pass a label to it, each with the edges that can.
pub(crate) type Slice<'a> = BTreeMap<NodeId, (&'a Node, Vec<&'a Edge>)>;

pub(crate) fn slice<'a>(graph: &'a Graph, candidate: &'a Candidate) -> Slice<'a> {
    let is_pred = |edge: &&Edge| match edge.kind {
        EdgeKind::Data => edge.trust != Trust::Inferred,
        EdgeKind::Control => edge.trust == Trust::Policy,
        EdgeKind::Parent => false,
    };
    let inputs: Vec<_> = candidate.inputs.iter().filter(is_pred).collect();
    let mut wanted: BTreeSet<_> = inputs.iter().map(|edge| edge.from).collect();
    let mut slice = Slice::from([(graph.next_id(), (&candidate.node, inputs))]);
    // Latest first: edges point forward, so no node is wanted again once it is taken.
    while let Some((id, node)) = wanted.pop_last().and_then(|id| Some((id, graph.node(id)?))) {
        let inputs: Vec<_> = graph.inputs(id).filter(is_pred).collect();
        wanted.extend(inputs.iter().map(|edge| edge.from));
        slice.insert(id, (node, inputs));
    }
    slice
}
