use cap_pattern::Pattern;
use fava_graph::Fact;
use globset::Glob;
use regex::bytes::RegexSetBuilder;
use serde_json::Value;

use super::{Binder, not_empty};
use crate::{
    PolicyError, Watch,
    condition::{Condition, Test},
    error::Place,
    format::When,
};

impl Binder<'_> {
    pub(super) fn condition(&mut self, when: &When, place: &Place) -> Result<Condition, PolicyError> {
        let mut all = value_conditions(when, place)?;
        let mut bind_each = |key, whens: &Vec<When>| -> Result<Vec<_>, _> {
            not_empty(key, whens, place)?.iter().map(|when| self.condition(when, place)).collect()
        };
        all.extend(when.all.as_ref().map(|whens| bind_each("all", whens)).transpose()?.map(Condition::All));
        all.extend(when.any.as_ref().map(|whens| bind_each("any", whens)).transpose()?.map(Condition::Any));
        all.extend(self.when(when.not.as_deref(), place)?.map(Box::new).map(Condition::Not));

        all.extend(when.tool.as_ref().map(|names| Condition::Tool(names.to_vec())));
        all.extend(when.exists.map(Condition::Exists));
        all.extend(when.read_only.map(Condition::ReadOnly));
        all.extend(when.class.as_ref().map(|classes| Condition::Class(classes.to_vec())));
        all.extend(when.risk.map(Condition::Risk));
        all.extend(
            when.via
                .as_ref()
                .map(|runners| self.anchor_some("via", runners, place))
                .transpose()?
                .map(Condition::Via),
        );
        if let Some(folders) = &when.cwd {
            let patterns: Result<Vec<Pattern>, _> =
                folders.iter().map(|glob| format!("file:read:{glob}").parse()).collect();
            all.push(Condition::Cwd(self.anchor_some(
                "cwd",
                &patterns.map_err(|error| place.error(error))?,
                place,
            )?));
        }
        all.extend(self.session_conditions(when, place)?);
        not_empty("when", &all, place)?;
        Ok(all.try_into().map_or_else(Condition::All, |[only]: [_; 1]| only))
    }

    fn session_conditions(&mut self, when: &When, place: &Place) -> Result<Vec<Condition>, PolicyError> {
        let mut all: Vec<_> =
            when.label.iter().flat_map(|marks| marks.iter().cloned()).map(Condition::Label).collect();
        match (&when.passed, &when.since) {
            (None, Some(_)) => return Err(place.error("`since` needs `passed`")),
            (None, None) => {}
            (Some(passed), since) => {
                let since = self.anchor(since.as_deref().unwrap_or_default(), place)?;
                let watch = Watch::new(self.anchor_some("passed", passed, place)?, since, false);
                all.push(Condition::Seen(self.watch(watch)));
            }
        }
        if let Some(phrases) = &when.said {
            let listed: Vec<_> =
                not_empty("said", phrases, place)?.iter().map(|phrase| format!("`{phrase}`")).collect();
            let fact = Fact::from(format!("the user said {}", listed.join(" or ")));
            self.sayings.push((fact.clone(), phrases.to_vec()));
            all.push(Condition::Seen(fact));
        }
        Ok(all)
    }
}

fn value_conditions(when: &When, place: &Place) -> Result<Vec<Condition>, PolicyError> {
    let tests = tests(when, place)?.into_iter();
    match (&when.arg, (when.written, when.target), tests.len()) {
        (None, (false, false), 0) => Ok(Vec::new()),
        (None, (false, true), 1..) => Ok(tests.map(Condition::Target).collect()),
        (Some(argument), (false, false), 1..) => {
            Ok(tests.map(|test| Condition::Argument(argument.clone(), test)).collect())
        }
        (None, (true, false), 1..) => Ok(tests.map(Condition::Written).collect()),
        (_, _, 0) => Err(place
            .error("`arg`, `written` and `target` need a test, such as `one_of`, `max`, `glob` or `regex`")),
        _ => Err(place.error("a test of a value needs one of `arg`, `written = true` and `target = true`")),
    }
}

fn tests(when: &When, place: &Place) -> Result<Vec<Test>, PolicyError> {
    let mut tests = Vec::from_iter(when.present.map(Test::Present));
    if let Some(choices) = &when.one_of {
        if !choices
            .iter()
            .all(|choice| matches!(choice, Value::String(_) | Value::Number(_) | Value::Bool(_)))
        {
            return Err(place.error("`one_of` holds only strings, numbers and Booleans"));
        }
        tests.push(Test::OneOf(not_empty("one_of", choices, place)?.to_vec()));
    }
    if when.min.or(when.max).is_some() {
        let range = when.min.unwrap_or(f64::NEG_INFINITY)..=when.max.unwrap_or(f64::INFINITY);
        if range.is_empty() {
            return Err(place.error("no number lies between `min` and `max`"));
        }
        tests.push(Test::Range(*range.start(), *range.end()));
    }
    if when.min_length.or(when.max_length).is_some() {
        tests.push(Test::Length(when.min_length.unwrap_or(0), when.max_length.unwrap_or(usize::MAX)));
    }
    if let Some(globs) = &when.glob {
        let globs: Result<Vec<_>, _> =
            not_empty("glob", globs, place)?.iter().map(|glob| Glob::new(glob)).collect();
        let globs = globs.map_err(|error| place.error(error))?;
        let set = RegexSetBuilder::new(globs.iter().map(Glob::regex)).dot_matches_new_line(true).build();
        tests.push(Test::Glob(set.map_err(|error| place.error(error))?));
    }
    tests.extend(when.regex.clone().map(|regex| Test::Regex(regex.0)));
    Ok(tests)
}
