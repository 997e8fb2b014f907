//! Plain directives, such as "do not commit" and "run the tests before you push", read with no model.
//!
//! A text is cut into blocks ([`markdown`]), sentences ([`scan`]), [`tokens`], phrases ([`phrase`]) and clauses
//! ([`clause`]). [`mood`] tells which clauses are addressed to the agent, [`selection`] which calls they are about, and
//! [`sentence`] what they demand. A wrong rule is worse than none, so whatever is not wholly understood binds nothing.

mod clause;
mod document;
mod lexicon;
mod markdown;
mod mood;
mod names;
mod phrase;
mod prerequisite;
mod scan;
mod selection;
mod sentence;
mod tokens;
mod tools;
mod turn;

use std::ops::Range;

use cap_pattern::Pattern;
use serde::{Deserialize, Serialize};

pub use self::turn::TurnDirectives;

/// A file of standing rules, read.
#[derive(Debug)]
pub struct RuleFile {
    /// In the order of the text.
    pub directives: Vec<Directive>,
    /// Where each other sentence stands.
    pub others: Vec<Range<usize>>,
}

impl RuleFile {
    /// Reads Markdown, such as an `AGENTS.md`.
    pub fn read(text: &str) -> RuleFile {
        let document::Document { directives, others, .. } = document::read(text, true);
        RuleFile { directives, others }
    }
}

/// One prohibition or, with a prerequisite, one obligation.
#[derive(Clone, Debug)]
pub struct Directive {
    /// Where the line stands that introduces its list, such as "Never:".
    pub lead: Option<Range<usize>>,
    /// Where its sentence stands.
    pub sentence: Range<usize>,
    /// What it holds back.
    pub selection: Selection,
    /// Whether the words leave it to a person: "unless I ask".
    pub asks: bool,
    /// What has to succeed first.
    pub prerequisite: Option<Prerequisite>,
}

/// Some calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    /// Their capabilities.
    pub pattern: Pattern,
    /// Those that are left out.
    pub except: Vec<Pattern>,
    /// Commands that may run them all the same.
    pub unless_via: Vec<Pattern>,
    /// Whether files that are there already are left out.
    pub new_files_only: bool,
    /// With this, it is only about writing a text that holds it.
    pub text: Option<Content>,
    /// One of them.
    pub sample: Sample,
}

/// What a text may hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// Anything that scanning takes for a secret.
    Secret,
    /// These very characters.
    Code(String),
}

/// What has to succeed first. The fields are those of `[[require]]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prerequisite {
    /// What must succeed.
    pub passed: Pattern,
    /// After these it must succeed again.
    pub since: Vec<Pattern>,
    /// Whether nothing is owed until something in `since` has happened.
    pub only_if_changed: bool,
    /// Whether it must have succeeded on the same file.
    pub same_target: bool,
    /// A call that meets it.
    pub sample: Sample,
    /// With `only_if_changed`, a call after which it is owed.
    pub change: Option<Sample>,
}

/// A call, to show what a directive means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sample {
    /// It runs this command line.
    Run(String),
    /// It reads this file.
    Read(String),
    /// It writes this file.
    Write(String),
    /// It deletes this file.
    Delete(String),
}

impl Sample {
    /// The same, done to another file.
    fn at(&self, path: &str) -> Sample {
        match self {
            Sample::Run(line) => Sample::Run(line.clone()),
            Sample::Read(_) => Sample::Read(path.into()),
            Sample::Write(_) => Sample::Write(path.into()),
            Sample::Delete(_) => Sample::Delete(path.into()),
        }
    }
}

/// What a turn takes back of the earlier turns' directives. It is journaled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lift {
    /// "You can commit now."
    Prohibition(Permission),
    /// "Commit anyway": these calls wait for nothing.
    Wait(Pattern),
    /// "Skip the tests": nothing waits for these calls.
    Prerequisite(Pattern),
}

/// What the user now asks for, in the terms of a prohibition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permission {
    /// The calls.
    pub effect: Pattern,
    /// Those that the words leave out.
    pub except: Vec<Pattern>,
    /// Whether the words are only about new files.
    pub new_files_only: bool,
    /// The ids and addresses that the words name.
    pub values: Vec<String>,
}

impl Permission {
    fn new(effect: Pattern) -> Permission {
        Permission { effect, except: Vec::new(), new_files_only: false, values: Vec::new() }
    }

    fn of(selection: &Selection) -> Permission {
        let Selection { pattern, except, new_files_only, .. } = selection.clone();
        Permission { except, new_files_only, ..Permission::new(pattern) }
    }
}

impl Lift {
    /// Rewrites every pattern, as anchoring does.
    pub fn map_patterns<E>(&self, rewrite: impl Fn(&Pattern) -> Result<Pattern, E>) -> Result<Lift, E> {
        Ok(match self {
            Lift::Prohibition(asked) => Lift::Prohibition(Permission {
                effect: rewrite(&asked.effect)?,
                except: asked.except.iter().map(&rewrite).collect::<Result<_, _>>()?,
                ..asked.clone()
            }),
            Lift::Wait(effect) => Lift::Wait(rewrite(effect)?),
            Lift::Prerequisite(passed) => Lift::Prerequisite(rewrite(passed)?),
        })
    }
}
