use fava_graph::{Candidate, Engine, EngineError, Graph, Ruling};

use crate::{encoding::Encoding, history::History, query::Query, slice::slice, solver::with_solver};

/// Far above what a session's graph needs, and reached within seconds.
const DEFAULT_BUDGET: u32 = 20_000_000;

/// Decides each candidate with Z3.
#[derive(Clone, Debug)]
pub struct Z3Engine {
    history: History,
    budget: u32,
}

impl Z3Engine {
    /// An engine for one graph.
    pub fn new() -> Self {
        Self { history: History::default(), budget: DEFAULT_BUDGET }
    }

    /// Gives up, and so refuses, when one query takes `budget` units of Z3's `rlimit`: work, not time. The default is
    /// 20 million.
    #[must_use]
    pub fn with_budget(self, budget: u32) -> Self {
        Self { budget, ..self }
    }
}

impl Default for Z3Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine for Z3Engine {
    fn authorize(&mut self, graph: &Graph, candidate: &Candidate) -> Result<Ruling, EngineError> {
        candidate.check_against(graph)?;
        self.history.read(graph);
        let slice = slice(graph, candidate);
        let encoding = Encoding::new(graph, candidate, &slice, &self.history);
        with_solver(self.budget, |solver| Query::new(solver, &encoding, self.budget).ruling())
    }
}
