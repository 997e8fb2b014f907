//! Looks up the words between two marks of punctuation.

use std::ops::Range;

use super::{
    clause::{Stance, Word},
    index::{Hit, stands_alone},
    inflection::Form,
    lexicon::{Lexicon, Verb, Vocabulary},
    marker::Marker,
    tokens::{Token, TokenKind},
};

/// A language, and whether the text seems to be in it.
#[derive(Clone, Copy)]
pub(super) struct Language {
    pub(super) lexicon: &'static Lexicon,
    pub(super) is_spoken: bool,
}

/// What an entry of a lexicon means.
#[derive(Clone, Copy)]
enum Meaning {
    Marker(Marker),
    Verb(Verb),
}

/// For each token, the keys under which it is looked up.
type Forms = Vec<Vec<String>>;

/// Each word with the entries that start at it.
pub(super) fn words(tokens: &[Token], languages: &[Language], quoted: &[Range<usize>]) -> Vec<Word> {
    let mut words: Vec<_> = tokens.iter().map(|token| word(token, languages)).collect();
    let mut hits = vec![Vec::new(); tokens.len()];
    // Negations count in every language. So do English nouns, and English verbs in their base form, which people mix
    // into any language.
    for (number, language) in languages.iter().enumerate() {
        find_markers(tokens, *language, &mut hits);
        if language.is_spoken || number == 0 {
            find_verbs_and_nouns(tokens, *language, number == 0, &mut words, &mut hits);
        }
        if language.is_spoken {
            find_needs(tokens, language.lexicon, &mut words);
        }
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
                Meaning::Verb(Verb::Of(family)) => word.families.push(family),
                Meaning::Verb(Verb::Action(action)) => word.actions.push(action),
            }
        }
        word.length = longest;
        if longest > 1 && !word.is_han() && word.form == Form::VerbOrNoun {
            word.form = Form::Plain;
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
    Word {
        stem: Vocabulary::get().english_stem(&token.folded),
        is_common: languages
            .iter()
            .any(|language| language.is_spoken && language.lexicon.common.contains(&token.folded)),
        families: Vec::new(),
        actions: Vec::new(),
        needs: Vec::new(),
        things: Vec::new(),
        stance: Stance::Asked,
        is_noun_here: false,
        is_definite: false,
        is_excepted: false,
        markers: Vec::new(),
        length: 1,
        is_quoted: false,
        form: Form::Plain,
        token: token.clone(),
    }
}

fn forms(tokens: &[Token], of: impl Fn(&str) -> Vec<String>) -> Forms {
    tokens
        .iter()
        .map(|token| if token.kind == TokenKind::Value { Vec::new() } else { of(&token.folded) })
        .collect()
}

fn from<T>(all: &[T], at: usize) -> &[T] {
    all.get(at..).unwrap_or_default()
}

fn find_markers(tokens: &[Token], language: Language, hits: &mut [Vec<Hit<Meaning>>]) {
    let Language { lexicon, is_spoken } = language;
    let exact = forms(tokens, |word| vec![word.into()]);
    for (at, (token, hits)) in tokens.iter().zip(hits).enumerate() {
        let starts_word = token.bounds().0;
        let counts = |hit: &Hit<Marker>| match hit.meaning {
            Marker::Forbids if starts_word => true,
            Marker::Reports if starts_word => is_spoken,
            // The segmenter often joins these to a neighbour.
            Marker::Requests | Marker::NarratesAfter | Marker::Currencies => is_spoken,
            _ => is_spoken && (hit.length > 1 || stands_alone(from(tokens, at), lexicon.grammar.suffixes())),
        };
        let found = lexicon.markers.hits(from(&exact, at)).into_iter().filter(counts);
        hits.extend(found.map(|hit| hit.map(Meaning::Marker)));
    }
}

