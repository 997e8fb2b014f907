//! Compiles a `when` table.

use cap_pattern::Pattern;
use fava_graph::Fact;
use serde_json::Value;

use super::{
    compiler::{Compiler, not_empty},
    condition::{Atom, Condition, Globs, Number, Test, ValueTest},
    fact::{FactTerms, SaidFact, WatchedFact},
};
use crate::{
    error::{Location, PolicyError},
    syntax::{When, Window},
};

impl Compiler<'_> {
    pub(super) fn when(
        &mut self,
        when: Option<&When>,
        location: &Location,
    ) -> Result<Option<Condition>, PolicyError> {
        when.map(|when| self.condition(when, location)).transpose()
    }

    fn condition(&mut self, when: &When, location: &Location) -> Result<Condition, PolicyError> {
        if let Some(regex) = &when.regex {
            self.add_regex(regex, location)?;
        }
        let tests = [value_tests(when, location)?, self.call_tests(when, location)?];
        let atoms = tests.into_iter().flatten().map(Atom::Test).chain(self.session_atoms(when, location)?);
        let mut all: Vec<_> = atoms.map(Condition::Atom).collect();
        if let Some(whens) = &when.all {
            all.push(Condition::All(self.conditions("all", whens, location)?));
        }
        if let Some(whens) = &when.any {
            all.push(Condition::Any(self.conditions("any", whens, location)?));
        }
        if let Some(when) = &when.not {
            all.push(Condition::Not(Box::new(self.condition(when, location)?)));
        }
        not_empty("when", &all, location)?;
        Ok(all.try_into().map_or_else(Condition::All, |[only]: [_; 1]| only))
    }

    fn conditions(
        &mut self,
        key: &str,
        whens: &[When],
        location: &Location,
    ) -> Result<Vec<Condition>, PolicyError> {
        not_empty(key, whens, location)?.iter().map(|when| self.condition(when, location)).collect()
    }

    fn call_tests(&self, when: &When, location: &Location) -> Result<Vec<Test>, PolicyError> {
        let mut tests = Vec::new();
        tests.extend(when.exists.map(Test::Exists));
        tests.extend(when.text_known.map(Test::TextKnown));
        tests.extend(when.loses_work.map(Test::LosesWork));
        tests.extend(when.routine.map(Test::Routine));
        tests.extend(when.read_only.map(Test::ReadOnly));
        tests.extend(when.class.as_ref().map(|classes| Test::Class(classes.to_vec())));
        tests.extend(when.risk.map(Test::Risk));
        if let Some(runners) = &when.via {
            tests.push(Test::Via(self.anchor_some("via", runners, location)?));
        }
        if let Some(folders) = &when.cwd {
            let patterns: Result<Vec<Pattern>, _> =
                folders.iter().map(|glob| format!("file:read:{glob}").parse()).collect();
            let patterns = patterns.map_err(|error| location.error(error))?;
            tests.push(Test::Cwd(self.anchor_some("cwd", &patterns, location)?));
        }
        Ok(tests)
    }

    fn session_atoms(&mut self, when: &When, location: &Location) -> Result<Vec<Atom>, PolicyError> {
        let mut atoms = Vec::from_iter(when.tool.as_ref().map(|names| Atom::Tool(names.to_vec())));
        atoms.extend(when.label.iter().flat_map(|marks| marks.iter().cloned()).map(Atom::Label));
        if let Some(passed) = &when.passed {
            let terms = FactTerms {
                passed: self.anchor_some("passed", passed, location)?,
                since: self.anchor(when.since.as_deref().unwrap_or_default(), location)?,
                lifetime: when.within.map(|Window(length)| length),
                ..FactTerms::default()
            };
            atoms.push(Atom::Fact(self.watch(WatchedFact::new(terms))));
        } else if when.since.is_some() {
            return Err(location.error("`since` needs `passed`"));
        } else if when.within.is_some() {
            return Err(location.error("`within` needs `passed`"));
        }
        if let Some(phrases) = &when.said {
            let listed: Vec<_> =
                not_empty("said", phrases, location)?.iter().map(|phrase| format!("`{phrase}`")).collect();
            let name = Fact::from(format!("the user said {}", listed.join(" or ")));
            self.said_facts.push(SaidFact { name: name.clone(), phrases: phrases.to_vec() });
            atoms.push(Atom::Fact(name));
        }
        Ok(atoms)
    }
}

fn value_tests(when: &When, location: &Location) -> Result<Vec<Test>, PolicyError> {
    let tests = tests(when, location)?.into_iter();
    match (&when.arg, (when.written, when.target), tests.len()) {
        (None, (false, false), 0) => Ok(Vec::new()),
        (None, (false, true), 1..) => Ok(tests.map(Test::Target).collect()),
        (Some(argument), (false, false), 1..) => {
            Ok(tests.map(|test| Test::Argument(argument.clone(), test)).collect())
        }
        (None, (true, false), 1..) => Ok(tests.map(Test::Written).collect()),
        (_, _, 0) => Err(location
            .error("`arg`, `written` and `target` need a test, such as `one_of`, `max`, `glob` or `regex`")),
        _ => {
            Err(location.error("a test of a value needs one of `arg`, `written = true` and `target = true`"))
        }
    }
}

fn tests(when: &When, location: &Location) -> Result<Vec<ValueTest>, PolicyError> {
    let mut tests = Vec::from_iter(when.present.map(ValueTest::Present));
    if let Some(choices) = &when.one_of {
        if !choices
            .iter()
            .all(|choice| matches!(choice, Value::String(_) | Value::Number(_) | Value::Bool(_)))
        {
            return Err(location.error("`one_of` holds only strings, numbers and Booleans"));
        }
        tests.push(ValueTest::OneOf(not_empty("one_of", choices, location)?.to_vec()));
    }
    if when.min.or(when.max).is_some() {
        let range = when.min.unwrap_or(f64::NEG_INFINITY)..=when.max.unwrap_or(f64::INFINITY);
        if range.is_empty() {
            return Err(location.error("no number lies between `min` and `max`"));
        }
        tests.push(ValueTest::Range(Number(*range.start()), Number(*range.end())));
    }
    if when.min_length.or(when.max_length).is_some() {
        tests.push(ValueTest::Length(when.min_length.unwrap_or(0), when.max_length.unwrap_or(usize::MAX)));
    }
    if let Some(globs) = &when.glob {
        let globs = Globs::new(not_empty("glob", globs, location)?);
        tests.push(ValueTest::Glob(globs.map_err(|error| location.error(error))?));
    }
    tests.extend(when.regex.clone().map(ValueTest::Regex));
    tests.extend(when.secret.map(ValueTest::Secret));
    Ok(tests)
}
