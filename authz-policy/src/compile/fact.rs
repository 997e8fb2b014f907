//! Facts about a session's past, such as "the tests have passed since the last edit".

use std::time::Duration;

use cap_pattern::Pattern;
use fava_graph::Fact;
use fava_ir::{Obligation, Phrase};
use tool_effects::ArgPath;

/// A fact that calls establish and void.
#[derive(Clone, Debug)]
pub struct WatchedFact {
    pub name: Fact,
    pub terms: FactTerms,
}

/// What a fact means.
#[derive(Clone, Debug, Default)]
pub struct FactTerms {
    /// A call that has one of these and succeeds establishes it.
    pub passed: Vec<Pattern>,
    /// A call that may have one of these voids it.
    pub since: Vec<Pattern>,
    /// These commands void it only by files that they name.
    pub unaffected_by: Vec<Pattern>,
    /// Whether it holds in a new session.
    pub holds_at_first: bool,
    /// How long it holds.
    pub lifetime: Option<Duration>,
    /// With a join, it holds for each value apart.
    pub join: Option<Join>,
}

/// What a call must have in common with the one that established a fact.
#[derive(Clone, Debug)]
pub enum Join {
    Target,
    Argument { own: ArgPath, earlier: ArgPath },
}

/// A fact that the user establishes by saying one of some phrases.
#[derive(Debug)]
pub struct SaidFact {
    pub name: Fact,
    pub phrases: Vec<Phrase>,
}

impl WatchedFact {
    /// The name says all that the fact means, so that a changed rule cannot inherit the old one's fact.
    pub(super) fn new(terms: FactTerms) -> WatchedFact {
        let FactTerms { passed, since, unaffected_by, holds_at_first, lifetime, join } = &terms;
        let list =
            |patterns: &[Pattern]| patterns.iter().map(Pattern::as_str).collect::<Vec<_>>().join(" or ");
        let mut name = format!("{} succeeded", list(passed));
        name.extend(join.as_ref().map(|join| match join {
            Join::Target => " on the same target".into(),
            Join::Argument { own, earlier } if own == earlier => format!(" with the same `{own}`"),
            Join::Argument { own, earlier } => format!(" with this `{own}` as its `{earlier}`"),
        }));
        name.extend(lifetime.map(|lifetime| format!(" within {}", humantime::format_duration(lifetime))));
        match (since.as_slice(), holds_at_first) {
            ([], _) => {}
            (_, false) => name += &format!(", with no {} since", list(since)),
            (_, true) => name += &format!(" after the last {}", list(since)),
        }
        if !unaffected_by.is_empty() {
            name += &format!(", not counting {}", list(unaffected_by));
        }
        WatchedFact { name: name.into(), terms }
    }

    /// What an obligation of the task waits for.
    pub(crate) fn of_task(name: Fact, obligation: &Obligation) -> WatchedFact {
        let terms = FactTerms {
            passed: vec![obligation.passed.clone()],
            since: obligation.since.clone(),
            unaffected_by: obligation.unaffected_by.clone(),
            holds_at_first: obligation.only_if_changed && !obligation.since.is_empty(),
            lifetime: None,
            join: obligation.same_target.then_some(Join::Target),
        };
        WatchedFact { name, terms }
    }

    /// Whether it takes more than the permission graph to tell if it holds: a time, or a value.
    pub fn is_qualified(&self) -> bool {
        self.terms.lifetime.is_some() || self.terms.join.is_some()
    }
}
