//! What a session's graph says of a call that has not happened.

use authz_policy::{Call, FactPlan, Situation};
use cap_pattern::Pattern;
use fava_graph::{Candidate, Counterexample, Edge, Evidence, Labelling, Node, NodeId, NodeKind, Ruling};
use ifc_lattice::Mark;
use smallvec::{SmallVec, smallvec};

use super::State;
use crate::Error;

pub(crate) type Marks = SmallVec<[Mark; 2]>;

impl State {
    /// What feeds a call: the context, whatever else it uses, and the withheld values that it names.
    pub(super) fn inputs(&self, uses: &[usize]) -> SmallVec<[Edge; 1]> {
        let mut inputs = smallvec![Edge::data(self.context, Evidence::Ancestry)];
        for (number, node) in self.used(uses) {
            SmallVec::push(&mut inputs, Edge::data(node, Evidence::note(format!("it uses var://{number}"))));
        }
        inputs
    }

    fn used(&self, uses: &[usize]) -> impl Iterator<Item = (usize, NodeId)> {
        uses.iter().filter_map(|&number| Some((number, self.withheld.get(number.checked_sub(1)?)?.1)))
    }

    /// The labels of a call that has these of its own, and uses these withheld values.
    pub(crate) fn marks_at(&self, labels: &[Labelling], uses: &[usize]) -> Marks {
        let mut marks = Marks::new();
        self.marks(self.context).for_each(|mark| marks.push(mark.clone()));
        self.used(uses).for_each(|(_, node)| marks.extend(self.marks(node).cloned()));
        labels.iter().for_each(|label| marks.push(label.mark.clone()));
        if marks.len() > 1 {
            marks.sort_unstable();
            marks.dedup();
        }
        marks
    }

    /// A counterexample for each forbidden flow and each obligation that refuses the call.
    pub(crate) fn refusals(
        &mut self,
        call: &Call<'_>,
        plan: &FactPlan,
        labels: &[Labelling],
        uses: &[usize],
    ) -> Result<Vec<Counterexample>, Error> {
        if !call.is_guarded_by(self.graph.rules()) {
            return Ok(Vec::new());
        }
        let mut node = Node::new(NodeKind::Tool, call.op(), call.name());
        (node.labels, node.requests) = (labels.into(), call.requests(plan, self.graph.rules()));
        let candidate = Candidate { node, inputs: self.inputs(uses).into_vec() };
        Ok(match self.engines.authorize(&self.graph, &candidate)? {
            Ruling::Granted(_) => Vec::new(),
            Ruling::Refused(counterexamples) => counterexamples,
        })
    }

    pub(crate) fn situation<'a>(
        &'a self,
        marks: &'a [Mark],
        plan: &'a FactPlan,
        ring: u8,
        granted: &'a [Pattern],
    ) -> Situation<'a> {
        Situation::new(marks, &self.engines.native, plan, ring, granted)
    }
}
