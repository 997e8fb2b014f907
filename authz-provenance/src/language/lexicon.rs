//! The language files, indexed.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    sync::LazyLock,
};

use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;

use super::{family::Family, index::Index, tokens::is_han};

/// English comes first, since the names of tools are English.
const FILES: [&str; 4] = [
    include_str!("../../languages/en.toml"),
    include_str!("../../languages/de.toml"),
    include_str!("../../languages/es.toml"),
    include_str!("../../languages/zh.toml"),
];

/// A word of at least this many letters is looked for inside compounds.
const MIN_COMPOUND_PART: usize = 4;
const MAX_COMPOUND_BYTES: usize = 48;

/// What a function word does. `languages/en.toml` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub(crate) enum Marker {
    Common, Determiners, Possessives, BeforeVerbs, Wants, Questions, Mandates, Idioms,
    Forbids, ForbidsAfter, Reports, Excepts, Keeps, Retractions,
    ClauseBreaks, Conditions, Alternatives,
    Yes, YesAlone, No,
}

/// Something that tools act on, such as an order, in whichever language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Thing(usize);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    stemmer: Option<String>,
    decimal_mark: char,
    #[serde(default)]
    negation_may_follow: bool,
    #[serde(default)]
    has_compounds: bool,
    quotes: Vec<String>,
    suffixes: String,
    past_endings: String,
    plural_endings: String,
    words: BTreeMap<Marker, String>,
    numbers: HashMap<String, u64>,
    verbs: BTreeMap<Family, String>,
    nouns: BTreeMap<String, String>,
    #[serde(default)]
    tool_verbs: BTreeMap<Family, String>,
    #[serde(default)]
    tool_nouns: BTreeMap<String, String>,
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

pub(super) struct Lexicon {
    stemmer: Option<Stemmer>,
    pub(super) decimal_mark: char,
    pub(super) negation_may_follow: bool,
    has_compounds: bool,
    pub(super) suffixes: Vec<String>,
    past_endings: Vec<String>,
    plural_endings: Vec<String>,
    pub(super) common: HashSet<String>,
    pub(super) markers: Index<Marker>,
    pub(super) verbs: Index<Family>,
    /// The verbs of one word, as they are listed.
    pub(super) listed_verbs: HashSet<String>,
    pub(super) nouns: Index<Thing>,
    pub(super) numbers: HashMap<String, u64>,
}

impl Lexicon {
    fn new(file: &File, things: &HashMap<String, Thing>) -> Lexicon {
        let algorithm = |name: &str| match name {
            "german" => Algorithm::German,
            "spanish" => Algorithm::Spanish,
            _ => Algorithm::English,
        };
        let list = |list: &str| entries(list).map(String::from).collect();
        let mut lexicon = Lexicon {
            stemmer: file.stemmer.as_deref().map(algorithm).map(Stemmer::create),
            decimal_mark: file.decimal_mark,
            negation_may_follow: file.negation_may_follow,
            has_compounds: file.has_compounds,
            suffixes: list(&file.suffixes),
            past_endings: list(&file.past_endings),
            plural_endings: list(&file.plural_endings),
            common: file
                .words
                .get(&Marker::Common)
                .into_iter()
                .flat_map(|list| entries(list))
                .map(String::from)
                .collect(),
            markers: Index::default(),
            verbs: Index::default(),
            listed_verbs: file.verbs.values().flat_map(|list| entries(list)).map(without_accents).collect(),
            nouns: Index::default(),
            numbers: file.numbers.clone(),
        };
        for (&marker, list) in file.words.iter().filter(|&(&marker, _)| marker != Marker::Common) {
            entries(list).for_each(|entry| lexicon.markers.add(entry, marker, str::to_owned));
        }
        // A longer entry hides the words in it, but "not yet" negates as "not" does.
        for entry in file.words.get(&Marker::No).into_iter().flat_map(|list| entries(list)) {
            let negates = |word| lexicon.markers.get(word).any(|marker| marker == Marker::Forbids);
            if entry.contains(' ') && entry.split(' ').any(negates) {
                lexicon.markers.add(entry, Marker::Forbids, str::to_owned);
            }
        }
        let mut verbs = Index::default();
        for (&family, list) in &file.verbs {
            entries(list).for_each(|entry| verbs.add(entry, family, |word| lexicon.stem(word)));
        }
        for (thing, list) in file.nouns.iter().filter_map(|(key, list)| Some((*things.get(key)?, list))) {
            entries(list).for_each(|entry| lexicon.nouns.add(entry, thing, without_accents));
        }
        Lexicon { verbs, ..lexicon }
    }

    pub(super) fn is_chinese(&self) -> bool {
        self.stemmer.is_none()
    }

