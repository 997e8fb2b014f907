//! Property-directed reachability (Bradley's IC3). It learns which states no `k` calls can reach, for one `k` after
//! another, until what it has learnt is an inductive invariant or a breach is reached.

use z3::{SatResult, StatisticsValue, ast::Bool};

use super::{
    Model,
    system::{Bit, System, fresh, literal},
};
use crate::solver::settings;

/// How far a search may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The longest sequence of calls to look at, if induction does not succeed before.
    pub steps: usize,
    /// Units of Z3's `rlimit`: work, not time.
    pub work: u32,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps: 64, work: 200_000_000 }
    }
}

/// Whether a breach can be reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// By no sequence of any length.
    Proved,
    /// By no sequence of at most this many calls. That is no proof.
    NoneWithin(usize),
    /// By the calls with these numbers, and by no fewer. The last is the breach.
    Breached(Vec<usize>),
    /// The limit on work was reached.
    Exhausted,
}

impl Model {
    /// Proves that no sequence of calls ends in a breach, or finds a shortest one that does.
    pub fn search(&self, limits: Limits) -> Answer {
        let system = System::new(self);
        let start = fresh();
        system
            .bits
            .iter()
            .for_each(|bit| system.solver.assert(start.implies(literal(&bit.now, bit.initially))));
        let mut search = Search { system, start, frames: Vec::new(), limit: 0 };
        search.limit = search.work_done() + u64::from(limits.work);
        search.run(limits.steps).unwrap_or(Answer::Exhausted)
    }
}

/// The states in which these bits have these values.
type Cube = Vec<(usize, bool)>;

/// The states that are known to be out of reach of some number of calls, but not of one more.
struct Frame {
    is_on: Bool,
    unreachable: Vec<Cube>,
}

struct Exhausted;

struct Search {
    system: System,
    start: Bool,
    /// For one call, two calls, and so on.
    frames: Vec<Frame>,
    limit: u64,
}

impl Search {
    fn run(&mut self, steps: usize) -> Result<Answer, Exhausted> {
        for depth in 0..steps {
            while self.is_possible(depth, [self.system.breach.clone()])? {
                if let Some(calls) = self.trace_back(depth)? {
                    return Ok(Answer::Breached(calls));
                }
            }
            self.frames.push(Frame { is_on: fresh(), unreachable: Vec::new() });
            for level in 1..=depth {
                if self.promote(level)? {
                    return Ok(Answer::Proved);
                }
            }
        }
        Ok(Answer::NoneWithin(steps))
    }

    /// Finds `depth` calls that lead to the breach in the solver's model, or learns why there are none.
    fn trace_back(&mut self, depth: usize) -> Result<Option<Vec<usize>>, Exhausted> {
        let mut path = vec![self.found()?];
        while let Some((state, _)) = path.last() {
            let level = depth + 1 - path.len();
            if level == 0 {
                return Ok(Some(path.into_iter().rev().map(|(_, call)| call).collect()));
            }
            if self.can_enter(state, level)? {
                path.push(self.found()?);
            } else {
                let cube = self.widen(state, level)?;
                self.learn(cube, level);
                path.pop();
            }
        }
        Ok(None)
    }

    /// As many states around one that was just found unreachable as are unreachable too.
    fn widen(&self, state: &Cube, level: usize) -> Result<Cube, Exhausted> {
        let core = self.system.solver.get_unsat_core();
        let blamed = state.iter().zip(self.literals(state, |bit| &bit.next));
        let mut cube: Cube = blamed.filter(|(_, next)| core.contains(next)).map(|(&part, _)| part).collect();
        if self.holds_at_first(&cube) {
            cube.clone_from(state);
        }
        for part in cube.clone() {
            let wider = cube.iter().copied().filter(|&other| other != part).collect();
            if !self.holds_at_first(&wider) && !self.can_enter(&wider, level)? {
                cube = wider;
            }
        }
        Ok(cube)
    }

    /// Moves on all that one more call cannot reach either. If that is everything, it is inductive.
    fn promote(&mut self, level: usize) -> Result<bool, Exhausted> {
        let cubes = self.frames.get_mut(level - 1).map(|frame| std::mem::take(&mut frame.unreachable));
        let mut kept = Vec::new();
        for cube in cubes.into_iter().flatten() {
            if self.is_possible(level, self.literals(&cube, |bit| &bit.next))? {
                kept.push(cube);
            } else {
                self.learn(cube, level + 1);
            }
        }
        let is_inductive = kept.is_empty();
        if let Some(frame) = self.frames.get_mut(level - 1) {
            frame.unreachable = kept;
        }
        Ok(is_inductive)
    }

    fn learn(&mut self, cube: Cube, level: usize) {
        let inside = Bool::and(&self.literals(&cube, |bit| &bit.now));
        if let Some(frame) = self.frames.get_mut(level - 1) {
            self.system.solver.assert(frame.is_on.implies(inside.not()));
            frame.unreachable.push(cube);
        }
    }

    /// Whether call number `level` may be the one that leads into the cube.
    fn can_enter(&self, cube: &Cube, level: usize) -> Result<bool, Exhausted> {
        let is_outside = fresh();
        self.system.solver.assert(is_outside.implies(Bool::and(&self.literals(cube, |bit| &bit.now)).not()));
        self.is_possible(level - 1, self.literals(cube, |bit| &bit.next).into_iter().chain([is_outside]))
    }

    fn holds_at_first(&self, cube: &Cube) -> bool {
        cube.iter().all(|&(at, value)| self.system.bits.get(at).is_some_and(|bit| bit.initially == value))
    }

    fn literals(&self, cube: &Cube, variable: fn(&Bit) -> &Bool) -> Vec<Bool> {
        cube.iter()
            .filter_map(|&(at, value)| Some(literal(variable(self.system.bits.get(at)?), value)))
            .collect()
    }

    /// Whether the claims can hold of a call in some state that `depth` calls are not known to miss.
    fn is_possible(&self, depth: usize, claims: impl IntoIterator<Item = Bool>) -> Result<bool, Exhausted> {
        let left = self.limit.checked_sub(self.work_done()).filter(|&left| left > 0).ok_or(Exhausted)?;
        self.system.solver.set_params(&settings(left.try_into().unwrap_or(u32::MAX)));

        let mut assumed: Vec<_> = match depth.checked_sub(1) {
            None => vec![self.start.clone()],
            Some(earlier) => self.frames.iter().skip(earlier).map(|frame| frame.is_on.clone()).collect(),
        };
        assumed.extend(claims);
        match self.system.solver.check_assumptions(&assumed) {
            SatResult::Sat => Ok(true),
            SatResult::Unsat => Ok(false),
            SatResult::Unknown => Err(Exhausted),
        }
    }

    fn work_done(&self) -> u64 {
        match self.system.solver.get_statistics().value("rlimit count") {
            Some(StatisticsValue::UInt(count)) => count.into(),
            Some(StatisticsValue::Double(count)) => count as u64,
            None => 0,
        }
    }

    /// The state and the call in the solver's model.
    fn found(&self) -> Result<(Cube, usize), Exhausted> {
        let System { solver, bits, calls, .. } = &self.system;
        let model = solver.get_model().ok_or(Exhausted)?;
        let holds =
            |formula: &Bool| model.eval(formula, true).and_then(|value| value.as_bool()) == Some(true);
        let call = calls.iter().position(holds).ok_or(Exhausted)?;
        Ok((bits.iter().map(|bit| holds(&bit.now)).enumerate().collect(), call))
    }
}
