//! The model for examples. Its calls are real ones, read as the authorizer reads them, and what it finds is run.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
};

use authz_policy::{
    Verdict,
    compile::{Condition, Screen},
    eval,
};
use cap_pattern::{Capability, Match};
use fava_smt::proof::{Answer, Call, Effect, Formula, Limits, Model};
use ifc_lattice::Mark;
use serde_json::Value;
use tool_effects::NothingWritten;

use crate::{
    answer::{Example, Step},
    confirm::{Move, Replay, Replayers, Trial, confirm},
    encoding::Encoding,
    monitor::held_against,
    query::{Query, Specification},
    samples,
    symbolic_policy::SymbolicPolicy,
    unmodelled::{Unmodelled, loosened},
};

/// How often a sequence that the authorizer refuses is replaced by another.
const MAX_TRIALS: usize = 48;
/// How many calls are tried against a quota that has changed, and how often each is repeated at most.
const MAX_PROBES: usize = 16;
pub(crate) const MAX_REPEATS: f64 = 1000.0;

const PLAIN_RESULT: &str = "ok";
/// Made-up results in which scanning finds a secret, and personal data.
const TELLING_RESULTS: [&str; 2] = [samples::SECRET, "Write to jo.doe@mailbox.org."];

pub(crate) enum Search {
    Found(Example),
    Nothing,
    /// The solver's budget is used up.
    Exhausted,
}

/// A shortest sequence of the sampled calls that breaches the claim in the real authorizer.
pub(crate) fn find<R: Replay>(
    query: &Query<'_>,
    encoding: &Encoding<'_>,
    witnesses: &[Capability],
    replayers: &Replayers<'_, R>,
) -> Result<Search, R::Error> {
    let policies: Vec<_> = encoding.sides().map(|side| side.policy).collect();
    let calls = samples::calls(&policies, witnesses);
    let mut menu = Menu { encoding, model: encoding.model(), moves: Vec::new() };
    calls.iter().for_each(|(tool, args)| menu.offer(tool, args));
    menu.complete();

    // Failures and telling results make an example harder to follow, so they must make it shorter. The host's
    // built-in tools are a last resort.
    let is_odd = |step: &Step| step.fails || step.result != PLAIN_RESULT;
    let is_built_in = |step: &Step| query.policy.tools.get(&step.tool).is_some_and(|tool| tool.is_built_in);
    let (mut best, mut limits) = (None, query.limits);
    for (with_built_in, with_odd) in [(false, false), (false, true), (true, false), (true, true)] {
        if with_built_in && !with_odd && (best.is_some() || query.is_agent_alone) {
            break;
        }
        let is_offered = |chosen: &Move| match chosen {
            Move::Call(step) => (with_odd || !is_odd(step)) && (with_built_in || !is_built_in(step)),
            Move::Say(_) => true,
        };
        let moves = menu.moves.iter().filter(|(chosen, _)| is_offered(chosen)).collect();
        match search(query, &menu.model, moves, limits, replayers)? {
            Search::Found(example) => {
                limits.steps = example.steps.len().saturating_sub(1);
                best = Some(example);
            }
            Search::Exhausted if best.is_none() => return Ok(Search::Exhausted),
            Search::Exhausted | Search::Nothing => {}
        }
    }
    if let (None, Specification::Policy(old)) = (&best, query.specification) {
        for part in loosened(old, query.policy) {
            if let Some(example) = probe(query, &part, &calls, replayers)? {
                return Ok(Search::Found(example));
            }
        }
    }
    Ok(best.map_or(Search::Nothing, Search::Found))
}

fn search<R: Replay>(
    query: &Query<'_>,
    effects: &Model,
    mut moves: Vec<&(Move, Call)>,
    limits: Limits,
    replayers: &Replayers<'_, R>,
) -> Result<Search, R::Error> {
    for _ in 0..MAX_TRIALS {
        let (mut model, mut firsts) = (effects.clone(), HashMap::new());
        for (at, (chosen, call)) in moves.iter().enumerate() {
            firsts.entry(model.call(call.clone())).or_insert((at, chosen));
        }
        let (places, sequence): (Vec<usize>, Vec<&Move>) = match model.search(limits) {
            Answer::Breached(calls) => calls.iter().filter_map(|call| firsts.get(call).copied()).unzip(),
            Answer::Exhausted => return Ok(Search::Exhausted),
            Answer::Proved | Answer::NoneWithin(_) => break,
        };
        match confirm(query, &sequence, replayers)? {
            Trial::Confirmed(example) => return Ok(Search::Found(example)),
            Trial::FailedAt(step) => drop(places.get(step).map(|&at| moves.remove(at))),
        }
    }
    Ok(Search::Nothing)
}

/// A comparison does not count, so a limit is tested by going past it.
fn probe<R: Replay>(
    query: &Query<'_>,
    part: &Unmodelled<'_>,
    calls: &[(String, Value)],
    replayers: &Replayers<'_, R>,
) -> Result<Option<Example>, R::Error> {
    let Some(limit) = part.limit() else { return Ok(None) };
    let is_counted = |(tool, args): &&(String, Value)| {
        let call = eval::Call::new(query.policy, tool, Cow::Borrowed(args), &NothingWritten);
        let counts = |capability| limit.on.iter().any(|pattern| pattern.matches(capability) != Match::No);
        call.effects().is_some() && call.uses().any(|used| counts(used.capability))
    };
    for (tool, args) in calls.iter().filter(is_counted).take(MAX_PROBES) {
        let (args, times) = match limit.amount {
            Some(path) => {
                (samples::with(args.clone(), &path.to_string(), samples::number(limit.most + 1.0)), 1)
            }
            None => (args.clone(), limit.most.min(MAX_REPEATS) as usize + 1),
        };
        if let Trial::Confirmed(example) =
            confirm(query, &vec![&Move::Call(step(tool, args)); times], replayers)?
        {
            return Ok(Some(example));
        }
    }
    Ok(None)
}

