//! The language files, indexed.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    sync::LazyLock,
};

use serde::Deserialize;

use super::{
    family::Family,
    index::Index,
    inflection::{Grammar, without_accents},
    marker::Marker,
};

/// English comes first, since the names of tools are English.
const FILES: [&str; 4] = [
    include_str!("../../languages/en.toml"),
    include_str!("../../languages/de.toml"),
    include_str!("../../languages/es.toml"),
    include_str!("../../languages/zh.toml"),
];

/// Something that tools act on, such as an order, or that they do and no family holds, such as printing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Thing(usize);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    decimal_mark: char,
    quotes: Vec<String>,
    grammar: Grammar,
    words: BTreeMap<Marker, String>,
    numbers: HashMap<String, u64>,
    verbs: BTreeMap<Family, String>,
    needs: BTreeMap<Family, String>,
    actions: BTreeMap<String, String>,
    nouns: BTreeMap<String, String>,
    #[serde(default)]
    tool_verbs: BTreeMap<Family, String>,
    #[serde(default)]
    tool_nouns: BTreeMap<String, String>,
}

pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// What a verb means.
#[derive(Clone, Copy, Debug)]
pub(super) enum Verb {
    Of(Family),
    Action(Thing),
}

pub(super) struct Lexicon {
    pub(super) grammar: Grammar,
    pub(super) decimal_mark: char,
    pub(super) common: HashSet<String>,
    pub(super) markers: Index<Marker>,
    pub(super) verbs: Index<Verb>,
    /// The verbs of one word, as they are listed.
    pub(super) listed_verbs: HashSet<String>,
    pub(super) needs: Index<Family>,
    pub(super) nouns: Index<Thing>,
    pub(super) numbers: HashMap<String, u64>,
}

/// The things of one table, by their English keys.
type Keys = HashMap<String, Thing>;

impl Lexicon {
    fn new(file: File, noun_keys: &Keys, action_keys: &Keys) -> Lexicon {
        let stem = |word: &str| file.grammar.stem(word);
        let (mut verbs, mut needs, mut nouns) = (Index::default(), Index::default(), Index::default());
        let of_families = file.verbs.iter().map(|(&family, list)| (Verb::Of(family), list));
        let actions =
            file.actions.iter().filter_map(|(key, list)| Some((Verb::Action(*action_keys.get(key)?), list)));
        for (meaning, list) in of_families.chain(actions) {
            for entry in entries(list) {
                verbs.add(entry, meaning, stem);
                for (particle, rest) in file.grammar.separations(entry).filter(|_| !entry.contains(' ')) {
                    verbs.add(&format!("{rest} ~ {particle}"), meaning, stem);
                }
            }
        }
        for (&family, list) in &file.needs {
            entries(list).for_each(|entry| needs.add(entry, family, stem));
        }
        for (thing, list) in file.nouns.iter().filter_map(|(key, list)| Some((*noun_keys.get(key)?, list))) {
            entries(list).for_each(|entry| nouns.add(entry, thing, without_accents));
        }
        let all_verbs = file.verbs.values().chain(file.actions.values());
        Lexicon {
            decimal_mark: file.decimal_mark,
            common: file
                .words
                .get(&Marker::Common)
                .into_iter()
                .flat_map(|list| entries(list))
                .map(String::from)
                .collect(),
            markers: markers(&file.words),
            listed_verbs: all_verbs.flat_map(|list| entries(list)).map(without_accents).collect(),
            verbs,
            needs,
            nouns,
            numbers: file.numbers,
            grammar: file.grammar,
        }
    }

    /// Whether some verb starts with this stem.
    pub(super) fn has_verb(&self, stem: &str) -> bool {
        self.verbs.has_entry_at(stem)
    }
}

fn markers(words: &BTreeMap<Marker, String>) -> Index<Marker> {
    let mut markers = Index::default();
    for (&marker, list) in words.iter().filter(|&(&marker, _)| marker != Marker::Common) {
        for marker in [marker].into_iter().chain(marker.wider()) {
            entries(list).for_each(|entry| markers.add(entry, marker, str::to_owned));
        }
    }
    // A longer entry hides the words in it, but "not yet" negates as "not" does.
    let refusals = [Marker::No, Marker::Halts].into_iter().filter_map(|marker| words.get(&marker));
    for entry in refusals.flat_map(|list| entries(list)) {
        let negates = |word| markers.get(word).any(|marker| marker == Marker::Forbids);
        if entry.contains(' ') && entry.split(' ').any(negates) {
            markers.add(entry, Marker::Forbids, str::to_owned);
        }
    }
    markers
}

/// All the languages. It is built on first use.
pub struct Vocabulary {
    pub(super) lexicons: Vec<Lexicon>,
    pub(super) quotes: Vec<(char, char)>,
    tool_verbs: HashMap<String, Family>,
    tool_nouns: HashMap<String, String>,
    /// The English key of each thing that is a noun.
    noun_names: Vec<String>,
}

