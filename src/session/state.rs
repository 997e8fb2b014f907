use std::{collections::VecDeque, sync::Arc};

use authz_policy::{Origins, Scope, Watch};
use fava_graph::{Edge, Evidence, Fact, FactEvent, Graph, Labelling, Node, NodeId, NodeKind, Op, lower};
use fava_ir::{Ir, ValidIr};
use ifc_lattice::Mark;

use super::{Change, Descent, approvals::Approvals, calls::Calls, writes::Writes};
use crate::{Error, engines::Engines, runtime::Runtime};

/// All that a session knows. Only [`State::apply`] changes what it means.
#[derive(Debug)]
pub(crate) struct State {
    pub(crate) graph: Graph,
    pub(crate) engines: Engines,
    /// The model's context. It gets a new node only when its label rises, so paths through it stay short.
    pub(crate) context: NodeId,
    pub(crate) origins: Origins,
    pub(crate) scope: Scope,
    /// The facts that the task's obligations wait for.
    pub(crate) task_watches: Vec<Watch>,
    pub(crate) approvals: Approvals,
    /// For each `var://` from 1 up, the call that returned it and its node.
    pub(crate) withheld: Vec<(u64, NodeId)>,
    pub(crate) descent: Descent,
    /// The user's turns and tasks, which a sub-agent inherits.
    pub(crate) heritage: Vec<Change>,
    pub(crate) mailbox: VecDeque<String>,
    is_fresh: bool,
    pub(crate) writes: Writes,
    pub(super) calls: Calls,
    policy_facts: Vec<Fact>,
    /// The position of the entry being applied, which is the time of its nodes.
    pub(super) entry: u64,
}

impl State {
    pub(super) fn new(runtime: &Runtime) -> Result<State, Error> {
        let mut graph = Graph::new(runtime.rules.flows().clone());
        Ok(State {
            context: graph.append(context_node(), [])?,
            graph,
            engines: Engines::new(runtime.options.engine)?,
            origins: Origins::new(runtime.key.clone()),
            scope: Scope::default(),
            task_watches: Vec::new(),
            approvals: Approvals::default(),
            withheld: Vec::new(),
            descent: Descent::default(),
            heritage: Vec::new(),
            mailbox: VecDeque::new(),
            is_fresh: true,
            writes: Writes::default(),
            calls: Calls::default(),
            policy_facts: Vec::new(),
            entry: 0,
        })
    }

    pub(crate) fn marks(&self, node: NodeId) -> impl Iterator<Item = &Mark> {
        self.engines.native.marks(node)
    }

    /// Whether nothing has happened in the session yet.
    pub(crate) fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    pub(super) fn policy_change(&self, watches: &[Watch]) -> Option<Change> {
        let changed = !watches.iter().map(Watch::fact).eq(&self.policy_facts);
        changed.then(|| {
            Change::Watching(watches.iter().map(|w| (w.fact().clone(), w.holds_at_first())).collect())
        })
    }

