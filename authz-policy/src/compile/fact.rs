//! Facts about a session's past, such as "the tests have passed since the last edit".

use cap_pattern::Pattern;
use fava_graph::Fact;
use fava_ir::{Obligation, Phrase};

/// A fact that calls establish and void.
#[derive(Clone, Debug)]
pub struct WatchedFact {
    pub name: Fact,
    /// A call that has one of these and succeeds establishes it.
    pub passed: Vec<Pattern>,
    /// A call that may have one of these voids it.
    pub since: Vec<Pattern>,
    /// Whether it holds in a new session.
    pub holds_at_first: bool,
}

/// A fact that the user establishes by saying one of some phrases.
#[derive(Debug)]
pub struct SaidFact {
    pub name: Fact,
    pub phrases: Vec<Phrase>,
}

impl WatchedFact {
    /// The name says all that the fact means, so that a changed rule cannot inherit the old one's fact.
    pub(super) fn new(passed: Vec<Pattern>, since: Vec<Pattern>, holds_at_first: bool) -> WatchedFact {
        let list =
            |patterns: &[Pattern]| patterns.iter().map(Pattern::as_str).collect::<Vec<_>>().join(" or ");
        let name = match (since.as_slice(), holds_at_first) {
            ([], _) => format!("{} succeeded", list(&passed)),
            (_, false) => format!("{} succeeded, with no {} since", list(&passed), list(&since)),
            (_, true) => format!("{} succeeded after the last {}", list(&passed), list(&since)),
        };
        WatchedFact { name: name.into(), passed, since, holds_at_first }
    }

    /// What an obligation of the task waits for.
    pub fn of_task(name: Fact, obligation: &Obligation) -> WatchedFact {
        let passed = vec![obligation.passed.clone()];
        WatchedFact { name, passed, since: obligation.since.clone(), holds_at_first: false }
    }
}
