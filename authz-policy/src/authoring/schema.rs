//! The arguments that a JSON Schema describes.

use serde_json::Value;

use super::argument::{Argument, Shape};

const MAX_DEPTH: usize = 6;
/// References can make a small schema describe any number of arguments.
const MAX_STEPS: usize = 4096;

/// A tool's arguments.
#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// Those that hold scalars, however deep they stand.
    pub(super) leaves: Vec<Argument>,
    /// Whether there may be others, which could not be read or cannot be named in a policy.
    pub(super) is_partial: bool,
}

pub(super) fn arguments(schema: &Value) -> Arguments {
    let mut walk = Walk { root: schema, steps: 0, found: Arguments::default() };
    walk.found.is_partial = !schema.is_object() && !schema.is_null();
    for form in walk.forms(schema, 0) {
        walk.fields(form, "", true, 0);
    }
    let mut found = walk.found;
    found.leaves.sort_by(|one, other| one.path.cmp(&other.path));
    found.leaves.dedup_by(|later, earlier| later.path == earlier.path);
    found
}

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let listed = schema.get("properties").and_then(Value::as_object);
    listed.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
}

struct Walk<'a> {
    root: &'a Value,
    steps: usize,
    found: Arguments,
}

impl<'a> Walk<'a> {
    fn may_go_on(&mut self, depth: usize) -> bool {
        self.steps += 1;
        let may = depth <= MAX_DEPTH && self.steps <= MAX_STEPS;
        self.found.is_partial |= !may;
        may
    }

    /// The schema, and those that it refers to or combines.
    fn forms(&mut self, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
        if !self.may_go_on(depth) {
            return Vec::new();
        }
        let reference = schema.get("$ref").and_then(Value::as_str);
        let referred = reference.and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        self.found.is_partial |= reference.is_some() && referred.is_none();
        let combined =
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
        let others = referred.into_iter().chain(combined).flat_map(|other| self.forms(other, depth + 1));
        [schema].into_iter().chain(others).collect()
    }

    fn fields(&mut self, object: &'a Value, prefix: &str, is_required: bool, depth: usize) {
        let required = object.get("required").and_then(Value::as_array);
        for (name, schema) in properties(object) {
            if name.is_empty() || name.contains(|c: char| ".[]".contains(c) || c.is_whitespace()) {
                self.found.is_partial = true;
            } else if self.may_go_on(depth) {
                let is_required =
                    is_required && required.is_some_and(|names| names.iter().any(|listed| listed == name));
                self.field(schema, &format!("{prefix}{name}"), is_required, depth);
            }
        }
    }

    fn field(&mut self, schema: &'a Value, path: &str, is_required: bool, depth: usize) {
        let forms = self.forms(schema, 0);
        let items: Vec<_> = forms
            .iter()
            .filter_map(|form| form.get("items"))
            .flat_map(|items| self.forms(items, 0))
            .collect();
        let has_fields = |form: &&&Value| properties(form).next().is_some();
        for (objects, step) in [(&forms, "."), (&items, "[].")] {
            for object in objects.iter().filter(has_fields) {
                self.fields(object, &format!("{path}{step}"), is_required, depth + 1);
            }
        }
        let all = [forms, items].concat();
        if !all.iter().any(|form| has_fields(&form)) {
            self.found.leaves.push(Argument::new(path, shape(&all), is_required));
        }
    }
}

fn shape(forms: &[&Value]) -> Shape {
    let has_type = |wanted: &str| {
        let mut types = forms.iter().filter_map(|form| form.get("type"));
        types.any(|listed| {
            listed == wanted || listed.as_array().is_some_and(|all| all.iter().any(|one| one == wanted))
        })
    };
    let choices = forms.iter().filter_map(|form| form.get("enum")?.as_array()).flatten();
    let choices: Vec<_> = choices.filter_map(Value::as_str).map(String::from).collect();
    let has_format =
        |wanted: &str| forms.iter().any(|form| form.get("format").is_some_and(|format| format == wanted));
    match () {
        () if !choices.is_empty() => Shape::Choice(choices),
        () if has_format("date") || has_format("date-time") => Shape::Choice(Vec::new()),
        () if has_format("uri") || has_format("url") => Shape::Url,
        () if has_type("string") => Shape::Text,
        () if has_type("integer") || has_type("number") || has_type("float") => Shape::Number,
        () if has_type("boolean") => Shape::Switch,
        () if has_type("object") => Shape::Object,
        () => Shape::Text,
    }
}