fn step(tool: &str, args: Value) -> Step {
    let result = PLAIN_RESULT.into();
    Step { tool: tool.into(), args, result, fails: false, verdict: Verdict::Allow, old_verdict: None }
}

struct Menu<'e, 'a> {
    encoding: &'e Encoding<'a>,
    /// It holds the effects, and no calls.
    model: Model,
    moves: Vec<(Move, Call)>,
}

impl Menu<'_, '_> {
    /// Adds a call, with the values that the conditions on it tell apart.
    fn offer(&mut self, tool: &str, args: &Value) {
        let encoding = self.encoding;
        let mut examples = BTreeMap::<String, Vec<Value>>::new();
        for side in encoding.sides().filter(|side| side.has_tests) {
            let call = eval::Call::new(side.policy, tool, Cow::Borrowed(args), &NothingWritten);
            let tests =
                call.uses().flat_map(|used| side.conditions(used.capability)).flat_map(Condition::tests);
            for (path, values) in tests.filter_map(samples::boundary_values) {
                examples.entry(path).or_default().extend(values);
            }
        }
        for args in samples::variants(args, &examples) {
            let Some(mut effects) = self.effects(&encoding.new, tool, &args) else { continue };
            if let Some(old) = &encoding.old {
                let malformed = || vec![Effect { denied: Formula::TRUE, ..Effect::default() }];
                let old = self.effects(old, tool, &args).unwrap_or_else(malformed);
                effects.extend(old.into_iter().map(|old| held_against(Effect::default(), old)));
            }
            if effects.iter().all(|effect| effect.denied != Formula::TRUE) {
                let always = effects.into_iter().map(|effect| self.model.effect(effect)).collect();
                self.moves.push((Move::Call(step(tool, args)), Call { always, ..Call::default() }));
            }
        }
    }

    /// What one policy makes of a call, unless its arguments are malformed.
    fn effects(&self, side: &SymbolicPolicy<'_>, tool: &str, args: &Value) -> Option<Vec<Effect>> {
        let call = eval::Call::new(side.policy, tool, Cow::Borrowed(args), &NothingWritten);
        call.effects()?;
        // An example that only an approval makes understood would show nothing about the rules.
        if !call.doubts().is_empty() && self.encoding.old.is_none() {
            return None;
        }
        let mut effects = side.effects_of_call(&call, |used, effect| {
            if let Some(monitor) = &self.encoding.monitor {
                monitor.follow(side, used, effect);
            }
        });
        effects.retain(|effect| *effect != Effect::default());
        Some(effects)
    }

    /// Adds the other ways in which the calls can end, and what the user can say.
    fn complete(&mut self) {
        let encoding = self.encoding;
        let telling = TELLING_RESULTS.map(|text| {
            let labels =
                encoding.sides().flat_map(|side| found_in(side, text).into_iter().map(|m| side.label(&m)));
            let returns = labels.map(|label| (label, Formula::TRUE)).collect();
            (text, self.model.effect(Effect { returns, ..Effect::default() }))
        });
        let hidden =
            |tool: &str, fails| Vec::from_iter(encoding.sides().flat_map(|side| side.hidden_by(tool, fails)));
        let (mut endings, mut seen) = (Vec::new(), HashSet::new());
        for (chosen, call) in &mut self.moves {
            let Move::Call(step) = chosen else { continue };
            call.hides = hidden(&step.tool, false);
            if !seen.insert(call.clone()) {
                continue;
            }
            let failure = Call { fails: true, hides: hidden(&step.tool, true), ..call.clone() };
            endings.push((Move::Call(Step { fails: true, ..step.clone() }), failure));
            for (text, effect) in telling.into_iter().filter(|_| call.hides.is_empty()) {
                let call = Call { always: [call.always.as_slice(), &[effect]].concat(), ..call.clone() };
                endings.push((Move::Call(Step { result: text.into(), ..step.clone() }), call));
            }
        }
        self.moves.extend(endings);

        let facts =
            encoding.sides().flat_map(|side| side.policy.said_facts.iter().map(move |fact| (side, fact)));
        let facts: Vec<_> = facts
            .filter_map(|(side, fact)| {
                Some((samples::words_for(fact.phrases.first()?), side.fact(&fact.name)))
            })
            .collect();
        for (words, _) in &facts {
            let shows = facts
                .iter()
                .filter(|(other, _)| other == words)
                .map(|&(_, fact)| (fact, Formula::TRUE))
                .collect();
            let always = vec![self.model.effect(Effect { shows, ..Effect::default() })];
            self.moves.push((Move::Say(words.clone()), Call { always, ..Call::default() }));
        }
    }
}

/// The marks that scanning puts on a result.
fn found_in(side: &SymbolicPolicy<'_>, text: &str) -> Vec<Mark> {
    let filtered = side.policy.screen.results().filter(text).into_iter();
    filtered.flat_map(|filtered| Screen::labels(filtered.summary())).map(|label| label.mark).collect()
}