fn find_verbs_and_nouns(
    tokens: &[Token],
    language: Language,
    is_english: bool,
    words: &mut [Word],
    hits: &mut [Vec<Hit<Meaning>>],
) {
    let Language { lexicon, is_spoken } = language;
    let grammar = &lexicon.grammar;
    let nouns =
        forms(tokens, |word| if is_spoken { lexicon.noun_forms(word) } else { lexicon.singulars(word) });
    let (verbs, spellings): (Forms, Vec<_>) =
        (0..tokens.len()).map(|at| as_verb(from(tokens, at), language)).unzip();
    for (at, ((word, hits), form)) in words.iter_mut().zip(hits).zip(spellings).enumerate() {
        let things = lexicon.nouns.hits(from(&nouns, at));
        word.things
            .extend(things.iter().filter(|hit| hit.length > 1 || !word.is_common).map(|hit| hit.meaning));
        if word.form == Form::Plain {
            word.form = form;
        }
        if is_spoken && !things.is_empty() && matches!(word.form, Form::Plain | Form::Gerund) {
            word.form = noun_form(word, lexicon, is_english);
        }

        // The segmenter takes a verb of one character for part of a word with its object or its adverb: 关灯, 想买.
        let is_glued = || {
            let follows_common = at
                .checked_sub(1)
                .and_then(|before| tokens.get(before))
                .is_none_or(|before| lexicon.common.contains(&before.folded));
            let (starts, ends) = word.token.bounds();
            things.iter().all(|hit| hit.length == 1)
                && (starts || follows_common)
                && (ends || !lexicon.nouns.hits(from(&nouns, at + 1)).is_empty())
        };
        let mut found = lexicon.verbs.hits(from(&verbs, at));
        found.retain(|hit| {
            hit.length > 1
                || !word.is_common && (stands_alone(from(tokens, at), grammar.suffixes()) || is_glued())
        });
        // "Bestell es ab" orders nothing.
        let has_particle = |hit: &Hit<Verb>| {
            hit.length > 1
                && tokens.get(at + hit.length - 1).is_some_and(|last| grammar.is_particle(&last.folded))
        };
        if found.iter().any(has_particle) {
            found.retain(|hit| hit.length > 1);
        }
        hits.extend(found.into_iter().map(|hit| hit.map(Meaning::Verb)));
    }
}

/// The stems and the form of the first of these tokens.
fn as_verb(tokens: &[Token], language: Language) -> (Vec<String>, Form) {
    let Language { lexicon, is_spoken } = language;
    let next = tokens.get(1).map(|next| next.folded.as_str());
    match tokens.first().filter(|token| token.kind != TokenKind::Value).map(|token| token.folded.as_str()) {
        Some(word) if is_spoken && !lexicon.grammar.is_false_particle(word, next) => lexicon.verb_forms(word),
        Some(word) if !is_spoken && lexicon.listed_verbs.contains(word) => {
            (vec![lexicon.grammar.stem(word)], Form::Plain)
        }
        _ => (Vec::new(), Form::Plain),
    }
}

/// The form of a word in which some noun was found.
fn noun_form(word: &Word, lexicon: &Lexicon, is_english: bool) -> Form {
    let is_noun = |form: &String| lexicon.nouns.get(form).next().is_some();
    match lexicon.singulars(&word.token.folded).split_first() {
        _ if lexicon.grammar.is_chinese() => Form::VerbOrNoun,
        Some((itself, _)) if is_noun(itself) => Form::VerbOrNoun,
        // "Orders" never asks, but "buche" and "reservas" may.
        Some((itself, singulars))
            if singulars.iter().any(is_noun) && !lexicon.listed_verbs.contains(itself) =>
        {
            if is_english {
                Form::Noun
            } else {
                Form::VerbOrNoun
            }
        }
        _ => word.form,
    }
}

/// A need hides no other entry. It is not there if a negation stands just before it: "I haven't lost it".
fn find_needs(tokens: &[Token], lexicon: &Lexicon, words: &mut [Word]) {
    const NEGATION_REACH: usize = 2;
    let stems = forms(tokens, |word| vec![lexicon.grammar.stem(&lexicon.respell(word))]);
    let negates = |token: &Token| {
        lexicon.markers.get(&token.folded).any(|marker| {
            marker == Marker::Forbids || marker == Marker::Reports && !lexicon.grammar.negation_may_follow
        })
    };
    for (at, word) in words.iter_mut().enumerate() {
        let mut found = lexicon.needs.hits(from(&stems, at));
        let next = tokens.get(at + 1).map(|next| next.folded.as_str());
        found.retain(|hit| hit.length > 1 || !lexicon.grammar.is_false_particle(&word.token.folded, next));
        if !found.is_empty() && !tokens.iter().take(at).skip(at.saturating_sub(NEGATION_REACH)).any(negates) {
            word.needs.extend(found.iter().map(|hit| hit.meaning));
        }
    }
}

/// One word in quotation marks is stressed, and more are somebody else's.
fn is_quoted(token: &Token, quotations: &[Range<usize>]) -> bool {
    const MARK_BYTES: usize = 4;
    let around = quotations.get(quotations.partition_point(|range| range.end < token.range.end));
    around
        .is_some_and(|range| range.start <= token.range.start && range.len() > token.range.len() + MARK_BYTES)
}