    pub(super) fn stem(&self, word: &str) -> String {
        let word = without_accents(word);
        match &self.stemmer {
            Some(stemmer) if !word.starts_with(is_han) => stemmer.stem(&word).into(),
            _ => word,
        }
    }

    /// The stems that a word may have as a verb, with and without a clitic at its end.
    pub(super) fn verb_forms(&self, word: &str) -> Vec<String> {
        let plain = self.respell(word);
        let bare = self.suffixes.iter().filter_map(|suffix| plain.strip_suffix(suffix.as_str()));
        [plain.as_str()]
            .into_iter()
            .chain(bare.filter(|bare| bare.len() > 2))
            .map(|form| self.stem(form))
            .collect()
    }

    /// The word, and then the singulars that it may be the plural of.
    pub(super) fn singulars(&self, word: &str) -> Vec<String> {
        let plain = self.respell(word);
        let singulars = self.plural_endings.iter().filter_map(|ending| plain.strip_suffix(ending.as_str()));
        [plain.as_str()].into_iter().chain(singulars).map(String::from).collect()
    }

    /// The nouns that a word may be or, as a compound, start or end with.
    pub(super) fn noun_forms(&self, word: &str) -> Vec<String> {
        let mut forms = self.singulars(word.strip_suffix("'s").unwrap_or(word));
        if self.has_compounds && word.len() <= MAX_COMPOUND_BYTES {
            for whole in forms.clone() {
                let halves = whole.char_indices().flat_map(|(at, _)| <[&str; 2]>::from(whole.split_at(at)));
                forms.extend(halves.filter(|half| half.len() >= MIN_COMPOUND_PART).map(String::from));
            }
        }
        forms
    }

    pub(super) fn is_past(&self, word: &str) -> bool {
        self.past_endings.iter().any(|ending| word.ends_with(ending))
            && !self.listed_verbs.contains(&without_accents(word))
    }

    /// A language with umlauts may be typed without them, as `ae` for `ä`.
    fn respell(&self, word: &str) -> String {
        let plain = without_accents(word);
        if !self.has_compounds
            || self.listed_verbs.contains(&plain)
            || self.nouns.get(&plain).next().is_some()
        {
            return plain;
        }
        let respelt = plain.replace("ae", "a").replace("oe", "o");
        if respelt.contains("eue") || respelt.contains("aue") { respelt } else { respelt.replace("ue", "u") }
    }
}

/// People often leave accents out.
fn without_accents(word: &str) -> String {
    let plain = |c| match c {
        'á' | 'à' | 'ä' => 'a',
        'é' | 'è' => 'e',
        'í' => 'i',
        'ó' | 'ö' => 'o',
        'ú' | 'ü' => 'u',
        'ñ' => 'n',
        other => other,
    };
    word.chars().map(plain).collect::<String>().replace('ß', "ss")
}

/// All the languages. It is built on first use.
pub struct Vocabulary {
    pub(super) lexicons: Vec<Lexicon>,
    pub(super) quotes: Vec<(char, char)>,
    tool_verbs: HashMap<String, Family>,
    tool_nouns: HashMap<String, String>,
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
        let things =
            english.iter().flat_map(|file| file.nouns.keys().cloned()).zip((0..).map(Thing)).collect();
        let tool_verbs = english.iter().flat_map(|file| &file.tool_verbs);
        let tool_nouns = english.iter().flat_map(|file| &file.tool_nouns);
        let pairs = files.iter().flat_map(|file| &file.quotes);
        Vocabulary {
            lexicons: files.iter().map(|file| Lexicon::new(file, &things)).collect(),
            quotes: pairs.filter_map(|pair| pair.chars().next().zip(pair.chars().last())).collect(),
            tool_verbs: tool_verbs
                .flat_map(|(&family, list)| entries(list).map(move |verb| (verb.into(), family)))
                .collect(),
            tool_nouns: tool_nouns
                .flat_map(|(verb, list)| entries(list).map(move |noun| (noun.into(), verb.clone())))
                .collect(),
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
        let in_lexicon = |lexicon: &Lexicon| {
            let forms: Vec<_> =
                super::tokens::tokenize(verb).iter().map(|token| vec![lexicon.stem(&token.folded)]).collect();
            let whole = lexicon.verbs.hits(&forms).into_iter().filter(|hit| hit.length == forms.len());
            Some(whole.map(|hit| hit.meaning).collect::<Vec<_>>()).filter(|families| !families.is_empty())
        };
        self.lexicons.iter().find_map(in_lexicon).unwrap_or_default()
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
        self.english().map_or_else(|| word.into(), |english| english.stem(word))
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
