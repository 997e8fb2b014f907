//! Conditions have three values. `None` means that one cannot be evaluated, which never widens a rule.

use std::borrow::Cow;

use cap_pattern::{Capability, Extent, Kind, Pattern};
use fava_graph::{Fact, Incremental};
use ifc_lattice::Mark;
use serde_json::Value;
use tool_effects::{ActionClass, ArgPath, Basis, Effect, Risk};

use crate::{Call, FactPlan, selector::any_covers};

/// What the session brings to a decision.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    pub(crate) marks: &'a [Mark],
    pub(crate) engine: &'a Incremental,
    pub(crate) plan: &'a FactPlan,
    pub(crate) ring: u8,
    pub(crate) granted: &'a [Pattern],
}

impl<'a> Situation<'a> {
    /// `marks` feed the call, `engine` knows the facts, and `granted` are `allow` rules that people added.
    pub fn new(
        marks: &'a [Mark],
        engine: &'a Incremental,
        plan: &'a FactPlan,
        ring: u8,
        granted: &'a [Pattern],
    ) -> Self {
        Situation { marks, engine, plan, ring, granted }
    }
}

/// One capability of a call, with all that a condition can ask about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) call: &'a Call<'a>,
    pub(crate) situation: &'a Situation<'a>,
    pub(crate) capability: &'a Capability,
    pub(crate) basis: Basis,
    /// Its step and effect. The tool itself has neither.
    pub(crate) effect: Option<(usize, &'a Effect)>,
}

#[derive(Debug)]
pub(crate) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Argument(ArgPath, Test),
    Written(Test),
    Target(Test),
    Via(Vec<Pattern>),
    Tool(Vec<String>),
    Exists(bool),
    ReadOnly(bool),
    Cwd(Vec<Pattern>),
    Class(Vec<ActionClass>),
    Risk(Risk),
    Label(Mark),
    Seen(Fact),
}

#[derive(Debug)]
pub(crate) enum Test {
    Present(bool),
    OneOf(Vec<Value>),
    Range(f64, f64),
    /// As expressions, since a `GlobSet` takes a text for a path, and finds no name in one that ends in `..`.
    Glob(regex::bytes::RegexSet),
    Regex(regex::Regex),
    Length(usize, usize),
}

impl Condition {
    pub(crate) fn holds(&self, subject: &Subject<'_>) -> Option<bool> {
        let Subject { call, situation, effect, .. } = *subject;
        match self {
            Condition::All(all) => decided_by(false, all.iter().map(|one| one.holds(subject))),
            Condition::Any(any) => decided_by(true, any.iter().map(|one| one.holds(subject))),
            Condition::Not(inner) => inner.holds(subject).map(|holds| !holds),
            Condition::Argument(path, _) if !path.fits(call.args()) => None,
            Condition::Argument(path, test) => test.passed_by(path.select(call.args()).collect()),
            Condition::Written(test) => test.passed_by(vec![&Value::from(effect?.1.text()?)]),
            Condition::Target(test) => {
                let capability = subject.capability;
                test.passed_by_one(&Value::from(
                    (capability.extent() == Extent::Exact).then(|| capability.target())?,
                ))
            }
            Condition::Via(runners) => {
                let (step, itself) = effect?;
                let before = call
                    .effects()?
                    .steps()
                    .get(step)?
                    .effects()
                    .iter()
                    .take_while(|&other| !std::ptr::eq(other, itself));
                Some(before.into_iter().any(|runner| any_covers(runners, runner.capability())))
            }
            Condition::Tool(names) => Some(names.iter().any(|name| name == call.itself.target())),
            Condition::Exists(wanted) => Some(effect?.1.exists()? == *wanted),
            Condition::ReadOnly(wanted) => {
                Some(call.effects()?.steps().get(effect?.0)?.is_read_only() == *wanted)
            }
            Condition::Cwd(folders) => {
                let cwds = call.effects()?.steps().get(effect?.0)?.possible_cwds();
                unanimous(cwds.map(|cwd| Some(any_covers(folders, &Capability::file(Kind::FileRead, cwd)))))
            }
            Condition::Class(classes) => Some(classes.contains(&call.effects()?.class())),
            Condition::Risk(least) => Some(call.effects()?.class().risk() >= *least),
            Condition::Label(wanted) => Some(situation.marks.iter().any(|mark| mark.implies(wanted))),
            Condition::Seen(fact) => {
                let local = effect
                    .and_then(|(step, _)| situation.plan.local(step).iter().find(|(name, _)| name == fact));
                Some(local.map_or_else(|| situation.engine.seen(fact), |&(_, holds)| holds))
            }
        }
    }
}

/// Kleene's `or` if one `true` decides, and `and` if one `false` does.
fn decided_by(decisive: bool, answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(!decisive);
    for answer in answers {
        match answer {
            Some(answer) if answer == decisive => return Some(decisive),
            Some(_) => {}
            None => so_far = None,
        }
    }
    so_far
}

/// Answers that differ decide nothing: so an `allow` needs all of a list to pass, and a `deny` just one entry.
fn unanimous(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers.reduce(|a, b| a.filter(|_| a == b)).flatten()
}

impl Test {
    fn passed_by(&self, values: Vec<&Value>) -> Option<bool> {
        if let Test::Present(wanted) = self {
            return Some(values.is_empty() != *wanted);
        }
        let values: Vec<_> = values.into_iter().map(decoded).collect();
        let whole = matches!(self, Test::Length(..));
        let entries = values.iter().flat_map(|value| match &**value {
            Value::Array(entries) if !whole => entries.as_slice(),
            one => std::slice::from_ref(one),
        });
        unanimous(entries.map(|entry| self.passed_by_one(entry)))
    }

    fn passed_by_one(&self, value: &Value) -> Option<bool> {
        let text = || match value {
            Value::String(text) => Some(Cow::from(text)),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
            _ => None,
        };
        let number = || text()?.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        match self {
            Test::Present(wanted) => Some(*wanted),
            Test::OneOf(choices) => {
                let is = |choice: &Value| match choice {
                    Value::Number(choice) if choice.is_f64() || value.is_f64() => {
                        Some(choice.as_f64() == Some(number()?))
                    }
                    Value::Number(choice) => Some(choice.as_i128() == Some(text()?.trim().parse().ok()?)),
                    Value::Bool(choice) => {
                        Some(*choice == text()?.to_ascii_lowercase().parse::<bool>().ok()?)
                    }
                    choice => Some(*choice == *text()?),
                };
                decided_by(true, choices.iter().map(is))
            }
            Test::Range(min, max) => Some((*min..=*max).contains(&number()?)),
            Test::Glob(globs) => Some(globs.is_match(text()?.as_bytes())),
            Test::Regex(regex) => Some(regex.is_match(&text()?)),
            Test::Length(min, max) => {
                let length = value.as_array().map(Vec::len).or_else(|| Some(text()?.chars().count()))?;
                Some((*min..=*max).contains(&length))
            }
        }
    }
}

/// A list that was sent as a string, as models often do, is that list.
fn decoded(value: &Value) -> Cow<'_, Value> {
    let list = value
        .as_str()
        .filter(|text| text.trim_start().starts_with('['))
        .and_then(|text| serde_json::from_str(text).ok());
    list.map_or(Cow::Borrowed(value), |list| Cow::Owned(Value::Array(list)))
}
