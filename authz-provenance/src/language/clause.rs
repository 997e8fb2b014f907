//! One clause, and whether each of its words is asked for, ruled out or only mentioned.

use std::ops::Range;

use super::{
    family::Family,
    lexicon::{Marker, Thing},
    tokens::{Token, TokenKind},
};

/// How many words may stand between "want" and the noun that it asks for.
const WANTING_REACH: usize = 4;
/// How many words before a noun "my" may stand.
const POSSESSIVE_REACH: usize = 3;
/// How far back a verb makes a later word its object.
const MAX_LOOK_BACK: usize = 12;

/// What the speaker makes of a word, if it is a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stance {
    Asked,
    /// It is a noun or tells of the past, as in "the email that Bob forwarded".
    Mentioned,
    /// It stands in a quotation, or in a negation that only reports: "I didn't order this".
    Unmeant,
    Forbidden,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub(crate) token: Token,
    /// Its stem, if it is English.
    pub(crate) stem: String,
    pub(crate) is_common: bool,
    /// The families of the verbs that start here.
    pub(crate) families: Vec<Family>,
    pub(crate) things: Vec<Thing>,
    pub(crate) stance: Stance,
    /// Whether it is used as a noun, or tells of the past.
    pub(crate) is_noun_here: bool,
    /// Whether it follows a word such as "my", and so is there already.
    pub(crate) is_definite: bool,
    /// Whether it follows "except" or a bare "not".
    pub(crate) is_excepted: bool,
    /// The function words that start here, and how many words the longest has.
    pub(super) markers: Vec<Marker>,
    pub(super) length: usize,
    pub(super) is_quoted: bool,
    pub(super) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// It is spelt like a noun too, as "order" is.
    VerbOrNoun,
    /// A plural noun, or a past form.
    Inflected,
}

impl Word {
    pub(crate) fn is(&self, marker: Marker) -> bool {
        self.markers.contains(&marker)
    }

    pub(crate) fn is_value(&self) -> bool {
        self.token.kind == TokenKind::Value
    }

    pub(crate) fn is_han(&self) -> bool {
        matches!(self.token.kind, TokenKind::Han { .. })
    }

    pub(super) fn is_verb(&self) -> bool {
        !self.families.is_empty()
    }

    /// Whether it is used as a verb that does more than look.
    pub(crate) fn is_effect(&self) -> bool {
        !self.is_noun_here && self.families.iter().any(|&family| family != Family::Look)
    }
}

#[derive(Debug)]
pub(crate) struct Clause {
    pub(crate) words: Vec<Word>,
    /// The number of its sentence.
    pub(crate) sentence: usize,
}

impl Clause {
    /// Whether it has this function word, outside quotations.
    pub(crate) fn has(&self, marker: Marker) -> bool {
        self.words.iter().any(|word| word.is(marker))
    }

    /// Whether it is this function word, with nothing else but common words.
    pub(crate) fn is_only(&self, marker: Marker) -> bool {
        let rest = self
            .words
            .first()
            .filter(|first| first.is(marker))
            .and_then(|first| self.words.get(first.length..));
        rest.is_some_and(|rest| rest.iter().all(|word| word.is_common) && rest.len() <= 2)
    }

    /// Where it stands in the text.
    pub(crate) fn range(&self) -> Range<usize> {
        let (first, last) = (self.words.first(), self.words.last());
        first.zip(last).map_or(0..0, |(first, last)| first.token.range.start..last.token.range.end)
    }

    /// Gives each word its stance. `is_forbidden` says that a negation reaches in from the clause before.
    pub(super) fn settle(&mut self, is_forbidden: bool, negation_may_follow: bool) {
        let mut negation = is_forbidden.then_some(Stance::Forbidden);
        if negation_may_follow && self.words.iter().any(|word| word.is(Marker::Forbids) && !word.is_verb()) {
            negation = Some(if self.has(Marker::Reports) { Stance::Unmeant } else { Stance::Forbidden });
        }
        let has_verb = self.words.iter().any(Word::is_verb);
        let mut is_excepted = false;
        for at in 0..self.words.len() {
            let unnegated = self.stance_without_negation(at);
            let is_definite = self
                .words
                .iter()
                .take(at)
                .skip(at.saturating_sub(POSSESSIVE_REACH))
                .any(|word| word.is(Marker::Possessives));
            let Some(word) = self.words.get_mut(at) else { break };
            word.is_definite = is_definite;
            is_excepted &= !word.is_verb() || !word.things.is_empty();
            word.stance = if word.is_quoted { Stance::Unmeant } else { negation.unwrap_or(unnegated) };
            word.is_noun_here = unnegated == Stance::Mentioned;
            word.is_excepted = is_excepted;
            if word.is(Marker::Forbids) && !negation_may_follow {
                negation = Some(Stance::Forbidden);
            } else if word.is(Marker::Reports) && !negation_may_follow {
                negation = Some(Stance::Unmeant);
            }
            is_excepted |= word.is(Marker::Excepts)
                || at <= 1 && !has_verb && word.is(Marker::Forbids) && !word.is(Marker::No);
        }
    }

    fn stance_without_negation(&self, at: usize) -> Stance {
        let Some((earlier, [word, later @ ..])) = self.words.split_at_checked(at) else {
            return Stance::Asked;
        };
        if later.first().is_some_and(|next| next.is(Marker::ForbidsAfter)) && !word.is(Marker::ForbidsAfter) {
            return Stance::Forbidden;
        }
        let recent = || earlier.iter().rev().enumerate().take(WANTING_REACH + 2);
        let is_inflected_or_noun = match word.form {
            Form::Plain => false,
            Form::Inflected => true,
            Form::VerbOrNoun => {
                let ends_within = |marker, gap| {
                    recent().any(|(back, word)| {
                        word.is(marker) && back + 1 >= word.length && back < word.length + gap
                    })
                };
                let follows_a_verb = earlier
                    .iter()
                    .rev()
                    .take(MAX_LOOK_BACK)
                    .any(|word| word.is_verb() || word.is(Marker::Questions));
                !ends_within(Marker::BeforeVerbs, 0)
                    && (ends_within(Marker::Determiners, 1) || follows_a_verb)
            }
        };
        let governing =
            recent().find(|(_, word)| word.is(Marker::Wants) || word.is(Marker::Questions) || word.is_verb());
        let is_wanted = governing
            .is_some_and(|(back, word)| word.is(Marker::Wants) && back < word.length + WANTING_REACH);
        if is_inflected_or_noun && !is_wanted { Stance::Mentioned } else { Stance::Asked }
    }
}