    pub(super) fn apply(&mut self, entry: u64, changes: Vec<Change>) -> Result<(), Error> {
        self.entry = entry;
        self.graph.advance_to(entry);
        for change in changes {
            self.is_fresh &= matches!(change, Change::Watching(_));
            if matches!(change, Change::Heard { .. } | Change::Tasked(_)) {
                self.heritage.push(change.clone());
            }
            match change {
                Change::Watching(facts) => self.watch(facts)?,
                Change::Heard { lesson, facts } => {
                    let as_of = self.graph.next_id();
                    let events = facts.into_iter().map(|fact| FactEvent::Establishes { fact, as_of });
                    let words = self.note("the user's words", events.collect())?;
                    self.origins.learn(&lesson, words);
                }
                Change::Tasked(task) => self.take_on(*task)?,
                Change::Observed(marks) => {
                    let mut node = Node::new(NodeKind::Source, Op::Read, "observed text");
                    let evidence = Evidence::note("the framework labelled it");
                    node.labels.extend(marks.into_iter().map(|mark| Labelling::new(mark, evidence.clone())));
                    let text = self.append(node, [])?;
                    self.show(text)?;
                }
                Change::Called(called) => self.start(called)?,
                Change::Finished(finished) => self.end(finished)?,
                Change::Settled => self.settle()?,
                Change::Asked(ask) => self.approvals.open(ask),
                Change::Closed(id) => self.approvals.close(&id),
                Change::Approved(waivers) => self.approvals.standing.extend(waivers),
                Change::Granted(patterns) => self.approvals.granted.extend(patterns),
                Change::Delegated(descent) => self.descend(descent),
                Change::Supplied(lesson) => self.origins.learn(&lesson, self.context),
                Change::Disturbed { facts, files } => self.disturb(facts, files)?,
                Change::Delivered(letter) => self.mailbox.push_back(letter),
                Change::Taken(letter) => drop(self.mailbox.pop_front_if(|oldest| *oldest == letter)),
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn append(&mut self, node: Node, inputs: impl AsRef<[Edge]>) -> Result<NodeId, Error> {
        let id = self.graph.append(node, inputs)?;
        self.engines.native.catch_up(&self.graph);
        Ok(id)
    }

    /// A node that bears on facts alone.
    pub(super) fn note(&mut self, name: &str, events: Vec<FactEvent>) -> Result<NodeId, Error> {
        let mut node = Node::new(NodeKind::Source, Op::Read, name);
        node.facts = events;
        self.append(node, [])
    }

    /// The model sees `node`.
    pub(super) fn show(&mut self, node: NodeId) -> Result<(), Error> {
        if self.marks(node).any(|mark| self.marks(self.context).all(|known| known != mark)) {
            let inputs = [self.context, node].map(|from| Edge::data(from, Evidence::Ancestry));
            self.context = self.append(context_node(), inputs)?;
        }
        Ok(())
    }

    fn descend(&mut self, mut descent: Descent) {
        descent.ring = descent.ring.max(self.descent.ring);
        let earlier: Vec<_> =
            self.descent.ceilings.drain(..).filter(|ceiling| !descent.ceilings.contains(ceiling)).collect();
        descent.ceilings.extend(earlier);
        self.descent = descent;
    }

    fn watch(&mut self, facts: Vec<(Fact, bool)>) -> Result<(), Error> {
        let before =
            std::mem::replace(&mut self.policy_facts, facts.iter().map(|(fact, _)| fact.clone()).collect());
        let here = self.graph.next_id();
        // Nobody looks out for writes over a fact that is dropped, so it cannot be relied on if it comes back.
        let dropped =
            before.iter().filter(|fact| !self.policy_facts.contains(fact)).cloned().map(FactEvent::Voids);
        let (added, untouched): (Vec<_>, _) =
            (facts.into_iter().filter(|(fact, _)| !before.contains(fact)).collect(), !self.calls.any_effect);
        let given = added.iter().filter(|&&(_, at_first)| at_first && untouched);
        let given = given.map(|(fact, _)| FactEvent::Establishes { fact: fact.clone(), as_of: here });
        let events = dropped.chain([FactEvent::Settles(here)]).chain(given).collect();
        self.note("the policy", events)?;
        self.suspect_open_calls(&added.into_iter().map(|(fact, _)| fact).collect::<Vec<_>>())
    }

    fn take_on(&mut self, task: Ir) -> Result<(), Error> {
        // It was validated before it was journaled, and the chain shows tampering.
        let task = ValidIr::dangerously_assume_valid(task);
        let lowered = lower(&task, &mut self.graph)?;
        self.engines.native.catch_up(&self.graph);
        self.scope.extend(&task);
        let mut added = Vec::new();
        for (fact, obligation) in lowered.facts.into_iter().zip(&task.obligations) {
            if self.task_watches.iter().all(|watch| *watch.fact() != fact) {
                self.task_watches.push(Watch::of_task(fact.clone(), obligation));
                added.push(fact);
            }
        }
        self.suspect_open_calls(&added)?;
        lowered.present.into_iter().try_for_each(|asset| self.show(asset))
    }
}

fn context_node() -> Node {
    Node::new(NodeKind::Context, Op::Read, Arc::from("the model's context"))
}
