//! What a session's tasks forbid and demand, as far as the permission graph cannot say: the conditions of those
//! rules, and what the user has lifted since.

use std::{cell::OnceCell, collections::HashMap};

use authz_provenance::Lift;
use cap_pattern::{Analysis, Containment, Pattern};
use fava_graph::{Fact, RuleId};
use fava_ir::{Ir, Obligation, Prohibition};
use tool_effects::Analyzer;

use super::{call::CapabilityUse, condition::EvalContext};
use crate::compile::{Atom, CompiledPolicy, Condition, Test, WatchedFact, any_covers};

/// Enough for patterns that a sentence can name. Past it, nothing is lifted.
const MAX_COMPARISON_STEPS: usize = 2_000_000;

#[derive(Debug, Default)]
pub struct TaskRules {
    facts: Vec<WatchedFact>,
    rules: HashMap<RuleId, TaskRule>,
    /// All that the tasks restrict or label.
    watched: Vec<Pattern>,
    analyzer: OnceCell<Analyzer>,
}

#[derive(Debug)]
struct TaskRule {
    source: Source,
    when: Option<Condition>,
    /// The parts of it that are lifted.
    lifted: Vec<Pattern>,
}

#[derive(Debug)]
enum Source {
    Prohibition(Prohibition),
    Obligation(Obligation),
}

impl TaskRules {
    /// Adds a task that was lowered to this `layer`, with a fact for each obligation. Returns the facts that are new.
    pub fn add(&mut self, task: &Ir, layer: usize, facts: Vec<Fact>) -> &[WatchedFact] {
        let obligations = task.obligations.iter().cloned().map(Source::Obligation);
        let sources = obligations.chain(task.prohibitions.iter().cloned().map(Source::Prohibition));
        let known = self.watched.len();
        for (index, source) in sources.enumerate() {
            self.watched.push(source.effect().clone());
            self.rules.insert(
                RuleId { layer, index },
                TaskRule { when: source.when(), source, lifted: Vec::new() },
            );
        }
        self.watched.extend(task.assets.iter().filter_map(|asset| asset.read_by.clone()));
        self.watched.extend(
            task.sinks.iter().filter(|sink| !sink.refuses.is_empty()).map(|sink| sink.target.clone()),
        );
        if self.watched.len() > known {
            self.analyzer.take();
        }

        let known = self.facts.len();
        for (fact, obligation) in facts.into_iter().zip(&task.obligations) {
            if self.facts.iter().all(|known| known.name != fact) {
                self.facts.push(WatchedFact::of_task(fact, obligation));
            }
        }
        self.facts.get(known..).unwrap_or_default()
    }

    /// The facts that the obligations wait for.
    pub(super) fn facts(&self) -> &[WatchedFact] {
        &self.facts
    }

    /// The policy's analyzer, which also looks inside folders and scripts for what the tasks name.
    pub fn analyzer<'a>(&'a self, policy: &'a CompiledPolicy) -> &'a Analyzer {
        if self.watched.is_empty() {
            return &policy.analyzer;
        }
        self.analyzer.get_or_init(|| policy.analyzer.clone().watch(self.watched.iter().cloned()))
    }

    /// Whether `lift` would change anything.
    pub fn can_lift(&self, lift: &Lift) -> bool {
        self.rules.values().any(|rule| rule.part_lifted_by(lift).is_some())
    }

    /// Applies `lift` to the rules that there are now.
    pub fn lift(&mut self, lift: &Lift) {
        for rule in self.rules.values_mut() {
            rule.lifted.extend(rule.part_lifted_by(lift));
        }
    }

    /// Whether a refusal of this capability stands. One by a rule about labels always does.
    pub(super) fn binds(&self, rule: RuleId, context: &EvalContext<'_>, used: &CapabilityUse<'_>) -> bool {
        let Some(rule) = self.rules.get(&rule) else { return true };
        // A sandbox asks about one file for all that are like it, so a part that is lifted opens nothing there.
        let is_lifted = rule.lifted.contains(rule.source.effect())
            || !context.call.is_supposed && any_covers(&rule.lifted, used.capability);
        !is_lifted && !context.truth(rule.when.as_ref(), used).is_false
    }
}

impl TaskRule {
    /// Words lift a rule only if they are as specific as it is: "push" leaves "never force-push" as it was.
    fn part_lifted_by(&self, lift: &Lift) -> Option<Pattern> {
        let part = match (&self.source, lift) {
            (Source::Prohibition(rule), Lift::Prohibition(asked)) if asked.effect == rule.effect => {
                let is_the_same = (&asked.except, asked.new_files_only)
                    == (&rule.except, rule.new_files_only)
                    && rule.unless_via.is_empty()
                    && rule.values.iter().all(|value| asked.values.contains(value));
                is_the_same.then_some(&rule.effect)
            }
            (Source::Prohibition(rule), Lift::Prohibition(asked)) => {
                Some(&asked.effect).filter(|effect| rule.values.is_empty() && is_within(effect, &rule.effect))
            }
            (Source::Obligation(rule), Lift::Wait(effect)) => {
                Some(effect).filter(|effect| is_within(effect, &rule.before))
            }
            (Source::Obligation(rule), Lift::Prerequisite(passed)) => {
                Some(&rule.before).filter(|_| is_within(&rule.passed, passed))
            }
            _ => None,
        };
        let is_new =
            |part: &&Pattern| !self.lifted.contains(part) && !self.lifted.contains(self.source.effect());
        part.filter(is_new).cloned()
    }
}

impl Source {
    /// What it holds back.
    fn effect(&self) -> &Pattern {
        match self {
            Source::Prohibition(rule) => &rule.effect,
            Source::Obligation(rule) => &rule.before,
        }
    }

    fn when(&self) -> Option<Condition> {
        let test = |test| Condition::Atom(Atom::Test(test));
        let mut all = Vec::new();
        match self {
            Source::Prohibition(Prohibition { unless_via, new_files_only, values, .. }) => {
                if !unless_via.is_empty() {
                    all.push(Condition::Not(Box::new(test(Test::Via(unless_via.clone())))));
                }
                if !values.is_empty() {
                    let values = values.iter().map(|value| value.trim_start_matches('#').to_lowercase());
                    all.push(test(Test::Mentions(values.collect())));
                }
                all.extend(new_files_only.then(|| test(Test::Exists(false))));
            }
            // Nothing can have been done to a file that is not there yet.
            Source::Obligation(rule) => all.extend(rule.same_target.then(|| test(Test::Exists(true)))),
        }
        (!all.is_empty()).then_some(Condition::All(all))
    }
}

fn is_within(part: &Pattern, whole: &Pattern) -> bool {
    let containment =
        || Analysis::with_limit(MAX_COMPARISON_STEPS).containment(part, std::slice::from_ref(whole));
    part == whole || containment() == Ok(Containment::Within)
}
