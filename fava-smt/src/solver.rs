//! How Z3 is set up, and the solver that each thread keeps.

use std::cell::Cell;

use z3::{Context, Params, Solver};

/// Z3 does not give back all that a popped scope took, so a solver is replaced after this many uses.
const USES: u32 = 500;

thread_local! {
    /// Making a solver costs many queries, and one cannot leave its thread.
    static IDLE: Cell<Option<Idle>> = const { Cell::new(None) };
}

/// A solver that holds no formula.
struct Idle {
    solver: Solver,
    budget: u32,
    uses: u32,
}

/// The settings of every solver and optimizer. The budget holds for each query by itself.
pub(crate) fn settings(budget: u32) -> Params {
    let mut params = Params::new();
    // To Z3, 0 is no limit.
    params.set_u32("rlimit", budget.max(1));
    // Otherwise Z3 takes SIGINT from the program during each query.
    params.set_bool("ctrl_c", false);
    params
}

/// Lends `work` an empty solver. One that fails or panics is not lent again.
pub(crate) fn with_solver<T, E>(budget: u32, work: impl FnOnce(&Solver) -> Result<T, E>) -> Result<T, E> {
    // A program that uses Z3 itself can swap the thread's context, and terms of two contexts must never meet.
    let fits = |idle: &Idle| idle.budget == budget && *idle.solver.get_context() == Context::thread_local();
    let mut idle =
        IDLE.take().filter(fits).unwrap_or_else(|| Idle { solver: new_solver(budget), budget, uses: 0 });
    idle.solver.push();
    let result = work(&idle.solver)?;
    idle.solver.pop(1);
    idle.uses += 1;
    IDLE.set((idle.uses < USES).then_some(idle));
    Ok(result)
}

fn new_solver(budget: u32) -> Solver {
    // Z3's solver for finite domains is its SAT core, which starts each query sooner than its general one.
    let solver = Solver::new_for_logic("QF_FD").unwrap_or_default();
    solver.set_params(&settings(budget));
    solver
}
