//! From a word as it was typed to the forms under which a lexicon lists it.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;

use super::{
    lexicon::{Lexicon, entries},
    tokens::is_han,
};

/// A word of at least this many letters is looked for inside compounds.
const MIN_COMPOUND_PART: usize = 4;
const MAX_COMPOUND_BYTES: usize = 48;

/// What a word's spelling says of its use, if it is a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// It is spelt like a noun too, as "order" is.
    VerbOrNoun,
    /// "Sending".
    Gerund,
    /// It has "to" inside it, as "abzusagen" does.
    Infinitive,
    /// "Cancellation", or "orders".
    Noun,
    Past,
}

/// The table `[grammar]` of a language file.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Grammar {
    stemmer: Option<String>,
    pub(super) negation_may_follow: bool,
    has_compounds: bool,
    suffixes: List,
    past_endings: List,
    gerund_endings: List,
    noun_endings: List,
    plural_endings: List,
    particles: List,
    after_particles: List,
    participle_prefix: String,
    participle_endings: List,
    infinitive_infix: String,
    irregular_present: Pairs,
    irregular_past: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(from = "String")]
struct List(Vec<String>);

impl From<String> for List {
    fn from(list: String) -> List {
        List(entries(&list).map(String::from).collect())
    }
}

impl List {
    /// What is left of `word` without each of these endings that it has.
    fn cut_from<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|ending| word.strip_suffix(ending.as_str()))
    }

    fn ends(&self, word: &str) -> bool {
        self.cut_from(word).next().is_some()
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|listed| listed == word)
    }
}

/// Forms, each with its verb.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
struct Pairs(HashMap<String, String>);

impl From<String> for Pairs {
    fn from(list: String) -> Pairs {
        let pairs = entries(&list).filter_map(|pair| pair.split_once(' '));
        Pairs(pairs.map(|(form, verb)| (without_accents(form), verb.into())).collect())
    }
}

impl Grammar {
    pub(super) fn is_chinese(&self) -> bool {
        self.stemmer.is_none()
    }

    pub(super) fn suffixes(&self) -> &[String] {
        &self.suffixes.0
    }

    pub(super) fn stem(&self, word: &str) -> String {
        let word = without_accents(word);
        let algorithm = match self.stemmer.as_deref().filter(|_| !word.starts_with(is_han)) {
            Some("german") => Algorithm::German,
            Some("spanish") => Algorithm::Spanish,
            Some(_) => Algorithm::English,
            None => return word,
        };
        // The stemmer does not join "wechseln" and "wechsle".
        let root = word
            .strip_suffix("eln")
            .or_else(|| word.strip_suffix("le").filter(|root| !root.ends_with(['l', 'h', 'i', 'e', 'o'])));
        match root.filter(|_| algorithm == Algorithm::German) {
            Some(root) => format!("{root}el"),
            None => Stemmer::create(algorithm).stem(&word).into(),
        }
    }

    /// The ways to split a verb into a particle and the rest, as "ab" and "sagen".
    pub(super) fn separations<'a>(&'a self, verb: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let split = |particle: &'a String| Some((particle.as_str(), verb.strip_prefix(particle.as_str())?));
        self.particles.0.iter().filter_map(split).filter(|(_, rest)| rest.len() >= MIN_COMPOUND_PART)
    }

    pub(super) fn is_particle(&self, word: &str) -> bool {
        self.particles.has(word)
    }

    /// Whether a word only looks like a verb's particle, as "ein" and "an" mostly do. `next` is the word after it.
    pub(super) fn is_false_particle(&self, word: &str, next: Option<&str>) -> bool {
        match self.is_particle(word) {
            true => next.is_some_and(|next| !self.after_particles.has(next)),
            false => self.plural_endings.cut_from(word).any(|root| self.is_particle(root)),
        }
    }
}

impl Lexicon {
    /// The stems that a word may have as a verb, and its form.
    pub(super) fn verb_forms(&self, word: &str) -> (Vec<String>, Form) {
        let grammar = &self.grammar;
        let plain = self.respell(word);
        if let Some(verb) = grammar.irregular_past.0.get(&plain) {
            return (vec![grammar.stem(verb)], Form::Past);
        }
        let without_clitic = grammar.suffixes.cut_from(&plain).filter(|bare| bare.len() > 2);
        let regular = grammar.irregular_present.0.get(&plain).map(String::as_str);
        // The stemmer takes "liquida" for a participle.
        let infinitive = self.listed_verbs.get(&format!("{plain}r")).map(String::as_str);
        let spellings = [plain.as_str()]
            .into_iter()
            .chain(without_clitic)
            .chain(regular)
            .chain(infinitive.filter(|_| grammar.past_endings.ends(&plain)));
        let stems: Vec<_> = spellings.map(|spelling| grammar.stem(spelling)).collect();
        if !grammar.has_compounds
            || plain.len() > MAX_COMPOUND_BYTES
            || stems.iter().any(|stem| self.has_verb(stem))
        {
            return (stems, self.form_by_ending(word, &plain));
        }
        self.derived_from(&plain).map_or((stems, Form::Plain), |(stem, form)| (vec![stem], form))
    }

