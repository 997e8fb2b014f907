//! The graph as JSON: `{"version": 1, "nodes": [{"node": …, "time": …, "inputs": […]}]}`.

use std::sync::Arc;

use fava_ir::{Document, InputError, Sources};
use serde::{Deserialize, Serialize, Serializer};

use crate::{Edge, Evidence, Graph, GraphError, Node, Rules};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<N, E> {
    version: u32,
    nodes: Vec<Entry<N, E>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry<N, E> {
    node: N,
    #[serde(default)]
    time: u64,
    #[serde(default = "Vec::new")]
    inputs: Vec<E>,
}

impl Graph {
    /// Loads a graph, checking its structure and that each quote occurs in one of `sources`.
    pub fn from_json(
        document: Document<'_>,
        sources: &Sources,
        rules: Arc<Rules>,
    ) -> Result<Graph, InputError> {
        let file: File<Node, Edge> = document.parse()?;
        if file.version != VERSION {
            let cause = format!("this is version {} of the graph, and only {VERSION} is known", file.version);
            return Err(document.blame("/version", cause));
        }
        let mut graph = Graph::new(rules);
        for (at, Entry { node, time, inputs }) in file.nodes.into_iter().enumerate() {
            graph.advance_to(time);
            verify_quotes(&node, &inputs, sources)
                .and_then(|()| graph.append(node, inputs))
                .map_err(|error| document.blame(&format!("/nodes/{at}"), error))?;
        }
        Ok(graph)
    }
}

fn verify_quotes(node: &Node, inputs: &[Edge], sources: &Sources) -> Result<(), GraphError> {
    let of_labels = node.labels.iter().map(|label| &label.evidence);
    of_labels.chain(inputs.iter().map(|edge| &edge.evidence)).try_for_each(|evidence| match evidence {
        Evidence::Span(span) => Ok(sources.verify(span)?),
        _ => Ok(()),
    })
}

/// The nodes and edges, without the rules.
impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.nodes_after(0).map(|(id, node)| {
            let mut inputs: Vec<_> = self.inputs(id).collect();
            inputs.reverse();
            Entry { node, time: self.time(id).unwrap_or_default(), inputs }
        });
        File { version: VERSION, nodes: nodes.collect() }.serialize(serializer)
    }
}