impl Vocabulary {
    /// The one that is built in.
    pub fn get() -> &'static Vocabulary {
        static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::new);
        &VOCABULARY
    }

    fn new() -> Vocabulary {
        // A test shows that each file parses.
        let files: Vec<File> = FILES.iter().filter_map(|text| toml::from_str(text).ok()).collect();
        let english = files.first();
        let noun_names = Vec::from_iter(english.iter().flat_map(|file| file.nouns.keys().cloned()));
        let noun_keys = noun_names.iter().cloned().zip((0..).map(Thing)).collect();
        let action_names = english.iter().flat_map(|file| file.actions.keys().cloned());
        let action_keys = action_names.zip((noun_names.len()..).map(Thing)).collect();
        let tool_verbs = english.into_iter().flat_map(|file| &file.tool_verbs);
        let tool_nouns = english.into_iter().flat_map(|file| &file.tool_nouns);
        let pairs = files.iter().flat_map(|file| &file.quotes);
        Vocabulary {
            quotes: pairs.filter_map(|pair| pair.chars().next().zip(pair.chars().last())).collect(),
            tool_verbs: tool_verbs
                .flat_map(|(&family, list)| entries(list).map(move |verb| (verb.into(), family)))
                .collect(),
            tool_nouns: tool_nouns
                .flat_map(|(verb, list)| entries(list).map(move |noun| (noun.into(), verb.clone())))
                .collect(),
            lexicons: files.into_iter().map(|file| Lexicon::new(file, &noun_keys, &action_keys)).collect(),
            noun_names,
        }
    }

    pub(super) fn english(&self) -> Option<&Lexicon> {
        self.lexicons.first()
    }

    /// The family of a verb in a tool's name, in its base form.
    pub fn tool_verb(&self, verb: &str) -> Option<Family> {
        self.tool_verbs.get(verb).copied()
    }

    /// The verb that a noun in a tool's name stands for, as `payment` does for `pay`.
    pub fn verb_of_noun(&self, noun: &str) -> Option<&str> {
        self.english()?.singulars(noun).iter().find_map(|form| self.tool_nouns.get(form)).map(String::as_str)
    }

    /// The family of a verb that people use, in any of the languages, if it is spelt as it is listed.
    pub(crate) fn listed_verb(&self, verb: &str) -> Option<Family> {
        let is_listed =
            self.lexicons.iter().any(|lexicon| lexicon.listed_verbs.contains(&lexicon.respell(verb)));
        self.families(verb).into_iter().filter(|_| is_listed).max_by_key(|&family| (family.harm(), family))
    }

    /// The families that a word of a policy's `verbs` stands for, in any of the languages.
    pub fn families(&self, verb: &str) -> Vec<Family> {
        if let Some(family) = self.tool_verb(verb) {
            return vec![family];
        }
        let family = |meaning| match meaning {
            Verb::Of(family) => Some(family),
            Verb::Action(_) => None,
        };
        self.meanings(verb).into_iter().filter_map(family).collect()
    }

    /// The actions outside any family that it stands for.
    pub(crate) fn actions(&self, verb: &str) -> Vec<Thing> {
        let action = |meaning| match meaning {
            Verb::Action(action) => Some(action),
            Verb::Of(_) => None,
        };
        self.meanings(verb).into_iter().filter_map(action).collect()
    }

    /// Whether it is a verb for an action outside any family, such as `print`, spelt as it is listed.
    pub fn is_action(&self, verb: &str) -> bool {
        self.english().is_some_and(|english| english.listed_verbs.contains(verb))
            && !self.actions(verb).is_empty()
    }

    /// What a verb means in the first language that has it.
    fn meanings(&self, verb: &str) -> Vec<Verb> {
        let tokens = super::tokens::tokenize(verb);
        let in_lexicon = |lexicon: &Lexicon| {
            let forms: Vec<_> =
                tokens.iter().map(|token| vec![lexicon.grammar.stem(&token.folded)]).collect();
            let whole = lexicon.verbs.hits(&forms).into_iter().filter(|hit| hit.length == forms.len());
            Vec::from_iter(whole.map(|hit| hit.meaning))
        };
        self.lexicons.iter().map(in_lexicon).find(|meanings| !meanings.is_empty()).unwrap_or_default()
    }

    /// The usual English word for a thing.
    pub(crate) fn name_of(&self, thing: Thing) -> Option<&str> {
        self.noun_names.get(thing.0).map(String::as_str)
    }

    /// Whether this word, or its singular, names something that tools act on.
    pub fn is_noun(&self, word: &str) -> bool {
        !self.things(word).is_empty()
    }

    /// Whether it is one of the commonest English words, such as `to` or `my`.
    pub fn is_common(&self, word: &str) -> bool {
        self.english().is_some_and(|english| english.common.contains(word))
    }

    pub(crate) fn things(&self, word: &str) -> Vec<Thing> {
        let in_lexicon = |lexicon: &Lexicon| {
            Vec::from_iter(lexicon.singulars(word).iter().flat_map(|form| lexicon.nouns.get(form)))
        };
        self.lexicons.iter().map(in_lexicon).find(|things| !things.is_empty()).unwrap_or_default()
    }

    pub(crate) fn english_stem(&self, word: &str) -> String {
        self.english().map_or_else(|| word.into(), |english| english.grammar.stem(word))
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_the_same_families_markers_and_things() {
        let files = FILES.map(|text| toml::from_str::<File>(text).unwrap());
        for file in &files {
            assert!(file.verbs.keys().eq(files[0].verbs.keys()));
            assert!(file.words.keys().eq(files[0].words.keys()));
            assert!(file.needs.keys().eq(files[0].needs.keys()));
            assert!(file.actions.keys().eq(files[0].actions.keys()));
            assert!(file.nouns.keys().eq(files[0].nouns.keys()));
        }
    }

    #[test]
    fn no_verb_of_a_tools_name_is_in_two_families() {
        let english: File = toml::from_str(FILES[0]).unwrap();
        let listed = english.tool_verbs.values().flat_map(|list| entries(list)).count();
        assert_eq!(listed, Vocabulary::get().tool_verbs.len());
    }
}
