//! Algorithm 1 as formulas. Every label, edge and rule hangs on a literal of its own, so that an unsat core
//! names the ones that caused a refusal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cap_pattern::{Capability, Match, Pattern};
use fava_graph::{
    Candidate, Condition, Constraint, Edge, Graph, Labelling, Need, Node, NodeId, Request, RuleId,
};
use ifc_lattice::Mark;
use z3::ast::Bool;

use crate::{history::History, slice::Slice};

/// What a literal switches on.
#[derive(Clone, Copy)]
pub(crate) enum Premise<'a> {
    Label(NodeId, &'a Labelling),
    Edge(NodeId, &'a Edge),
}

pub(crate) type Rule<'a> = (RuleId, &'a Constraint);

/// A request, its place among the grants, and a rule that guards it.
type Duty<'a> = (&'a Request, usize, Rule<'a>);

/// One rule, applied to one capability.
pub(crate) struct Guard<'a> {
    pub(crate) literal: Bool,
    pub(crate) rule: &'a Constraint,
}

pub(crate) struct Encoding<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) slice: &'a Slice<'a>,
    pub(crate) formulas: Vec<Bool>,
    pub(crate) premises: Vec<(Bool, Premise<'a>)>,
    /// `A[v, c]` for the candidate, in the order of first request.
    pub(crate) grants: Vec<(&'a Capability, Bool)>,
    /// By the place in `grants`, then by rule.
    pub(crate) guards: BTreeMap<(usize, RuleId), Guard<'a>>,
    /// Each need, as the places in `grants` of which one must be true.
    pub(crate) needs: Vec<Vec<usize>>,
    variables: u32,
}

impl<'a> Encoding<'a> {
    pub(crate) fn new(
        graph: &'a Graph,
        candidate: &'a Candidate,
        slice: &'a Slice<'a>,
        history: &History,
    ) -> Self {
        let mut encoding = Encoding {
            graph,
            slice,
            formulas: Vec::new(),
            premises: Vec::new(),
            grants: Vec::new(),
            guards: BTreeMap::new(),
            needs: Vec::new(),
            variables: 0,
        };
        let (mut places, mut duties) = (HashMap::new(), Vec::new());
        let mut groups = BTreeMap::<u8, Vec<usize>>::new();
        for request in &candidate.node.requests {
            let place = *places.entry(&request.capability).or_insert_with(|| {
                let granted = encoding.variable();
                encoding.grants.push((&request.capability, granted));
                encoding.grants.len() - 1
            });
            match request.need {
                Need::Required => encoding.needs.push(vec![place]),
                Need::AnyOf(group) => groups.entry(group).or_default().push(place),
            }
            duties.extend(rules_on(graph, request).map(|rule| (request, place, rule)));
        }
        encoding.needs.extend(groups.into_values());

        let wanted = duties.iter().flat_map(|(.., (_, rule))| match &rule.condition {
            Condition::Carries(marks) => marks.as_slice(),
            Condition::Lacks(_) => &[],
        });
        let labels = encoding.propagate_labels(&wanted.collect());
        duties.into_iter().for_each(|duty| encoding.enforce(duty, &labels, history));
        encoding
    }

    /// Numbered, not fresh: Z3 keeps every name that it has seen.
    fn variable(&mut self) -> Bool {
        self.variables += 1;
        Bool::new_const(self.variables)
    }

    fn premise(&mut self, premise: Premise<'a>) -> Bool {
        let literal = self.variable();
        self.premises.push((literal.clone(), premise));
        literal
    }

    /// Asserts `H[v, ℓ]` for the labels that count as one of `wanted`, and returns the candidate's. An absent `H` is
    /// false. Rules only ever forbid a label, so the half of each equation that makes `H` true decides the same.
    fn propagate_labels(&mut self, wanted: &BTreeSet<&Mark>) -> BTreeMap<&'a Mark, Bool> {
        let mut has = BTreeMap::<NodeId, BTreeMap<&Mark, Bool>>::new();
        for (&id, &(node, ref inputs)) in self.slice {
            let mut reasons = Vec::new();
            for label in node.labels.iter().chain(self.sourced(node)) {
                if wanted.iter().any(|wanted| label.mark.implies(wanted)) {
                    reasons.push((&label.mark, vec![self.premise(Premise::Label(id, label)).not()]));
                }
            }
            for (edge, earlier) in inputs.iter().filter_map(|edge| Some((edge, has.get(&edge.from)?))) {
                let absent = self.premise(Premise::Edge(id, edge)).not();
                reasons
                    .extend(earlier.iter().map(|(&mark, there)| (mark, vec![absent.clone(), there.not()])));
            }
            for (mark, mut clause) in reasons {
                if !self.sanitizes(node, mark) {
                    clause.push(
                        has.entry(id).or_default().entry(mark).or_insert_with(|| self.variable()).clone(),
                    );
                    self.formulas.push(Bool::or(&clause));
                }
            }
        }
        has.remove(&self.graph.next_id()).unwrap_or_default()
    }

    fn sourced(&self, node: &'a Node) -> Vec<&'a Labelling> {
        let sources = self.graph.rules().iter().flat_map(|rules| rules.sources());
        sources
            .filter(|source| {
                node.requests.iter().any(|Request { capability, .. }| {
                    source.on.matches(capability) != Match::No && !covers(&source.except, capability)
                })
            })
            .map(|source| &source.label)
            .collect()
    }

    pub(crate) fn sanitizes(&self, node: &Node, mark: &Mark) -> bool {
        let specification = (node.name.clone(), mark.clone());
        node.sanitizes.contains(mark)
            && self.graph.rules().iter().any(|r| r.sanitizers().contains(&specification))
    }

    /// Whether `held`, at the candidate, counts as the label `wanted` of a rule, for `capability`.
    pub(crate) fn counts(
        &self,
        held: &Mark,
        wanted: &Mark,
        (id, rule): Rule<'_>,
        capability: &Capability,
    ) -> bool {
        let layers = self.graph.rules().iter().enumerate();
        let heeded =
            layers.filter(|&(layer, _)| layer == id.layer || layer > id.layer && rule.heeds_later_layers);
        let mut allowances = heeded.flat_map(|(_, rules)| rules.allowances());
        held.implies(wanted)
            && !allowances.any(|leave| leave.mark == *held && leave.to.matches(capability) == Match::Yes)
    }

    fn enforce(
        &mut self,
        (request, place, (id, rule)): Duty<'a>,
        labels: &BTreeMap<&Mark, Bool>,
        history: &History,
    ) {
        let met = match &rule.condition {
            Condition::Carries(wanted) => {
                let carried = |wanted| {
                    let held = labels
                        .iter()
                        .filter(|(held, _)| self.counts(held, wanted, (id, rule), &request.capability));
                    Bool::or(&held.map(|(_, here)| here).collect::<Vec<_>>())
                };
                Bool::and(&wanted.iter().map(carried).collect::<Vec<_>>())
            }
            Condition::Lacks(fact) => match request.local_facts.iter().find(|local| local.0 == *fact) {
                Some(local) => Bool::from_bool(!local.1),
                None => history.seen(fact).not(),
            },
        };
        let (granted, unused) = (self.any_granted(&[place]), self.variable());
        let enforced = &self.guards.entry((place, id)).or_insert(Guard { literal: unused, rule }).literal;
        self.formulas.push(Bool::and(&[enforced, &met, &granted]).not());
    }

    pub(crate) fn guards_of(&self, place: usize) -> impl Iterator<Item = (&(usize, RuleId), &Guard<'a>)> {
        let first = RuleId { layer: 0, index: 0 };
        self.guards.range((place, first)..(place + 1, first))
    }

    pub(crate) fn any_granted(&self, places: &[usize]) -> Bool {
        let grants = places.iter().filter_map(|&place| self.grants.get(place));
        Bool::or(&grants.map(|(_, granted)| granted).collect::<Vec<_>>())
    }
}

fn covers(patterns: &[Pattern], capability: &Capability) -> bool {
    patterns.iter().map(|pattern| pattern.matches(capability)).max() == Some(Match::Yes)
}

/// The rules that guard `request`.
fn rules_on<'a>(graph: &'a Graph, request: &'a Request) -> impl Iterator<Item = Rule<'a>> {
    let all = graph.rules().iter().enumerate().flat_map(|(layer, rules)| {
        rules.constraints().iter().enumerate().map(move |(index, rule)| (RuleId { layer, index }, rule))
    });
    all.filter(|(_, rule)| {
        let is_aimed = rule.on_effects && request.effectful
            || rule.sinks.iter().any(|sink| sink.matches(&request.capability) != Match::No);
        is_aimed && !covers(&rule.except, &request.capability)
    })
}
