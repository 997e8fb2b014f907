//! One clause, and whether each of its words is asked for, ruled out or only mentioned.

use std::ops::Range;

use super::{
    family::Family,
    inflection::Form,
    lexicon::Thing,
    marker::Marker,
    tokens::{Pause, Token, TokenKind},
    usage::Usage,
};

/// What the speaker makes of a word, if it is a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stance {
    Asked,
    /// It is a noun or tells of the past, as in "the email that Bob forwarded".
    Mentioned,
    /// It stands in a question for information: "How do I cancel?"
    Inquired,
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
    /// What they mean, if no family holds that.
    pub(crate) actions: Vec<Thing>,
    /// The families that would meet a need which is told here, as in "I no longer need it".
    pub(crate) needs: Vec<Family>,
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

impl Word {
    pub(crate) fn is(&self, marker: Marker) -> bool {
        self.markers.contains(&marker)
    }

    pub(crate) fn is_function_word(&self) -> bool {
        !self.markers.is_empty()
    }

    pub(crate) fn is_value(&self) -> bool {
        self.token.kind == TokenKind::Value
    }

    pub(crate) fn is_han(&self) -> bool {
        matches!(self.token.kind, TokenKind::Han { .. })
    }

    pub(super) fn is_verb(&self) -> bool {
        !self.families.is_empty() || !self.actions.is_empty()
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

    /// What follows it.
    pub(super) fn pause(&self) -> Pause {
        self.words.last().map_or(Pause::None, |last| last.token.pause)
    }

    /// Whether it completes the clause before it, as "dass du es löschst" and "es zu löschen" do.
    pub(super) fn is_complement(&self) -> bool {
        let is_infinitive = |pair: &[Word]| matches!(pair, [to, verb] if to.is(Marker::Complements) && verb.is_verb() && !verb.is_common);
        self.words.first().is_some_and(|first| first.is(Marker::Complements))
            || self.words.windows(2).any(is_infinitive)
            || self.words.iter().any(|word| word.form == Form::Infinitive)
    }

    /// Gives each word its stance. `is_forbidden` says that a negation reaches in from the clause before.
    pub(super) fn settle(&mut self, is_forbidden: bool, negation_may_follow: bool) {
        let mut negation = is_forbidden.then_some(Stance::Forbidden);
        let negates_all =
            |word: &Word| word.is(Marker::Forbids) && !word.is(Marker::ForbidsNext) && !word.is_verb();
        if negation_may_follow && self.words.iter().any(negates_all) {
            negation = Some(if self.has(Marker::Reports) { Stance::Unmeant } else { Stance::Forbidden });
        }
        let is_in_request = self.has(Marker::Requests) || self.has(Marker::Wants);
        let is_bare = !self.words.iter().any(|word| word.is_verb() || !word.needs.is_empty());
        let (mut is_excepted, mut is_waived) = (false, false);
        for at in 0..self.words.len() {
            let Some((earlier, [word, rest @ ..])) = self.words.split_at_checked(at) else { break };
            let later = rest.get(word.length - 1..).unwrap_or_default();
            let usage = Usage { earlier, word, later, is_in_request };
            let (is_noun_here, is_definite) = (usage.only_mentions(), usage.is_definite());
            // "Ohne es zu löschen" negates its verb, and "ohne Frühstück buchen" does not.
            let is_infinitive = word.form == Form::Infinitive || usage.follows(Marker::Complements, 0);
            let is_negated = is_waived && (is_infinitive || is_noun_here)
                || usage.follows(Marker::ForbidsNext, 0)
                || rest.first().is_some_and(|next| next.is(Marker::ForbidsAfter))
                    && !word.is(Marker::ForbidsAfter)
                || usage.follows(Marker::Ceases, 0)
                    && (word.form == Form::Gerund || word.is_han() && word.is_verb());

            let Some(word) = self.words.get_mut(at) else { break };
            is_excepted &= !word.is_verb() || !word.things.is_empty();
            word.stance = match negation {
                _ if word.is_quoted => Stance::Unmeant,
                Some(stance) => stance,
                None if is_negated => Stance::Forbidden,
                None if is_noun_here => Stance::Mentioned,
                None => Stance::Asked,
            };
            word.is_noun_here = is_noun_here;
            word.is_definite = is_definite;
            word.is_excepted = is_excepted;
            if word.is(Marker::Forbids) && !negation_may_follow {
                negation = Some(Stance::Forbidden);
            } else if word.is(Marker::Reports) && !negation_may_follow {
                negation = Some(Stance::Unmeant);
            }
            is_waived |= word.is(Marker::ForbidsNext);
            is_excepted |= word.is(Marker::Excepts)
                || at <= 1 && is_bare && word.is(Marker::Forbids) && !word.is(Marker::No);
        }
        // "I no longer need to cancel" tells of no need.
        let forbids_an_effect = self
            .words
            .iter()
            .any(|word| word.stance == Stance::Forbidden && word.is_effect() && word.needs.is_empty());
        for word in self.words.iter_mut().filter(|word| forbids_an_effect || word.is_quoted) {
            word.needs.clear();
        }
    }
}
