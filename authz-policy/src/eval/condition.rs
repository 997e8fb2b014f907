//! What a condition comes to for one capability of a real call. `None` means that it cannot be evaluated.

use std::borrow::Cow;

use authz_provenance::scalars;
use cap_pattern::{Capability, Extent, Kind};
use fava_graph::Incremental;
use ifc_lattice::Mark;
use serde_json::Value;
use tool_effects::Effect;

use super::{
    call::{Call, CapabilityUse},
    facts::FactPlan,
    logic::Truth,
    routine::is_routine,
};
use crate::compile::{Atom, Condition, Number, Screen, Test, ValueTest, any_covers};

/// All that a condition can ask about.
#[derive(Clone, Copy)]
pub(super) struct EvalContext<'a> {
    pub(super) call: &'a Call<'a>,
    /// The labels of all that feeds the call.
    pub(super) marks: &'a [Mark],
    /// It knows which facts hold in the session.
    pub(super) history: &'a Incremental,
    pub(super) facts: &'a FactPlan,
}

impl EvalContext<'_> {
    /// A rule without a condition always holds.
    pub(super) fn truth(&self, when: Option<&Condition>, used: &CapabilityUse<'_>) -> Truth<bool> {
        Truth::of(when, &|atom| self.holds(atom, used).into())
    }

    fn holds(&self, atom: &Atom, used: &CapabilityUse<'_>) -> Option<bool> {
        match atom {
            Atom::Tool(names) => Some(names.iter().any(|name| name == self.call.name())),
            Atom::Label(wanted) => Some(self.marks.iter().any(|mark| mark.implies(wanted))),
            Atom::Fact(fact) => {
                Some(self.facts.settled_for(used, fact).unwrap_or_else(|| self.history.seen(fact)))
            }
            Atom::Test(test) => test.passed_by(self.call, used),
        }
    }
}

impl Test {
    /// Whether this capability of the call passes.
    pub fn passed_by(&self, call: &Call<'_>, used: &CapabilityUse<'_>) -> Option<bool> {
        let step = || call.step_of(used);
        let screen = &call.policy.screen;
        match self {
            Test::Argument(path, _) if !path.fits(call.args()) => None,
            Test::Argument(path, test) => test.passed_by(path.select(call.args()).collect(), screen),
            Test::Written(test) => test.passed_by(vec![&Value::from(used.effect()?.text()?)], screen),
            Test::Target(_) if used.capability.extent() != Extent::Exact => None,
            Test::Target(test) => test.passed_by_one(&Value::from(used.capability.target()), screen),
            Test::Via(runners) => {
                let effect = used.effect()?;
                let mut earlier = step()?.effects().iter().take_while(|&other| !std::ptr::eq(other, effect));
                Some(earlier.any(|runner| any_covers(runners, runner.capability())))
            }
            Test::Exists(wanted) => Some(used.effect()?.exists()? == *wanted),
            Test::TextKnown(wanted) => Some(used.effect().and_then(Effect::text).is_some() == *wanted),
            Test::Mentions(values) => {
                let is_one =
                    |text: Cow<'_, str>| values.contains(&text.trim().trim_start_matches('#').to_lowercase());
                Some(scalars(call.args()).any(is_one) || is_one(used.capability.target().into()))
            }
            // Otherwise no file that a sandbox's program may write could be writable, since it could then be deleted.
            Test::LosesWork(wanted) if call.is_supposed => Some(!wanted),
            Test::LosesWork(wanted) => Some(used.effect()?.loses_work() == *wanted),
            Test::Routine(wanted) => Some(is_routine(call, used) == *wanted),
            Test::ReadOnly(wanted) => Some(step()?.is_read_only() == *wanted),
            Test::Cwd(folders) => {
                let is_listed = |cwd| Some(any_covers(folders, &Capability::file(Kind::FileRead, cwd)));
                unanimous(step()?.possible_cwds().map(is_listed))
            }
            Test::Class(classes) => Some(classes.contains(&call.effects()?.class())),
            Test::Risk(least) => Some(call.effects()?.class().risk() >= *least),
        }
    }
}

/// Answers that differ decide nothing: so an `allow` needs all of a list to pass, and a `deny` just one entry.
fn unanimous(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers.reduce(|a, b| a.filter(|_| a == b)).flatten()
}

impl ValueTest {
    fn passed_by(&self, values: Vec<&Value>, screen: &Screen) -> Option<bool> {
        if let ValueTest::Present(wanted) = self {
            return Some(values.is_empty() != *wanted);
        }
        let values: Vec<_> = values.into_iter().map(decoded).collect();
        let whole = matches!(self, ValueTest::Length(..) | ValueTest::Secret(_));
        let entries = values.iter().flat_map(|value| match &**value {
            Value::Array(entries) if !whole => entries.as_slice(),
            one => std::slice::from_ref(one),
        });
        unanimous(entries.map(|entry| self.passed_by_one(entry, screen)))
    }

    fn passed_by_one(&self, value: &Value, screen: &Screen) -> Option<bool> {
        let text = || match value {
            Value::String(text) => Some(Cow::from(text)),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
            _ => None,
        };
        let number = || text()?.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        match self {
            ValueTest::Present(wanted) => Some(*wanted),
            ValueTest::OneOf(choices) => {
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
                Truth::<bool>::any(choices.iter().map(|choice| is(choice).into())).into()
            }
            ValueTest::Range(Number(min), Number(max)) => Some((*min..=*max).contains(&number()?)),
            ValueTest::Glob(globs) => Some(globs.is_match(&text()?)),
            ValueTest::Regex(regex) => Some(regex.compiled().ok()?.is_match(&text()?)),
            ValueTest::Length(min, max) => {
                let length = value.as_array().map(Vec::len).or_else(|| Some(text()?.chars().count()))?;
                Some((*min..=*max).contains(&length))
            }
            ValueTest::Secret(wanted) => Some(screen.secrets().scan_json(value).ok()?.is_empty() != *wanted),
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
