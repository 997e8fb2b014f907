//! Globs over paths.

use std::borrow::Cow;

use crate::Match;
use crate::error::Fault;
use crate::glob::{Glob, Step, matches_all};
use crate::syntax::{IGNORE_CASE, unescaped};

/// A glob over path components. An absolute path starts with an empty component.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct PathGlob {
    steps: Box<[Step<Glob>]>,
    ignores_case: bool,
    /// How many steps at the start are plain names, and those names as a path, which one comparison tests.
    start: (usize, Box<str>),
    /// Whether `**` is all that follows, as in most rules.
    is_folder: bool,
}

impl PathGlob {
    fn new(steps: Box<[Step<Glob>]>, ignores_case: bool) -> Self {
        let names: Vec<_> = steps.iter().map_while(literal).collect();
        let is_folder = matches!(steps.get(names.len()..), Some([Step::Many]));
        Self { start: (names.len(), names.join("/").into()), is_folder, steps, ignores_case }
    }

    pub(crate) fn anything() -> Self {
        Self::new(Box::new([Step::Many]), false)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Fault> {
        let (text, ignores_case) = match text.strip_prefix(IGNORE_CASE) {
            Some(rest) => (lowercase(rest), true),
            None => (Cow::Borrowed(text), false),
        };
        if text == "*" {
            return Ok(Self::anything());
        }
        let mut steps = Vec::new();
        for (index, name) in text.split('/').enumerate() {
            match name {
                "" if index > 0 => {}
                ".." if steps.iter().any(|step| literal(step).is_none()) => {
                    return Err(Fault::ParentOfWildcard);
                }
                "**" if steps.last() == Some(&Step::Many) => {}
                "**" => steps.push(Step::Many),
                _ if has_double_star(name) => return Err(Fault::PartialDoubleStar),
                _ => steps.push(Step::One(Glob::parse(name)?)),
            }
        }
        Ok(Self::new(steps.into(), ignores_case))
    }

    pub(crate) fn steps(&self) -> &[Step<Glob>] {
        &self.steps
    }

    pub(crate) fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Whether it is written as resolved paths are: from the root or from anywhere, and without `.` or `..`.
    pub(crate) fn is_anchored(&self) -> bool {
        self.steps.first().is_some_and(|first| *first == Step::Many || literal(first) == Some(""))
            && !self.steps.iter().any(|step| matches!(literal(step), Some("." | "..")))
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        let (path, (names, start)) = (self.fold(path), &self.start);
        let (path, steps) =
            (path.strip_suffix('/').unwrap_or(&path), self.steps.get(*names..).unwrap_or_default());
        let rest = match path.strip_prefix(&**start) {
            _ if *names == 0 => Some(path),
            Some("") => return steps.iter().all(|step| matches!(step, Step::Many)),
            rest => rest.and_then(|rest| rest.strip_prefix('/')),
        };
        rest.is_some_and(|rest| self.is_folder || matches_all(steps, rest.split('/'), Glob::matches))
    }

    /// Matches a folder with all that it holds. Names that could be anywhere inside do not count: only a look
    /// at the folder can tell whether one is there.
    pub(crate) fn matches_tree(&self, folder: &str) -> Match {
        if self.matches(folder) {
            return if self.steps.last() == Some(&Step::Many) { Match::Yes } else { Match::Maybe };
        }
        let mut names = self.steps.iter().map_while(literal);
        let inside = components(&self.fold(folder)).all(|name| names.next() == Some(name));
        Match::maybe_if(inside && names.next().is_some())
    }

    /// Matches a path that may be anywhere below `folder`.
    pub(crate) fn matches_below(&self, folder: &str) -> Match {
        let reachable = |length| {
            let steps = self.steps.get(..length).unwrap_or_default();
            matches_all(steps, components(&self.fold(folder)), Glob::matches)
        };
        self.matches_tree(folder).max(Match::maybe_if((1..self.steps.len()).any(reachable)))
    }

    pub(crate) fn is_anything(&self) -> bool {
        match &*self.steps {
            [Step::Many] => true,
            [root, Step::Many] => literal(root) == Some(""),
            _ => false,
        }
    }

    /// What every match starts with.
    pub(crate) fn prefix(&self) -> String {
        let mut names: Vec<String> = self.steps.iter().map_while(literal).map(str::to_owned).collect();
        if let Some(Step::One(glob)) = self.steps.get(names.len()) {
            names.push(glob.prefix());
        }
        names.join("/")
    }

    /// What every match ends with.
    pub(crate) fn suffix(&self) -> String {
        match self.steps.last() {
            Some(Step::One(glob)) => glob.suffix(),
            _ => String::new(),
        }
    }

    /// The last name that some component of every match is, if the glob ends in `name/**`.
    pub(crate) fn folder_name(&self) -> Option<&str> {
        match &*self.steps {
            [.., name, Step::Many] => literal(name),
            _ => None,
        }
    }

    fn fold<'a>(&self, path: &'a str) -> Cow<'a, str> {
        if self.ignores_case { lowercase(path) } else { Cow::Borrowed(path) }
    }
}

pub(crate) fn components(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.strip_suffix('/').unwrap_or(path).split('/')
}

/// Lowers each character alone, so that a part of a text folds as it does in the whole.
pub(crate) fn lowercase(text: &str) -> Cow<'_, str> {
    if text.chars().any(|c| lower(c) != c) {
        Cow::Owned(text.chars().map(lower).collect())
    } else {
        Cow::Borrowed(text)
    }
}

/// The small form of `c`. `İ`, whose small form is two characters, stays as it is.
pub(crate) fn lower(c: char) -> char {
    let mut small = c.to_lowercase();
    if small.len() == 1 { small.next().unwrap_or(c) } else { c }
}

fn literal(step: &Step<Glob>) -> Option<&str> {
    match step {
        Step::One(glob) => glob.literal(),
        Step::Many => None,
    }
}

fn has_double_star(name: &str) -> bool {
    name.contains("**")
        && unescaped(name).any(|(at, _)| name.get(at..).is_some_and(|rest| rest.starts_with("**")))
}
