//! A compiled `when`. Two conditions are equal if they mean the same, in whichever policy.

use std::hash::{Hash, Hasher};

use cap_pattern::Pattern;
use fava_graph::Fact;
use globset::Glob;
use ifc_lattice::Mark;
use regex::bytes::{RegexSet, RegexSetBuilder};
use serde_json::Value;
use tool_effects::{ActionClass, ArgPath, Risk};

use crate::syntax::Regex;

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Atom(Atom),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// The tool has one of these names.
    Tool(Vec<String>),
    /// The call carries this label.
    Label(Mark),
    /// This fact holds.
    Fact(Fact),
    Test(Test),
}

/// A test of the call alone, whatever the session.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Argument(ArgPath, ValueTest),
    Written(ValueTest),
    Target(ValueTest),
    Via(Vec<Pattern>),
    Exists(bool),
    TextKnown(bool),
    /// Some argument is one of these, which are in lower case. Only a task's rule has this.
    Mentions(Vec<String>),
    LosesWork(bool),
    Routine(bool),
    ReadOnly(bool),
    Cwd(Vec<Pattern>),
    Class(Vec<ActionClass>),
    Risk(Risk),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum ValueTest {
    Present(bool),
    OneOf(Vec<Value>),
    Range(Number, Number),
    Glob(Globs),
    Regex(Regex),
    Length(usize, usize),
    Secret(bool),
}

impl Condition {
    pub fn atoms(&self) -> Vec<&Atom> {
        match self {
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().flat_map(Condition::atoms).collect()
            }
            Condition::Not(inner) => inner.atoms(),
            Condition::Atom(atom) => vec![atom],
        }
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.atoms()
            .into_iter()
            .filter_map(|atom| if let Atom::Test(test) = atom { Some(test) } else { None })
    }
}

/// An end of a range. It is never NaN.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Number(pub f64);

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Adding zero turns -0 into 0, to which it is equal.
        (self.0 + 0.0).to_bits().hash(state);
    }
}

/// Held as expressions, since a `GlobSet` takes a text for a path, and finds no name in one that ends in `..`.
#[derive(Debug)]
pub struct Globs(RegexSet);

impl Globs {
    pub(super) fn new(globs: &[String]) -> Result<Globs, Box<dyn std::error::Error>> {
        let globs = globs.iter().map(|glob| Glob::new(glob)).collect::<Result<Vec<_>, _>>()?;
        Ok(Globs(RegexSetBuilder::new(globs.iter().map(Glob::regex)).dot_matches_new_line(true).build()?))
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes())
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Globs) -> bool {
        self.0.patterns() == other.0.patterns()
    }
}

impl Eq for Globs {}

impl Hash for Globs {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.patterns().hash(state);
    }
}
