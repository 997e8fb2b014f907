//! Reads one turn of a conversation into clauses.

use std::{mem::take, ops::Range};

use super::{
    clause::{Clause, Form, Stance, Word},
    family::Family,
    index::{Hit, stands_alone},
    lexicon::{Lexicon, Marker, Vocabulary},
    numbers,
    tokens::{Pause, Token, TokenKind, quotations, tokenize},
};

#[derive(Debug)]
pub(crate) struct Utterance<'t> {
    pub(crate) text: &'t str,
    pub(crate) clauses: Vec<Clause>,
    /// The numbers in it, each with a point before its fraction.
    pub(crate) numbers: Vec<String>,
}

/// A language, and whether the text seems to be in it.
#[derive(Clone, Copy)]
struct Language {
    lexicon: &'static Lexicon,
    is_spoken: bool,
}

impl<'t> Utterance<'t> {
    pub(crate) fn read(text: &'t str) -> Utterance<'t> {
        let tokens = tokenize(text);
        let languages = identify(&tokens);
        let spoken =
            || languages.iter().filter(|language| language.is_spoken).map(|language| language.lexicon);
        let quoted = quotations(text, &Vocabulary::get().quotes);

        let mut clauses = Vec::new();
        for (number, sentence) in tokens.split_inclusive(|token| token.pause == Pause::FullStop).enumerate() {
            let parts = sentence.split_inclusive(|token| token.pause == Pause::Comma);
            let mut of_sentence: Vec<_> = parts
                .flat_map(|part| split_at_conjunctions(words(part, &languages, &quoted), number))
                .collect();
            settle(&mut of_sentence, spoken().any(|lexicon| lexicon.negation_may_follow));
            clauses.extend(of_sentence);
        }

        let decimal_mark =
            spoken().map(|lexicon| Some(lexicon.decimal_mark)).reduce(|a, b| a.filter(|_| a == b)).flatten();
        let numerals = tokens.iter().filter_map(|token| numbers::numeral(&token.folded, decimal_mark));
        let spelt = spoken()
            .flat_map(|lexicon| numbers::spelt_out(tokens.iter().map(|token| &*token.folded), lexicon));
        Utterance {
            text,
            clauses,
            numbers: numerals.chain(spelt.map(|number| format!("{number}."))).collect(),
        }
    }

    pub(crate) fn sentences(&self) -> impl Iterator<Item = &[Clause]> {
        self.clauses.chunk_by(|a, b| a.sentence == b.sentence)
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &Word> {
        self.clauses.iter().flat_map(|clause| &clause.words)
    }

    /// The word as it was typed.
    pub(crate) fn typed(&self, word: &Word) -> &'t str {
        self.text.get(word.token.range.clone()).unwrap_or_default()
    }

    /// Whether it turns down what was proposed, and says nothing else.
    pub(crate) fn declines(&self) -> bool {
        self.clauses.first().is_some_and(|first| first.is_only(Marker::No))
            && self
                .clauses
                .iter()
                .all(|clause| clause.is_only(Marker::No) || clause.words.iter().all(|word| word.is_common))
    }

    /// Whether it is a short answer, and neither asks nor objects.
    pub(crate) fn is_plain_answer(&self) -> bool {
        const MAX_WORDS: usize = 12;
        let objects = |word: &Word| {
            use Marker::*;
            word.families.contains(&Family::Look)
                || [No, Forbids, Reports, Questions, Conditions, Keeps, Excepts, Retractions]
                    .into_iter()
                    .any(|marker| word.is(marker))
        };
        !self.text.contains(['?', '？']) && self.words().count() <= MAX_WORDS && !self.words().any(objects)
    }

    /// Whether it says yes to what was proposed, or picks from it.
    pub(crate) fn accepts(&self) -> bool {
        let says_yes = |clause: &Clause| {
            let is_meant = |word: &Word| {
                word.is(Marker::Yes) && matches!(word.stance, Stance::Asked | Stance::Mentioned)
            };
            clause.words.iter().any(is_meant) && !clause.has(Marker::Conditions)
                || clause.is_only(Marker::YesAlone)
        };
        let starts_with_no = self.clauses.first().is_some_and(|first| first.is_only(Marker::No));
        let takes_it_back = self.clauses.iter().any(|clause| clause.has(Marker::Retractions));
        !starts_with_no && !takes_it_back && self.clauses.iter().any(says_yes)
    }
}

/// Chinese is spoken if there is any. Of the others, those are that know the most words of the text.
fn identify(tokens: &[Token]) -> Vec<Language> {
    let lexicons = &Vocabulary::get().lexicons;
    let has_han = tokens.iter().any(|token| matches!(token.kind, TokenKind::Han { .. }));
    let score = |lexicon: &Lexicon| {
        let words = tokens.iter().filter(|token| token.kind == TokenKind::Word);
        let is_verb = |word: &str| lexicon.verbs.get(&lexicon.stem(word)).next().is_some();
        words.filter(|word| lexicon.common.contains(&word.folded) || is_verb(&word.folded)).count()
    };
    let scores: Vec<_> = lexicons.iter().map(score).collect();
    let best = scores.iter().copied().max().unwrap_or_default();
    let is_spoken = |number, lexicon: &Lexicon, score| match (lexicon.is_chinese(), has_han) {
        (true, _) => has_han,
        (false, true) if best == 0 => number == 0,
        (false, _) => score == best,
    };
    let numbered = lexicons.iter().zip(scores).enumerate();
    numbered
        .map(|(number, (lexicon, score))| Language { lexicon, is_spoken: is_spoken(number, lexicon, score) })
        .collect()
}

/// What an entry of a lexicon means.
#[derive(Clone, Copy)]
enum Meaning {
    Marker(Marker),
    Verb(Family),
}

/// The words between two marks of punctuation, each with the entries that start at it.
fn words(tokens: &[Token], languages: &[Language], quoted: &[Range<usize>]) -> Vec<Word> {
    let mut words: Vec<_> = tokens.iter().map(|token| word(token, languages)).collect();
    let mut hits = vec![Vec::new(); tokens.len()];
    for (number, language) in languages.iter().enumerate() {
        find_entries(tokens, *language, number == 0, &mut words, &mut hits);
    }
    // The longest entry wins, and takes in the words after it. One with a gap hides nothing.
    let mut free_from = 0;
    for (at, (word, hits)) in words.iter_mut().zip(hits).enumerate() {
        word.is_quoted = is_quoted(&word.token, quoted);
        let longest = hits.iter().filter(|hit| !hit.has_gap).map(|hit| hit.length).max().unwrap_or(1);
        for hit in hits
            .iter()
            .filter(|hit| at >= free_from && (hit.length == longest && !hit.has_gap || hit.length > longest))
        {
            match hit.meaning {
                Meaning::Marker(marker) if !word.is_quoted => word.markers.push(marker),
                Meaning::Marker(_) => {}
                Meaning::Verb(family) => word.families.push(family),
            }
        }
        word.length = longest;
        if longest > 1 && !word.is_han() {
            word.form = if word.form == Form::VerbOrNoun { Form::Plain } else { word.form };
        }
        if at >= free_from {
            free_from = at + longest;
        } else if !word.is_han() {
            word.stem.clear();
        }
    }
    words
}

fn word(token: &Token, languages: &[Language]) -> Word {
    let spoken = || languages.iter().filter(|language| language.is_spoken).map(|language| language.lexicon);
    Word {
        stem: Vocabulary::get().english_stem(&token.folded),
        is_common: spoken().any(|lexicon| lexicon.common.contains(&token.folded)),
        families: Vec::new(),
        things: Vec::new(),
        stance: Stance::Asked,
        is_noun_here: false,
        is_definite: false,
        is_excepted: false,
        markers: Vec::new(),
        length: 1,
        is_quoted: false,
        form: if spoken().any(|lexicon| lexicon.is_past(&token.folded)) {
            Form::Inflected
        } else {
            Form::Plain
        },
        token: token.clone(),
    }
}

/// Negations count in every language. So do English nouns, and English verbs in their base form, which people mix
/// into any language.
fn find_entries(
    tokens: &[Token],
    language: Language,
    is_english: bool,
    words: &mut [Word],
    hits: &mut [Vec<Hit<Meaning>>],
) {
    let Language { lexicon, is_spoken } = language;
    let forms = |of: &dyn Fn(&str) -> Vec<String>| -> Vec<Vec<String>> {
        tokens
            .iter()
            .map(|token| if token.kind == TokenKind::Value { Vec::new() } else { of(&token.folded) })
            .collect()
    };
    let exact = forms(&|word| vec![word.into()]);
    let (verbs, nouns) = match (is_spoken, is_english) {
        (true, _) => (forms(&|word| lexicon.verb_forms(word)), forms(&|word| lexicon.noun_forms(word))),
        (false, true) => {
            let base_form =
                |word: &str| Vec::from_iter(lexicon.listed_verbs.contains(word).then(|| lexicon.stem(word)));
            (forms(&base_form), forms(&|word| lexicon.singulars(word)))
        }
        (false, false) => Default::default(),
    };
    for (at, (word, hits)) in words.iter_mut().zip(hits).enumerate() {
        let from_here = |forms: &'_ [Vec<String>]| at.min(forms.len())..;
        let here = tokens.get(at..).unwrap_or_default();
        let is_whole = |length: usize| length > 1 || stands_alone(here, &lexicon.suffixes);
        for hit in lexicon.markers.hits(exact.get(at..).unwrap_or_default()) {
            let starts_word = !matches!(word.token.kind, TokenKind::Han { starts_word: false, .. });
            let is_negation = matches!(hit.meaning, Marker::Forbids | Marker::Reports) && starts_word;
            if is_spoken && (is_whole(hit.length) || is_negation)
                || hit.meaning == Marker::Forbids && starts_word
            {
                hits.push(Hit {
                    meaning: Meaning::Marker(hit.meaning),
                    length: hit.length,
                    has_gap: hit.has_gap,
                });
            }
        }
        for hit in lexicon.verbs.hits(verbs.get(from_here(&verbs)).unwrap_or_default()) {
            if is_whole(hit.length) && (hit.length > 1 || !word.is_common) {
                hits.push(Hit {
                    meaning: Meaning::Verb(hit.meaning),
                    length: hit.length,
                    has_gap: hit.has_gap,
                });
            }
        }
        let things = lexicon.nouns.hits(nouns.get(from_here(&nouns)).unwrap_or_default());
        word.things
            .extend(things.iter().filter(|hit| hit.length > 1 || !word.is_common).map(|hit| hit.meaning));
        if is_spoken && !things.is_empty() && word.form == Form::Plain {
            word.form = noun_form(&word.token, lexicon);
        }
    }
}

/// The form of a word in which some noun was found.
fn noun_form(token: &Token, lexicon: &Lexicon) -> Form {
    let is_noun = |form: &String| lexicon.nouns.get(form).next().is_some();
    match lexicon.singulars(&token.folded).split_first() {
        _ if lexicon.is_chinese() => Form::VerbOrNoun,
        Some((itself, _)) if is_noun(itself) => Form::VerbOrNoun,
        Some((itself, singulars))
            if singulars.iter().any(is_noun) && !lexicon.listed_verbs.contains(itself) =>
        {
            Form::Inflected
        }
        _ => Form::Plain,
    }
}

/// One word in quotation marks is stressed, and more are somebody else's.
fn is_quoted(token: &Token, quotations: &[Range<usize>]) -> bool {
    const MARK_BYTES: usize = 4;
    let around = quotations.get(quotations.partition_point(|range| range.end < token.range.end));
    around
        .is_some_and(|range| range.start <= token.range.start && range.len() > token.range.len() + MARK_BYTES)
}

fn split_at_conjunctions(words: Vec<Word>, sentence: usize) -> Vec<Clause> {
    let mut clauses = Vec::new();
    let mut current: Vec<Word> = Vec::new();
    let mut negation_ends_at = None;
    for word in words {
        // "Don't just delete it" is one clause.
        if word.is(Marker::ClauseBreaks) && !current.is_empty() && negation_ends_at != Some(current.len()) {
            clauses.push(Clause { words: take(&mut current), sentence });
            negation_ends_at = None;
        }
        if word.is(Marker::Forbids) && !(word.is(Marker::No) && current.is_empty() && !word.is_han()) {
            negation_ends_at = Some(current.len() + word.length);
        }
        current.push(word);
    }
    clauses.push(Clause { words: current, sentence });
    clauses
}

/// Settles the clauses of one sentence. A negation reaches over commas to find its verb ("Do not, ever, cancel"),
/// and along a list of verbs ("Don't cancel, move or change it").
fn settle(clauses: &mut [Clause], negation_may_follow: bool) {
    let last_alternative = clauses.iter().rposition(|clause| clause.has(Marker::Alternatives));
    let mut reaches_on = false;
    for (at, clause) in clauses.iter_mut().enumerate() {
        let is_reached = reaches_on && !clause.has(Marker::ClauseBreaks);
        clause.settle(is_reached, negation_may_follow);
        let ends_in_negation = (clause.words.iter().enumerate()).any(|(at, word)| {
            word.is(Marker::Forbids) && !word.is(Marker::No) && at + word.length == clause.words.len()
        });
        let lacks_verb = !clause.words.iter().any(Word::is_verb)
            && (is_reached || ends_in_negation && !negation_may_follow);
        let lists_verbs =
            clause.words.last().is_some_and(|last| last.is_verb() && last.stance == Stance::Forbidden)
                && last_alternative > Some(at);
        reaches_on = lacks_verb || lists_verbs;
    }
}
