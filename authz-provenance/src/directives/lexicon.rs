//! The words of directives, and the things that they can be about. Both are data, in `directives/`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use serde::Deserialize;

use crate::language::is_han;

const THINGS: &str = include_str!("../../directives/things.toml");
/// English is first, and wins a tie.
const LANGUAGES: [&str; 4] = [
    include_str!("../../directives/en.toml"),
    include_str!("../../directives/de.toml"),
    include_str!("../../directives/es.toml"),
    include_str!("../../directives/zh.toml"),
];

/// What a function word does. `directives/en.toml` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub(super) enum Marker {
    Fillers, Demands, Please, Modals, Permits, Negations, No, Forbidden, HandsOff, Asks, Human,
    Only, First, Anyway, Skips, GoAheads, WorkVerbs,
    And, Or, But, Then, So, Reasons,
    Before, After, EndsBefore, EndsAfter, Until, Without, If, Instead, Except,
    Outside, Places, To, Remarks, Scopes, New, Directly, Described, Pronouns, AnyFile, File, Folder, Work, Success, Failure,
    Addressees, Authors, Subjects, Agreeing, Says, Reports,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verb {
    Change,
    Create,
    Delete,
    Read,
    Run,
    Use,
}

/// All that one entry of a lexicon can mean.
#[derive(Debug, Default)]
pub(super) struct Senses {
    pub(super) markers: Vec<Marker>,
    pub(super) verbs: Vec<Verb>,
    /// The thing that it does, as a verb that needs no object.
    pub(super) action: Option<&'static Thing>,
    pub(super) thing: Option<&'static Thing>,
}

#[derive(Debug, Default)]
pub(super) struct Lexicon {
    pub(super) verb_leads: bool,
    /// By the entry's words, with a space between them. Each Chinese character is a word.
    entries: HashMap<String, Senses>,
    pub(super) longest_entry: usize,
}

/// `directives/things.toml`, which describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct World {
    pub(super) programs: Names,
    subcommands: Names,
    pub(super) git_options: Names,
    pub(super) launchers: String,
    pub(super) folders: Names,
    pub(super) extensions: Names,
    things: BTreeMap<String, Thing>,
}

/// Words with white space between them.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Names(String);

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Thing {
    #[serde(rename = "check")]
    pub(super) is_check: bool,
    #[serde(rename = "final")]
    pub(super) is_final: bool,
    pub(super) run: Option<Meaning>,
    pub(super) create: Option<Meaning>,
    change: Option<Meaning>,
    delete: Option<Meaning>,
    r#use: Option<Meaning>,
    pub(super) files: Option<Files>,
}

/// What it is to do something to a thing.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Meaning {
    #[serde(rename = "match")]
    pub(super) pattern: String,
    pub(super) except: Option<String>,
    pub(super) call: String,
    /// The patterns for doing it to one file or one branch, for which `@` stands.
    pub(super) of_files: Option<String>,
    pub(super) to_branch: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Files {
    #[serde(rename = "match")]
    pub(super) glob: String,
    pub(super) path: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LanguageFile {
    verb_leads: bool,
    words: BTreeMap<Marker, String>,
    verbs: BTreeMap<Verb, String>,
    actions: BTreeMap<String, String>,
    things: BTreeMap<String, String>,
}

impl World {
    pub(super) fn get() -> &'static World {
        // The file is built in, and a test loads it.
        static WORLD: LazyLock<World> = LazyLock::new(|| toml::from_str(THINGS).unwrap_or_default());
        &WORLD
    }

    pub(super) fn thing(&self, name: &str) -> Option<&Thing> {
        self.things.get(name)
    }

    /// Whether a word continues a command that is not set off as code.
    pub(super) fn is_subcommand(&self, word: &str) -> bool {
        self.subcommands.has(word) || word.starts_with('-')
    }

    pub(super) fn things(&self) -> impl Iterator<Item = &Thing> {
        self.things.values()
    }
}

impl Names {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.split_whitespace().any(|listed| listed == name)
    }
}

impl Thing {
    pub(super) fn meaning(&self, verb: Verb) -> Option<&Meaning> {
        match verb {
            Verb::Run => self.run.as_ref(),
            Verb::Create => self.create.as_ref(),
            Verb::Change => self.change.as_ref(),
            Verb::Delete => self.delete.as_ref(),
            Verb::Use => self.r#use.as_ref(),
            Verb::Read => None,
        }
    }

    /// What it means with no verb, as in "before the commit".
    pub(super) fn usual_meaning(&self) -> Option<&Meaning> {
        [Verb::Create, Verb::Run, Verb::Use].into_iter().find_map(|verb| self.meaning(verb))
    }

    pub(super) fn is(&self, name: &str) -> bool {
        World::get().thing(name).is_some_and(|named| std::ptr::eq(named, self))
    }
}

impl Lexicon {
    pub(super) fn all() -> &'static [Lexicon] {
        static ALL: LazyLock<Vec<Lexicon>> =
            LazyLock::new(|| LANGUAGES.iter().filter_map(|text| Lexicon::parse(text).ok()).collect());
        &ALL
    }

    fn parse(text: &str) -> Result<Lexicon, Box<dyn std::error::Error>> {
        let LanguageFile { verb_leads, words, verbs, actions, things } = toml::from_str(text)?;
        let thing =
            |name: &str| World::get().thing(name).ok_or_else(|| format!("there is no thing `{name}`"));
        let mut lexicon = Lexicon { verb_leads, ..Lexicon::default() };
        for (marker, list) in words {
            lexicon.add(&list, |senses| senses.markers.push(marker));
        }
        for (verb, list) in verbs {
            lexicon.add(&list, |senses| senses.verbs.push(verb));
        }
        for (name, list) in actions {
            let action = thing(&name)?;
            lexicon.add(&list, |senses| senses.action = Some(action));
        }
        for (name, list) in things {
            let thing = thing(&name)?;
            lexicon.add(&list, |senses| senses.thing = Some(thing));
        }
        Ok(lexicon)
    }

    fn add(&mut self, list: &str, mut define: impl FnMut(&mut Senses)) {
        for entry in list.split(',') {
            let words: Vec<_> =
                entry.split_whitespace().flat_map(|word| word.split_inclusive(is_han)).collect();
            self.longest_entry = self.longest_entry.max(words.len());
            define(self.entries.entry(words.join(" ")).or_default());
        }
    }

    pub(super) fn get(&self, entry: &str) -> Option<&Senses> {
        self.entries.get(entry)
    }
}

#[cfg(test)]
mod tests {
    use cap_pattern::Pattern;

    use super::*;

    #[test]
    fn the_built_in_files_load_and_their_patterns_parse() {
        let world: World = toml::from_str(THINGS).unwrap();
        for text in LANGUAGES {
            Lexicon::parse(text).unwrap();
        }
        let verbs = [Verb::Change, Verb::Create, Verb::Delete, Verb::Run, Verb::Use];
        for meaning in world.things().flat_map(|thing| verbs.map(|verb| thing.meaning(verb))).flatten() {
            let others = [&meaning.except, &meaning.of_files, &meaning.to_branch];
            for pattern in others.into_iter().flatten().chain([&meaning.pattern]) {
                pattern.parse::<Pattern>().unwrap();
            }
        }
    }
}
