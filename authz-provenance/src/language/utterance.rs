//! Reads one turn of a conversation into clauses.

use std::mem::take;

use super::{
    clause::{Clause, Stance, Word},
    entries::{Language, words},
    family::Family,
    lexicon::{Lexicon, Vocabulary},
    marker::Marker,
    numbers, questions, sums,
    tokens::{Pause, Token, TokenKind, quotations, tokenize},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speaker {
    User,
    /// Its questions are offers. It does not know the policy's phrases, so other forms of their words count too.
    Assistant,
}

#[derive(Debug)]
pub(crate) struct Utterance<'t> {
    pub(crate) text: &'t str,
    pub(crate) clauses: Vec<Clause>,
    /// The numbers in it, each with a point before its fraction.
    pub(crate) numbers: Vec<String>,
}

impl<'t> Utterance<'t> {
    pub(crate) fn read(text: &'t str, speaker: Speaker) -> Utterance<'t> {
        let tokens = tokenize(text);
        let languages = identify(&tokens);
        let spoken =
            || languages.iter().filter(|language| language.is_spoken).map(|language| language.lexicon);
        let quoted = quotations(text, &Vocabulary::get().quotes);

        let mut clauses = Vec::new();
        for (number, sentence) in tokens.split_inclusive(|token| token.pause >= Pause::FullStop).enumerate() {
            let parts = sentence.split_inclusive(|token| token.pause == Pause::Comma);
            let mut of_sentence: Vec<_> = parts
                .flat_map(|part| split_at_conjunctions(words(part, &languages, &quoted), number))
                .collect();
            settle(&mut of_sentence, spoken().any(|lexicon| lexicon.grammar.negation_may_follow));
            sums::mark(&mut of_sentence, text);
            if speaker == Speaker::User {
                questions::mark(&mut of_sentence);
                mark_bare_retraction(&mut of_sentence);
            }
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
        let is_verb = |word: &str| lexicon.verbs.get(&lexicon.grammar.stem(word)).next().is_some();
        words.filter(|word| lexicon.common.contains(&word.folded) || is_verb(&word.folded)).count()
    };
    let scores: Vec<_> = lexicons.iter().map(score).collect();
    let best = scores.iter().copied().max().unwrap_or_default();
    let is_spoken = |number, lexicon: &Lexicon, score| match (lexicon.grammar.is_chinese(), has_han) {
        (true, _) => has_han,
        (false, true) if best == 0 => number == 0,
        (false, _) => score == best,
    };
    let numbered = lexicons.iter().zip(scores).enumerate();
    numbered
        .map(|(number, (lexicon, score))| Language { lexicon, is_spoken: is_spoken(number, lexicon, score) })
        .collect()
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
/// along a list of verbs ("Don't cancel, move or change it"), and into a clause that completes its own.
fn settle(clauses: &mut [Clause], negation_may_follow: bool) {
    let last_alternative = clauses.iter().rposition(|clause| clause.has(Marker::Alternatives));
    let (mut reaches_on, mut negates_a_complement) = (false, false);
    for (at, clause) in clauses.iter_mut().enumerate() {
        let is_reached = (reaches_on || negates_a_complement && clause.is_complement())
            && !clause.has(Marker::ClauseBreaks);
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
        negates_a_complement = clause.has(Marker::Forbids)
            && !clause.is_only(Marker::No)
            && clause.words.iter().all(|word| !word.is_effect() || word.is(Marker::Forbids));
    }
}

/// "Stop!" and "Actually, don't" take back what was asked, if the sentence ends with them.
fn mark_bare_retraction(sentence: &mut [Clause]) {
    let says_nothing_else = |clause: &&mut Clause| {
        let mut rest = clause.words.as_slice();
        while let Some(word) = rest.first().filter(|word| {
            [Marker::Halts, Marker::Fillers, Marker::No].into_iter().any(|marker| word.is(marker))
        }) {
            rest = rest.get(word.length..).unwrap_or_default();
        }
        rest.is_empty()
    };
    let ending = sentence.iter_mut().rev().take_while(says_nothing_else);
    if let Some(halt) = ending.flat_map(|clause| &mut clause.words).find(|word| word.is(Marker::Halts)) {
        halt.markers.push(Marker::Retractions);
    }
}
