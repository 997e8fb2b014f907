//! The words by which a policy says that its effects are asked for, and where a sentence has them.

use std::ops::Range;

use cap_pattern::Pattern;
use fava_ir::Phrase;

use crate::{
    language::{Family, Harm, Stance, Thing, Vocabulary, Word, is_han},
    names::{main_verb, name_words, verbs_in_name},
};

/// An effect, and the words that ask for it.
#[derive(Debug, PartialEq)]
pub struct EffectWords {
    pub(crate) effect: Pattern,
    pub(crate) phrases: Vec<Phrase>,
    /// The families of its `verbs`.
    pub(crate) families: Vec<Family>,
    /// The stems of its `verbs`, for those that no family holds in that spelling.
    verb_stems: Vec<String>,
    /// What its `verbs` mean besides, in any language.
    actions: Vec<Thing>,
    pub(crate) about: Vec<Noun>,
    pub(crate) harm: Harm,
    pub(crate) destroys: bool,
    /// The stems of its phrases' first words, and their families.
    phrase_stems: Vec<String>,
    phrase_families: Vec<Family>,
}

/// A word of a tool's `about`.
#[derive(Debug, PartialEq)]
pub(crate) struct Noun {
    stem: String,
    things: Vec<Thing>,
}

/// What a tool's verbs say of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Nature {
    /// What a wrong call costs.
    pub harm: Harm,
    /// Whether it makes a new thing.
    pub creates: bool,
}

impl Nature {
    /// By the tool's `verbs` or, if it declares none, by its name.
    pub fn of(name: &str, verbs: &[String]) -> Nature {
        let mut families: Vec<_> = verbs.iter().flat_map(|verb| Vocabulary::get().families(verb)).collect();
        if verbs.is_empty() {
            let words = name_words(name);
            families.extend(main_verb(&words, &verbs_in_name(&words)).map(|verb| verb.family));
        }
        Nature {
            harm: families.iter().map(|family| family.harm()).max().unwrap_or_default(),
            creates: families.iter().any(|family| family.creates()),
        }
    }
}

impl EffectWords {
    /// For `asked_by` alone.
    pub fn of_phrases(effect: Pattern, phrases: &[Phrase]) -> EffectWords {
        EffectWords::new(effect, phrases, &[], &[])
    }

    /// For a tool that only looks, which is about the nouns in its name.
    pub fn of_lookup(effect: Pattern, name: &str) -> EffectWords {
        let mut nouns = name_words(name);
        nouns.retain(|word| !Vocabulary::get().families(word).contains(&Family::Look) && word.len() > 2);
        EffectWords::new(effect, &[], &[], &nouns)
    }

    /// For a tool's `asked_by`, `verbs` and `about`.
    pub fn new(effect: Pattern, phrases: &[Phrase], verbs: &[String], about: &[String]) -> EffectWords {
        let lower = |words: &[String]| Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        let (verbs, about) = (lower(verbs), lower(about));
        let noun = |word: &String| Noun {
            stem: Vocabulary::get().english_stem(word),
            things: Vocabulary::get().things(word),
        };
        let firsts = phrases.iter().filter_map(|phrase| phrase.words().first()).flatten();
        let firsts: Vec<_> = firsts.map(|first| first.trim_matches('*').to_owned()).collect();
        let families =
            |verbs: &[String]| Vec::from_iter(verbs.iter().flat_map(|verb| Vocabulary::get().families(verb)));
        let stems =
            |verbs: &[String]| Vec::from_iter(verbs.iter().map(|verb| Vocabulary::get().english_stem(verb)));
        EffectWords {
            effect,
            phrases: phrases.into(),
            phrase_stems: stems(&firsts),
            phrase_families: families(&firsts),
            families: families(&verbs),
            verb_stems: stems(&verbs),
            actions: verbs.iter().flat_map(|verb| Vocabulary::get().actions(verb)).collect(),
            destroys: families(&verbs).into_iter().chain(families(&firsts)).any(Family::destroys),
            about: about.iter().map(noun).collect(),
            harm: if verbs.is_empty() { Harm::default() } else { Nature::of("", &verbs).harm },
        }
    }

    pub(crate) fn has_verbs(&self) -> bool {
        !self.verb_stems.is_empty()
    }

    pub(crate) fn is_verb(&self, word: &Word) -> bool {
        word.families.iter().any(|family| self.families.contains(family))
            || self.verb_stems.contains(&word.stem)
            || word.actions.iter().any(|action| self.actions.contains(action))
    }

    pub(crate) fn is_about(&self, word: &Word) -> bool {
        self.about.iter().any(|noun| noun.is(word))
    }

    /// Whether the word is of the same family as one of its phrases' first words, or has the same stem.
    pub(crate) fn is_like_a_phrase(&self, word: &Word) -> bool {
        let is_kin = |family| family != &Family::Look && self.phrase_families.contains(family);
        !word.is_common && self.phrase_stems.contains(&word.stem) || word.families.iter().any(is_kin)
    }

    pub(crate) fn shares_a_family_with(&self, other: &EffectWords) -> bool {
        self.effect != other.effect && self.families.iter().any(|family| other.families.contains(family))
    }
}

impl Noun {
    pub(crate) fn is(&self, word: &Word) -> bool {
        self.stem == word.stem || word.things.iter().any(|thing| self.things.contains(thing))
    }

    pub(crate) fn is_like(&self, other: &Noun) -> bool {
        self.stem == other.stem || other.things.iter().any(|thing| self.things.contains(thing))
    }
}

/// The positions in a sentence from the phrase's first word to its last, where `may_start` accepts the first.
pub(crate) fn find_phrase(
    phrase: &Phrase,
    sentence: &[&Word],
    may_start: impl Fn(&Word) -> bool,
) -> Option<Range<usize>> {
    let end_of = |alternatives: &[String], at: usize| {
        alternatives.iter().find_map(|wanted| Some(at + length_of(wanted, sentence.get(at..)?)?))
    };
    let (first, rest) = phrase.words().split_first()?;
    let mut starts = sentence.iter().enumerate().filter(|(_, word)| may_start(word));
    let (start, after_first) = starts.find_map(|(at, _)| Some((at, end_of(first, at)?)))?;
    let end = rest
        .iter()
        .try_fold(after_first, |from, wanted| (from..sentence.len()).find_map(|at| end_of(wanted, at)))?;
    Some(start..end)
}

/// How many of these words spell one word of a phrase. In Chinese that is one for each character.
fn length_of(wanted: &str, words: &[&Word]) -> Option<usize> {
    let core = wanted.trim_matches('*');
    if core.starts_with(is_han) {
        let length = core.chars().count();
        let said = words.get(..length)?.iter().flat_map(|word| word.token.folded.chars());
        return said.eq(core.chars()).then_some(length);
    }
    let said = &words.first()?.token.folded;
    let matches = match (wanted.starts_with('*'), wanted.ends_with('*')) {
        (false, false) => said == core,
        (false, true) => said.starts_with(core),
        (true, false) => said.ends_with(core),
        (true, true) => said.contains(core),
    };
    matches.then_some(1)
}

pub(crate) fn is_meant(stance: Stance) -> bool {
    matches!(stance, Stance::Asked | Stance::Mentioned)
}
