use std::cell::RefCell;

use fava_graph::{Candidate, Engine, EngineError, Graph, Incremental, Ruling};

/// The engines that rule on one permission graph. The native one is always there, since it also tracks labels.
#[derive(Debug, Default)]
pub struct Engines {
    pub native: Incremental,
    /// A solver keeps what it has read of the graph, which changes no ruling.
    solver: Option<RefCell<Box<dyn Engine>>>,
    cross_checks: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum RulingError {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("the native engine and Z3 disagree")]
    Disagreement,
}

impl Engines {
    /// `solver` rules, and with `cross_checks` the native engine must agree.
    pub fn with_solver(solver: Box<dyn Engine>, cross_checks: bool) -> Engines {
        Engines { native: Incremental::default(), solver: Some(RefCell::new(solver)), cross_checks }
    }

    pub(super) fn authorize(&self, graph: &Graph, candidate: &Candidate) -> Result<Ruling, RulingError> {
        let native = || self.native.authorize_as_of_catch_up(graph, candidate);
        let Some(solver) = &self.solver else { return Ok(native()?) };
        let solved = solver.borrow_mut().authorize(graph, candidate)?;
        if !self.cross_checks {
            return Ok(solved);
        }
        Some(native()?).filter(|native| native.agrees_with(&solved)).ok_or(RulingError::Disagreement)
    }
}
