//! Lists, pipelines and compound commands.

use std::rc::Rc;

use brush_parser::ast::{
    self, AndOr, BinaryPredicate, Command, CompoundCommand, CompoundList, ExtendedTestExpr, SeparatorOperator,
};

use super::state::{Flow, State};
use super::value::{Rest, Value};
use super::{Outcome, Shell};
use crate::Doubt;

/// A `for` over more words than this is followed once, with an unknown word.
const MAX_UNROLLED: usize = 128;

impl Shell<'_, '_> {
    pub(super) fn list(&mut self, list: &CompoundList, state: State) -> Outcome {
        self.items(list.0.iter(), state)
    }

    pub(super) fn items<'i>(
        &mut self,
        items: impl Iterator<Item = &'i ast::CompoundListItem>,
        state: State,
    ) -> Outcome {
        let mut flow = Flow::succeeds(state);
        for (index, ast::CompoundListItem(chain, separator)) in items.enumerate() {
            let state = flow.any();
            flow = if matches!(separator, SeparatorOperator::Async) {
                let first = self.recorder.steps.len();
                self.subshell(state.clone(), |shell, state| shell.chain(chain, state))?;
                self.recorder.overlap(first, usize::MAX);
                Flow::succeeds(state)
            } else {
                self.chain(chain, state)?
            };
            if index > 0 {
                self.output = Value::unknown();
            }
        }
        Ok(flow)
    }

    fn testing(&mut self, tested: bool, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = self.tested;
        self.tested |= tested;
        let flow = run(self);
        self.tested = outer;
        flow
    }

    fn chain(&mut self, chain: &ast::AndOrList, state: State) -> Outcome {
        let mut flow =
            self.testing(!chain.additional.is_empty(), |shell| shell.pipeline(&chain.first, state))?;
        for (index, link) in chain.additional.iter().enumerate() {
            let tested = index + 1 < chain.additional.len();
            let Flow { ok, failed } = flow;
            // As in `cd src && pwd`, where the folder is there.
            let only_next_prints =
                matches!(link, AndOr::And(_)) && failed.dead && self.output.known() == Some("");
            flow = match link {
                AndOr::And(next) => {
                    let next = self.testing(tested, |shell| shell.pipeline(next, ok))?;
                    Flow { ok: next.ok, failed: next.failed.merge(&failed) }
                }
                AndOr::Or(next) => {
                    let next = self.testing(tested, |shell| shell.pipeline(next, failed))?;
                    Flow { ok: next.ok.merge(&ok), failed: next.failed }
                }
            };
            if !only_next_prints {
                self.output = Value::unknown();
            }
        }
        Ok(flow)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, state: State) -> Outcome {
        if pipeline.timed.is_some() {
            self.needs_bash("`time`");
        }
        let mut flow = self.testing(pipeline.bang, |shell| match pipeline.seq.as_slice() {
            [only] => shell.command(only, &Value::unknown(), state),
            stages => shell.stages(stages, state),
        })?;
        let is_group = matches!(pipeline.seq.as_slice(), [Command::Compound(inner, _)] if !matches!(inner, CompoundCommand::Subshell(_)));
        if flow.failed.scope.errexit && !self.tested && !pipeline.bang && !is_group {
            let exit = Flow::succeeds(flow.failed.clone()).negated();
            self.exits = Some(self.exits.iter().fold(exit, Flow::merge));
            flow.failed.dead = true;
        }
        Ok(if pipeline.bang { flow.negated() } else { flow })
    }

    fn stages(&mut self, stages: &[Command], state: State) -> Outcome {
        let first = self.recorder.steps.len();
        let mut flow = Flow::either(state.clone());
        self.output = Value::unknown();
        for (index, stage) in stages.iter().enumerate() {
            self.recorder.count_text(self.output.size())?;
            let input = self.output.clone();
            let ended = self.subshell(state.clone(), |shell, state| shell.command(stage, &input, state))?;
            if state.scope.pipefail || index + 1 == stages.len() {
                flow.ok.succeeded.union_with(&ended.ok.succeeded);
            }
            let ran = ended.any().ran;
            flow.ok.ran.union_with(&ran);
            flow.failed.ran.union_with(&ran);
        }
        self.recorder.overlap(first, self.recorder.steps.len());
        Ok(flow)
    }

    fn command(&mut self, command: &Command, input: &Value, mut state: State) -> Outcome {
        let flow = match command {
            Command::Simple(simple) => return self.simple(simple, input, state),
            Command::Compound(compound, redirects) => {
                self.redirected(redirects.as_ref(), input, state, |shell, input, state| {
                    shell.compound(compound, input, state)
                })?
            }
            Command::ExtendedTest(test, redirects) => {
                self.needs_bash("`[[`");
                self.redirected(redirects.as_ref(), input, state, |shell, _, mut state| {
                    shell.test(&test.expr, &mut state)?;
                    Ok(Flow::either(state))
                })?
            }
            Command::Function(function) => {
                self.count_command()?;
                if function.fname.value == "command_not_found_handle" {
                    self.recorder.doubt(Doubt::unsupported("a function that bash calls by itself"));
                }
                self.spend(function.body.to_string().len())?;
                Rc::make_mut(&mut state.scope.functions)
                    .insert(function.fname.value.clone(), Some(Rc::new(function.body.clone())));
                Flow::succeeds(state)
            }
        };
        self.output = Value::unknown();
        Ok(flow)
    }

    pub(super) fn compound(
        &mut self,
        compound: &CompoundCommand,
        input: &Value,
        mut state: State,
    ) -> Outcome {
        self.count_command()?;
        self.nested(|shell| match compound {
            CompoundCommand::BraceGroup(group) => shell.list(&group.list, state),
            CompoundCommand::Subshell(inner) => {
                shell.subshell(state, |shell, state| shell.list(&inner.list, state))
            }
            CompoundCommand::IfClause(clause) => shell.branches(clause, state),
            CompoundCommand::CaseClause(clause) => shell.cases(clause, state),
            CompoundCommand::ForClause(clause) => shell.for_each(clause, state),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                shell.repeat(state, |shell, state| {
                    let tested = shell.testing(true, |shell| match clause.0.0.as_slice() {
                        // `find … | while read name` sees one of the paths in each round.
                        [ast::CompoundListItem(chain, SeparatorOperator::Sequence)]
                            if chain.additional.is_empty()
                                && !chain.first.bang
                                && matches!(input.rest, Rest::Below(_)) =>
                        {
                            match chain.first.seq.as_slice() {
                                [only] => shell.command(only, input, state),
                                _ => shell.list(&clause.0, state),
                            }
                        }
                        _ => shell.list(&clause.0, state),
                    })?;
                    let state = tested.any();
                    Ok(shell.list(&clause.1.list, state.clone())?.any().merge(&state))
                })
            }
            CompoundCommand::Arithmetic(command) => {
                shell.needs_bash("`((`");
                shell.arithmetic(&command.expr.value, &mut state)?;
                Ok(Flow::either(state))
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    shell.arithmetic(&part.value, &mut state)?;
                }
                shell.repeat(state, |shell, state| Ok(shell.list(&clause.body.list, state)?.any()))
            }
            CompoundCommand::Coprocess(_) => {
                shell.recorder.doubt(Doubt::unsupported("`coproc`"));
                Ok(Flow::either(state))
            }
        })
    }

    fn branches(&mut self, clause: &ast::IfClauseCommand, mut state: State) -> Outcome {
        let mut flow = Flow::either(state.unreachable());
        let others = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        for (condition, body) in std::iter::once((Some(&clause.condition), &clause.then)).chain(others) {
            let tested = match condition {
                Some(condition) => self.testing(true, |shell| shell.list(condition, state))?,
                None => Flow::succeeds(state),
            };
            flow = flow.merge(&self.list(body, tested.ok)?);
            state = tested.failed;
        }
        Ok(flow.merge(&Flow::succeeds(state)))
    }

    fn cases(&mut self, clause: &ast::CaseClauseCommand, mut state: State) -> Outcome {
        self.single(&clause.value.value, &mut state)?;
        let mut flow = Flow::succeeds(state.clone());
        for case in &clause.cases {
            case.patterns.iter().try_for_each(|pattern| self.single(&pattern.value, &mut state).map(drop))?;
            let Some(body) = &case.cmd else { continue };
            let ended = self.list(body, state.clone())?;
            flow = flow.merge(&ended);
            if !matches!(case.post_action, ast::CaseItemPostAction::ExitCase) {
                state = state.merge(&ended.any());
            }
        }
        Ok(flow)
    }

    fn for_each(&mut self, clause: &ast::ForClauseCommand, mut state: State) -> Outcome {
        let mut values = if clause.values.is_none() { vec![Value::unknown()] } else { Vec::new() };
        for word in clause.values.iter().flatten() {
            values.extend(self.fields(&word.value, &mut state)?);
        }
        if values.len() > MAX_UNROLLED {
            values = vec![Value::unknown()];
        }
        let first = self.recorder.steps.len();
        for value in values {
            let mut round = |shell: &mut Self, mut state: State| {
                shell.assign(&clause.variable_name, value.clone(), &mut state);
                Ok(shell.list(&clause.body.list, state)?.any())
            };
            state = if value.known().is_some() {
                let ended = round(self, state)?;
                // A `break` may have skipped this round, or a part of it.
                self.breaks.iter().fold(ended, State::merge)
            } else {
                self.repeat(state, &mut round)?.any()
            };
        }
        self.recorder.overlap(first, self.recorder.steps.len());
        Ok(Flow::either(state))
    }

    /// Follows a loop's body until going round again teaches nothing new.
    fn repeat(
        &mut self,
        mut state: State,
        mut round: impl FnMut(&mut Self, State) -> Outcome<State>,
    ) -> Outcome {
        let first = self.recorder.steps.len();
        loop {
            self.count_command()?;
            let ended = round(self, state.clone())?;
            let next = self.breaks.iter().fold(state.clone().merge(&ended), State::merge);
            if state.dead || next.scope.same_as(&state.scope) {
                self.recorder.overlap(first, self.recorder.steps.len());
                return Ok(Flow::either(next));
            }
            self.recorder.rewind(first);
            state.scope = next.scope;
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr, state: &mut State) -> Outcome<()> {
        match test {
            ExtendedTestExpr::And(a, b) | ExtendedTestExpr::Or(a, b) => {
                [a, b].into_iter().try_for_each(|side| self.test(side, state))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner, state),
            ExtendedTestExpr::UnaryTest(ast::UnaryPredicate::ShellVariableIsSetAndAssigned, word)
                if word.value.contains(['[', '$']) =>
            {
                self.arithmetic(&word.value, state)
            }
            ExtendedTestExpr::UnaryTest(_, word) => self.single(&word.value, state).map(drop),
            ExtendedTestExpr::BinaryTest(predicate, a, b) => [a, b].into_iter().try_for_each(|side| {
                use BinaryPredicate as P;
                let numeric = matches!(
                    predicate,
                    P::ArithmeticEqualTo
                        | P::ArithmeticNotEqualTo
                        | P::ArithmeticLessThan
                        | P::ArithmeticLessThanOrEqualTo
                        | P::ArithmeticGreaterThan
                        | P::ArithmeticGreaterThanOrEqualTo
                );
                if numeric {
                    self.arithmetic(&side.value, state)
                } else {
                    self.single(&side.value, state).map(drop)
                }
            }),
        }
    }
}
