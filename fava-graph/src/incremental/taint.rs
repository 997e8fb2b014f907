use std::collections::BTreeSet;

use ifc_lattice::Mark;
use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::{Candidate, Edge, Graph, Hop, Labelling, Node, NodeId, Trace};

/// A label at a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Carried {
    pub(super) mark: Mark,
    /// The fewest edges between this node and one that has the label of its own.
    distance: u32,
}

pub(super) type Solution = SmallVec<[Carried; 2]>;

/// The solution of the label constraints.
#[derive(Clone, Debug, Default)]
pub(super) struct Taint {
    /// Most nodes carry what some earlier one does, so each keeps only its place in here.
    solutions: IndexSet<Solution, foldhash::fast::RandomState>,
    nodes: Vec<u32>,
    /// For a solution, the one that it becomes an edge further on.
    onward: foldhash::HashMap<u32, u32>,
    layers_read: usize,
    repairs_read: usize,
}

impl Taint {
    #[inline]
    pub(super) fn at(&self, node: NodeId) -> &[Carried] {
        let place = self.nodes.get(node.index());
        place.and_then(|&place| self.solutions.get_index(place as usize)).map_or(&[], |carried| carried)
    }

    pub(super) fn catch_up(&mut self, graph: &Graph) {
        let mut new_layers = graph.rules().iter().skip(self.layers_read);
        if new_layers.any(|rules| !rules.sources().is_empty() || !rules.sanitizers().is_empty()) {
            self.nodes.clear();
            self.solutions.clear();
            self.onward.clear();
        }
        self.layers_read = graph.rules().len();
        if self.repairs_read < graph.repairs().len() {
            self.repair(graph);
        }
        for (id, node) in graph.nodes_after(self.nodes.len()) {
            let place = self.place(graph, id, node);
            self.nodes.push(place);
        }
    }

    /// In order of id, so that each node is solved once, after all that feeds it.
    fn repair(&mut self, graph: &Graph) {
        let mut stale: BTreeSet<_> = graph.repairs().iter().skip(self.repairs_read).map(|r| r.node).collect();
        self.repairs_read = graph.repairs().len();
        while let Some((id, node)) = stale.pop_first().and_then(|id| Some((id, graph.node(id)?))) {
            let (marks_before, place) = (self.at(id).len(), self.place(graph, id, node));
            let Some(known) = self.nodes.get_mut(id.index()) else { break };
            *known = place;
            if self.at(id).len() != marks_before {
                stale.extend(graph.successors(id));
            }
        }
    }

    fn place(&mut self, graph: &Graph, id: NodeId, node: &Node) -> u32 {
        let relayed = self.relayed_by(node, graph.inputs(id));
        if let Some(&place) = relayed.and_then(|earlier| self.onward.get(&earlier)) {
            return place;
        }
        let place = self.solutions.insert_full(self.solve(graph, node, graph.inputs(id))).0 as u32;
        self.onward.extend(relayed.map(|earlier| (earlier, place)));
        place
    }

    /// The solution that a node passes on, if it has one input and adds and removes nothing, as most do.
    fn relayed_by<'a>(&self, node: &Node, mut inputs: impl Iterator<Item = &'a Edge>) -> Option<u32> {
        let is_plain = node.labels.is_empty() && node.requests.is_empty() && node.sanitizes.is_empty();
        let only =
            inputs.next().filter(|edge| is_plain && edge.carries_labels() && inputs.next().is_none())?;
        self.nodes.get(only.from.index()).copied()
    }

    /// Lines 4 to 10 of Algorithm 1, for one node.
    pub(super) fn solve<'a>(
        &self,
        graph: &Graph,
        node: &Node,
        inputs: impl Iterator<Item = &'a Edge>,
    ) -> Solution {
        let mut carried = Solution::new();
        let mut offer = |mark: &Mark, distance| match carried.iter_mut().find(|known| known.mark == *mark) {
            Some(known) => known.distance = known.distance.min(distance),
            None => carried.push(Carried { mark: mark.clone(), distance }),
        };
        if !node.labels.is_empty() || !node.requests.is_empty() {
            own_labels(graph, node).for_each(|label| offer(&label.mark, 0));
        }
        for edge in inputs.filter(|edge| edge.carries_labels()) {
            self.at(edge.from).iter().for_each(|earlier| offer(&earlier.mark, earlier.distance + 1));
        }
        for claim in &node.sanitizes {
            let mut trusted = graph.rules().iter().flat_map(|rules| rules.sanitizers());
            if trusted.any(|(name, mark)| *name == node.name && mark == claim) {
                carried.retain(|known| known.mark != *claim);
            }
        }
        carried
    }

    /// A short way by which `mark` reached the candidate.
    pub(super) fn trace(&self, graph: &Graph, candidate: &Candidate, mark: &Mark) -> Trace {
        let (mut path, mut id, mut node) = (Vec::new(), graph.next_id(), &candidate.node);
        let mut input = self.nearest(mark, candidate.inputs.iter());
        loop {
            if let Some(label) = own_labels(graph, node).find(|label| label.mark == *mark) {
                path.push(Hop::new(id, node, label.evidence.clone()));
                break;
            }
            let Some((edge, earlier)) = input.and_then(|edge| Some((edge, graph.node(edge.from)?))) else {
                break;
            };
            path.push(Hop::new(id, node, edge.evidence.clone()));
            (id, node, input) = (edge.from, earlier, self.nearest(mark, graph.inputs(edge.from)));
        }
        path.reverse();
        Trace::new(mark.clone(), path)
    }

    /// The edge that brings `mark` from the least distance.
    fn nearest<'a>(&self, mark: &Mark, inputs: impl Iterator<Item = &'a Edge>) -> Option<&'a Edge> {
        let brought = inputs.filter(|edge| edge.carries_labels()).filter_map(|edge| {
            Some((self.at(edge.from).iter().find(|carried| carried.mark == *mark)?.distance, edge))
        });
        brought.min_by_key(|&(distance, _)| distance).map(|(_, edge)| edge)
    }
}

/// Those that it was given, and those that the rules put on what it asks for.
fn own_labels<'a>(graph: &'a Graph, node: &'a Node) -> impl Iterator<Item = &'a Labelling> {
    let labelling = graph.rules().iter().filter(|rules| !rules.sources().is_empty());
    let sourced = labelling
        .flat_map(|rules| node.requests.iter().flat_map(move |request| rules.labels_of(&request.capability)));
    node.labels.iter().chain(sourced)
}
