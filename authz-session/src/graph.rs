//! A session's permission graph, with engines that have always caught up with it.

use authz_policy::{compile::CompiledPolicy, eval::Engines};
use fava_graph::{Edge, Evidence, FactEvent, Graph, GraphError, Lowered, Node, NodeId, NodeKind, Op, lower};
use fava_ir::ValidIr;
use ifc_lattice::Mark;

#[derive(Debug)]
pub(crate) struct SessionGraph {
    pub(crate) graph: Graph,
    pub(crate) engines: Engines,
    /// The model's context. It gets a new node only when its label rises, so paths through it stay short.
    pub(crate) context: NodeId,
}

impl SessionGraph {
    pub(crate) fn new(policy: &CompiledPolicy, mut engines: Engines) -> Result<SessionGraph, GraphError> {
        let mut graph = Graph::new(policy.flows.layer.clone());
        let context = graph.append(context_node(), [])?;
        engines.native.catch_up(&graph);
        Ok(SessionGraph { graph, engines, context })
    }

    pub(crate) fn marks(&self, node: NodeId) -> impl Iterator<Item = &Mark> {
        self.engines.native.marks(node)
    }

    pub(crate) fn next_id(&self) -> NodeId {
        self.graph.next_id()
    }

    pub(crate) fn append(&mut self, node: Node, inputs: impl AsRef<[Edge]>) -> Result<NodeId, GraphError> {
        let id = self.graph.append(node, inputs)?;
        self.engines.native.catch_up(&self.graph);
        Ok(id)
    }

    /// Appends a node that bears on facts alone.
    pub(crate) fn append_facts(&mut self, name: &str, events: Vec<FactEvent>) -> Result<NodeId, GraphError> {
        let mut node = Node::new(NodeKind::Source, Op::Read, name);
        node.facts = events;
        self.append(node, [])
    }

    pub(crate) fn append_task(&mut self, task: &ValidIr) -> Result<Lowered, GraphError> {
        let lowered = lower(task, &mut self.graph)?;
        self.engines.native.catch_up(&self.graph);
        Ok(lowered)
    }

    /// The model sees `node`.
    pub(crate) fn show_to_model(&mut self, node: NodeId) -> Result<(), GraphError> {
        if self.marks(node).any(|mark| self.marks(self.context).all(|known| known != mark)) {
            let inputs = [self.context, node].map(|from| Edge::data(from, Evidence::Ancestry));
            self.context = self.append(context_node(), inputs)?;
        }
        Ok(())
    }
}

fn context_node() -> Node {
    Node::new(NodeKind::Context, Op::Read, "the model's context")
}
