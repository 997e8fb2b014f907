//! Which names of files a set of patterns can tell apart.

use foldhash::{HashMap, HashSet};

use crate::glob::{Glob, Step};
use crate::path::lowercase;
use crate::pattern::Form;
use crate::{Pattern, respelling};

/// Sorts the names of files into classes. To replace one name in a path by another of its class changes no match,
/// so a walk through a large tree has to judge only a few paths. Collect it from patterns.
#[derive(Debug, Default)]
pub struct NameClasses {
    /// The parts of paths that patterns spell out, each with a number.
    literals: HashMap<String, usize>,
    wildcards: Vec<Wildcard>,
    ignores_case: bool,
}

#[derive(Debug)]
struct Wildcard {
    /// The letters that a name must start and end with, which rule out most names at once.
    first: Option<char>,
    last: Option<char>,
    glob: Glob,
}

impl Wildcard {
    fn matches(&self, name: &str) -> bool {
        self.first.is_none_or(|first| name.starts_with(first))
            && self.last.is_none_or(|last| name.ends_with(last))
            && self.glob.matches(name)
    }
}

/// For each spelling of a name, the numbers of the parts of patterns that match it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameClass(Vec<(Spelling, usize)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spelling {
    AsGiven,
    Lowercase,
    Composed,
    ComposedLowercase,
}

impl<'a> FromIterator<&'a Pattern> for NameClasses {
    fn from_iter<I: IntoIterator<Item = &'a Pattern>>(patterns: I) -> Self {
        let mut classes = Self::default();
        let mut seen = HashSet::default();
        for form in
            patterns.into_iter().flat_map(|pattern| pattern.forms().iter().chain(pattern.plain_forms()))
        {
            let Form::Path(path) = form else { continue };
            classes.ignores_case |= path.ignores_case();
            for step in path.steps() {
                match step {
                    Step::One(glob) if !glob.is_anything() && seen.insert(glob) => classes.add(glob),
                    _ => {}
                }
            }
        }
        classes
    }
}

impl NameClasses {
    /// The class of one part of a path.
    pub fn of(&self, name: &str) -> NameClass {
        let mut class = NameClass::default();
        self.note_matches(Spelling::AsGiven, name, &mut class);
        if self.ignores_case {
            self.note_matches(Spelling::Lowercase, &lowercase(name), &mut class);
        }
        if let Some(composed) = respelling::composed(name) {
            // Even if nothing matches it, it has the whole path tried in that form.
            class.0.push((Spelling::Composed, usize::MAX));
            self.note_matches(Spelling::Composed, &composed, &mut class);
            self.note_matches(Spelling::ComposedLowercase, &lowercase(&composed), &mut class);
        }
        class
    }

    fn add(&mut self, glob: &Glob) {
        match glob.literal() {
            Some(name) => {
                let number = self.literals.len();
                self.literals.entry(name.into()).or_insert(number);
            }
            None => {
                self.wildcards.push(Wildcard {
                    first: glob.prefix().chars().next(),
                    last: glob.suffix().chars().next_back(),
                    glob: glob.clone(),
                });
            }
        }
    }

    fn note_matches(&self, spelling: Spelling, name: &str, class: &mut NameClass) {
        if let Some(&number) = self.literals.get(name) {
            class.0.push((spelling, number));
        }
        for (number, wildcard) in self.wildcards.iter().enumerate() {
            if wildcard.matches(name) {
                class.0.push((spelling, self.literals.len() + number));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Capability, Kind};

    #[test]
    fn names_of_one_class_match_alike_wherever_they_stand() {
        let patterns =
            ["/w/**", "**/.env.*", "**/*.pem", "/w/?/key", "(?i)**/Secret/**", "/w/café/**", "/w/*/[!a]*"]
                .map(|glob| format!("file:read:{glob}").parse::<Pattern>().unwrap());
        let classes = NameClasses::from_iter(&patterns);
        let names = [
            "w",
            "a",
            "b",
            "ab",
            "abc",
            "key",
            ".env.a",
            ".env.b",
            "a.pem",
            "ab.pem",
            "secret",
            "SECRET",
            "café",
            "cafe\u{301}",
            "the\u{301}",
            "thé",
        ];
        let matches = |shape: &str, name: &str| {
            let file = Capability::file(Kind::FileRead, shape.replace('%', name));
            patterns.each_ref().map(|pattern| pattern.matches(&file))
        };
        for (one, other) in names.iter().flat_map(|one| names.map(|other| (one, other))) {
            for shape in ["/%", "/%/x", "/w/%", "/w/%/key", "/w/x/%", "/w/x/%/y"] {
                let is_alike = matches(shape, one) == matches(shape, other);
                assert!(is_alike || classes.of(one) != classes.of(other), "{one} and {other} in {shape}");
            }
        }
        assert_eq!(classes.of("ab"), classes.of("abc"));
        assert_eq!(classes.of("a.pem"), classes.of("ab.pem"));
    }
}
