//! A query's policies and its claim, over one set of symbols.

use authz_policy::compile::Atom;
use cap_pattern::{Capability, Pattern};
use fava_smt::proof::Model;

use crate::{
    classes::Partition,
    monitor::Monitor,
    query::{Query, Specification},
    symbolic_policy::SymbolicPolicy,
    symbols::Symbols,
    unmodelled::loosened,
};

/// Whether two policies have labels and facts in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// Those that mean the same in both are one, which lets induction relate the two.
    WhereAlike,
    None,
}

pub(crate) struct Encoding<'a> {
    pub(crate) symbols: &'a Symbols<'a>,
    /// The policy that the query is about.
    pub(crate) new: SymbolicPolicy<'a>,
    pub(crate) old: Option<SymbolicPolicy<'a>>,
    pub(crate) monitor: Option<Monitor<'a>>,
}

impl<'a> Encoding<'a> {
    pub(crate) fn new(query: &Query<'a>, symbols: &'a Symbols<'a>, sharing: Sharing) -> Encoding<'a> {
        let side = |policy, owner| {
            SymbolicPolicy::new(policy, query.ring, (sharing == Sharing::None).then_some(owner), symbols)
        };
        let new = side(query.policy, "new");
        match query.specification {
            Specification::Property(property) => Encoding {
                symbols,
                new: new.counting(),
                old: None,
                monitor: Some(Monitor::new(property, symbols)),
            },
            Specification::Policy(old) => {
                Encoding { symbols, new, old: Some(side(old, "old")), monitor: None }
            }
        }
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = &SymbolicPolicy<'a>> {
        [&self.new].into_iter().chain(&self.old)
    }

    /// Tells apart all that some rule or the claim tells apart.
    pub(crate) fn partition(&self) -> Partition {
        let mut partition = Partition::default();
        let of_tool = |name: &String| Pattern::covering(&Capability::tool(name)).ok();
        for side in self.sides() {
            side.divide(&mut partition);
            // So that a class of tools is either declared or not, and is alike to every condition.
            partition.add(&Vec::from_iter(side.policy.tools.keys().filter_map(of_tool)));
            for atom in
                side.policy.rules.iter().filter_map(|rule| rule.when.as_ref()).flat_map(|when| when.atoms())
            {
                if let Atom::Tool(names) = atom {
                    partition.add(&Vec::from_iter(names.iter().filter_map(of_tool)));
                }
            }
        }
        if let Some(monitor) = &self.monitor {
            monitor.divide(&mut partition);
        }
        for part in self.old.iter().flat_map(|old| loosened(old.policy, self.new.policy)) {
            partition.add(&part.limit().map(|limit| limit.on).unwrap_or_default());
        }
        partition
    }

    /// A model with no calls yet.
    pub(crate) fn model(&self) -> Model {
        let mut model = Model::default();
        for side in self.sides() {
            for fact in side.policy.watched_facts.iter().filter(|fact| fact.terms.holds_at_first) {
                model.grant(side.fact(&fact.name));
            }
        }
        if let Some(monitor) = &self.monitor {
            monitor.start(&mut model);
        }
        model
    }
}