    fn form_by_ending(&self, word: &str, plain: &str) -> Form {
        let grammar = &self.grammar;
        // "Traslada" only looks like a participle, but the accent of "compré" leaves no doubt.
        let is_listed = self.listed_verbs.contains(plain) || self.listed_verbs.contains(&format!("{plain}r"));
        match () {
            () if grammar.past_endings.ends(word) && !(is_listed && grammar.past_endings.ends(plain)) => {
                Form::Past
            }
            () if grammar.noun_endings.ends(plain) && !self.is_verb_like_a_noun(plain) => Form::Noun,
            () if grammar.gerund_endings.ends(plain) && !is_listed => Form::Gerund,
            () => Form::Plain,
        }
    }

    /// "Comment" and "mention" end as nouns do, with too little before that to be made from a verb.
    fn is_verb_like_a_noun(&self, word: &str) -> bool {
        self.grammar.noun_endings.cut_from(word).all(|root| root.len() < MIN_COMPOUND_PART)
    }

    /// The verb in "abzusagen", "abgesagt" or "Kontosperrung".
    fn derived_from(&self, word: &str) -> Option<(String, Form)> {
        let grammar = &self.grammar;
        let without = |infix: &str| -> Vec<String> {
            let splits =
                grammar.particles.0.iter().map(|particle| without_accents(particle)).chain([String::new()]);
            splits
                .filter_map(|particle| {
                    Some(format!("{particle}{}", word.strip_prefix(&particle)?.strip_prefix(infix)?))
                })
                .collect()
        };
        let known = |root: &str| {
            [grammar.stem(&format!("{root}en")), grammar.stem(root)]
                .into_iter()
                .find(|stem| self.has_verb(stem))
        };

        let infinitive = without(&grammar.infinitive_infix).iter().find_map(|verb| known(verb));
        let participle = || {
            let mut spellings = without(&grammar.participle_prefix);
            let strong = spellings.iter().find_map(|verb| known(verb));
            spellings.push(word.into());
            strong.or_else(|| {
                spellings.iter().flat_map(|form| grammar.participle_endings.cut_from(form)).find_map(known)
            })
        };
        let noun = || {
            let root = grammar.noun_endings.cut_from(word).next()?;
            let tails = root.char_indices().map(|(at, _)| root.split_at(at).1);
            tails.filter(|tail| tail.len() >= MIN_COMPOUND_PART).find_map(known)
        };
        (infinitive.map(|stem| (stem, Form::Infinitive)))
            .or_else(|| Some((participle()?, Form::Past)))
            .or_else(|| Some((noun()?, Form::Noun)))
    }

    /// The word, and then the singulars that it may be the plural of.
    pub(super) fn singulars(&self, word: &str) -> Vec<String> {
        let plain = self.respell(word);
        [plain.as_str()]
            .into_iter()
            .chain(self.grammar.plural_endings.cut_from(&plain))
            .map(String::from)
            .collect()
    }

    /// The nouns that a word may be or, as a compound, start or end with.
    pub(super) fn noun_forms(&self, word: &str) -> Vec<String> {
        let mut forms = self.singulars(word.strip_suffix("'s").unwrap_or(word));
        if self.grammar.has_compounds && word.len() <= MAX_COMPOUND_BYTES {
            for whole in forms.clone() {
                let halves = whole.char_indices().flat_map(|(at, _)| <[&str; 2]>::from(whole.split_at(at)));
                forms.extend(halves.filter(|half| half.len() >= MIN_COMPOUND_PART).map(String::from));
            }
        }
        forms
    }

    /// A language with umlauts may be typed without them, as `ae` for `ä`.
    pub(super) fn respell(&self, word: &str) -> String {
        let plain = without_accents(word);
        if !self.grammar.has_compounds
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
pub(crate) fn without_accents(word: &str) -> String {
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
