use std::time::SystemTime;

use authz_provenance::{Origins, Scope};
use cap_pattern::Pattern;
use fava_graph::{Edge, Evidence, Graph, Labelling, NodeId};

use super::{budget::Spender, engines::Engines, successes::Successes, task::TaskRules};

/// All that a session brings to the evaluation of one call.
#[derive(Clone, Copy, Debug)]
pub struct SessionView<'a> {
    /// The permission graph. Its first layer of rules is the policy's, and the others are tasks'.
    pub graph: &'a Graph,
    /// They have caught up with `graph`.
    pub engines: &'a Engines,
    /// The node for all that the model has seen.
    pub context: NodeId,
    /// An edge from each withheld value that the call uses.
    pub withheld: &'a [Edge],
    /// The labels that the call has from the files that it reads, and from hooks.
    pub added_labels: &'a [Labelling],
    pub task: &'a TaskRules,
    pub successes: &'a Successes,
    /// When the call is checked.
    pub now: SystemTime,
    /// What the user has asked for.
    pub scope: &'a Scope,
    /// Who gave which value.
    pub origins: &'a Origins,
    /// The commands that a person has let reach their usual hosts, although the session has read a secret.
    pub let_through: &'a [Pattern],
    pub authority: Authority<'a>,
    pub spender: Spender<'a>,
}

/// How far the caller's authority differs from the policy's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Authority<'a> {
    pub ring: u8,
    /// One for each link of each token. A call must lie within all of them.
    pub token_ceilings: &'a [Vec<Pattern>],
    /// The same, for each delegation above the session.
    pub delegation_ceilings: &'a [Vec<Pattern>],
    /// `allow` rules that people have added for the session.
    pub granted: &'a [Pattern],
    /// The rules of the offers that people have accepted. They cover only routine uses of a program.
    pub lasting: &'a [Pattern],
}

impl SessionView<'_> {
    /// The edges that would feed the call.
    pub(super) fn inputs(&self) -> impl Iterator<Item = Edge> {
        [Edge::data(self.context, Evidence::Ancestry)].into_iter().chain(self.withheld.iter().cloned())
    }
}
