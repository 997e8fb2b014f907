//! The questions that one candidate puts to Z3.

use std::collections::BTreeSet;

use fava_graph::{Counterexample, EngineError, Ruling};
use z3::{Optimize, SatResult, Solver, ast::Bool};

use crate::{encoding::Encoding, solver::settings, witness};

pub(crate) struct Query<'a> {
    solver: &'a Solver,
    encoding: &'a Encoding<'a>,
    budget: u32,
}

impl<'a> Query<'a> {
    pub(crate) fn new(solver: &'a Solver, encoding: &'a Encoding<'a>, budget: u32) -> Self {
        encoding.formulas.iter().for_each(|formula| solver.assert(formula));
        Query { solver, encoding, budget }
    }

    pub(crate) fn ruling(&self) -> Result<Ruling, EngineError> {
        let Encoding { needs, grants, .. } = self.encoding;
        if !self.possible(needs.iter().map(|need| self.encoding.any_granted(need)).chain(self.all_rules()))? {
            self.counterexamples().map(Ruling::Refused)
        } else if needs.iter().all(|need| need.len() == 1) {
            Ok(Ruling::Granted(grants.iter().map(|&(capability, _)| capability.clone()).collect()))
        } else {
            self.least_grant()
        }
    }

    fn all_rules(&self) -> impl Iterator<Item = Bool> {
        self.encoding.guards.values().map(|guard| guard.literal.clone())
    }

    fn with_premises(&self, claims: impl IntoIterator<Item = Bool>) -> Vec<Bool> {
        self.encoding.premises.iter().map(|(literal, _)| literal.clone()).chain(claims).collect()
    }

    fn possible(&self, claims: impl IntoIterator<Item = Bool>) -> Result<bool, EngineError> {
        match self.solver.check_assumptions(&self.with_premises(claims)) {
            SatResult::Sat => Ok(true),
            SatResult::Unsat => Ok(false),
            SatResult::Unknown => Err(undecided(self.solver.get_reason_unknown())),
        }
    }

    /// The paper's second pass: fixes one grant at a time, and asks each rule about it alone.
    fn counterexamples(&self) -> Result<Vec<Counterexample>, EngineError> {
        let encoding = self.encoding;
        let mut blamed = BTreeSet::<usize>::new();
        for need in &encoding.needs {
            // With one capability and one rule at most, the question below is the same question.
            let is_simple = matches!(need[..], [place] if encoding.guards_of(place).nth(1).is_none());
            if is_simple || !self.possible(self.all_rules().chain([encoding.any_granted(need)]))? {
                blamed.extend(need);
            }
        }
        let mut examples = Vec::new();
        for (&(place, id), guard) in blamed.into_iter().flat_map(|place| encoding.guards_of(place)) {
            let Some(&(sink, ref granted)) = encoding.grants.get(place) else { continue };
            if !self.possible([granted.clone(), guard.literal.clone()])? {
                let cause = witness::cause(encoding, &self.solver.get_unsat_core(), (id, guard.rule), sink)
                    .ok_or_else(|| undecided(Some("the unsat core holds no path".into())))?;
                examples.push(Counterexample::new(id, guard.rule.name.clone(), sink.clone(), cause));
            }
        }
        Ok(examples)
    }

    fn least_grant(&self) -> Result<Ruling, EngineError> {
        let Encoding { formulas, needs, grants, .. } = self.encoding;
        let optimizer = Optimize::new();
        optimizer.set_params(&settings(self.budget));
        let needed = needs.iter().map(|need| self.encoding.any_granted(need));
        for formula in formulas.iter().chain(&self.with_premises(needed.chain(self.all_rules()))) {
            optimizer.assert(formula);
        }
        // Each grant costs more than all the discounts together, and each discount exceeds all later ones.
        let optional: BTreeSet<_> = needs.iter().filter(|need| need.len() > 1).flatten().collect();
        for (rank, &&place) in optional.iter().enumerate() {
            let cost = (2_u64 << optional.len()) - (1 << (optional.len() - 1 - rank));
            optimizer.assert_soft(&self.encoding.any_granted(&[place]).not(), cost, None);
        }
        let model = (optimizer.check(&[]) == SatResult::Sat).then(|| optimizer.get_model()).flatten();
        let model = model.ok_or_else(|| undecided(optimizer.get_reason_unknown()))?;
        let granted = grants
            .iter()
            .filter(|(_, grant)| model.eval(grant, true).and_then(|v| v.as_bool()) == Some(true));
        Ok(Ruling::Granted(granted.map(|&(capability, _)| capability.clone()).collect()))
    }
}

fn undecided(reason: Option<String>) -> EngineError {
    EngineError::Undecided(reason.unwrap_or_else(|| "no reason given".into()))
}
