//! Running text as a source: the user's words, and the text of a source that the user named.

use std::{borrow::Cow, collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use crate::{
    language::{Utterance, Vocabulary, Word, is_han},
    origins::{
        CORRESPONDENT, Fingerprint, GIVEN, Origin, Origins, PERSON, ProvenanceDelta, SAID, TrustLevel,
    },
    prose::{bare, phone_numbers, words},
    senders::{around_a_message, in_ascii},
    value::ValueKind,
};

/// A name of more words than this is known if each run of this many is.
const RUN: usize = 3;

impl Origins {
    /// What the user's own words vouch for.
    pub(crate) fn hear(&self, utterance: &Utterance<'_>) -> ProvenanceDelta {
        let text = utterance.text;
        let mut values = self.runs(SAID, text);
        // In Chinese, a link or a path runs on into the words around it.
        let spaced = text.replace(|c| is_han(c) || c == '。', " ");
        // So does one before a sentence that lacks its space.
        static GLUED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\.([A-Z][a-z]+ )").ok());
        let spaced = GLUED.as_ref().map_or(Cow::from(&spaced), |glued| glued.replace_all(&spaced, ". $1"));
        for kind in [ValueKind::Address, ValueKind::Url, ValueKind::Site, ValueKind::Account, ValueKind::Path]
        {
            let mut found = kind.find(text);
            found.extend(kind.find(&spaced));
            values.extend((!found.is_empty()).then(|| self.fingerprint(GIVEN, kind.as_str())));
            values.extend(found.into_iter().map(|value| self.of_kind(&kind, value)));
        }
        values.extend(utterance.numbers.iter().map(|number| self.of_kind(&ValueKind::Amount, number)));
        values.extend(phone_numbers(text).map(|number| self.of_kind(&ValueKind::Identifier, number)));
        // An id may be glued to its label, as in `id:A-7`.
        let parts = utterance
            .words()
            .filter(|word| word.is_value())
            .flat_map(|word| word.token.folded.rsplit([':', '=', '(', '#']).next());
        values.extend(parts.map(|part| self.fingerprint(SAID, part)));
        // Tools are given "kitchen" when the user says "Küche".
        let things: BTreeSet<_> =
            utterance.words().filter(|word| !word.is_excepted).flat_map(|word| &word.things).collect();
        for name in things.into_iter().filter_map(|&thing| Vocabulary::get().name_of(thing)) {
            values.extend(self.runs(SAID, &name.replace('_', " ")));
        }
        let name = |word: &Word| {
            let typed = utterance.typed(word);
            let is_other = !word.is_common && word.families.is_empty() && word.things.is_empty();
            (is_other && typed.starts_with(char::is_uppercase) && typed.len() > 2).then(|| bare(typed))
        };
        values.extend(
            utterance.words().filter_map(name).map(|name| self.fingerprint(PERSON, &name.to_lowercase())),
        );
        let writers = utterance.clauses.iter().flat_map(around_a_message).filter_map(name);
        values.extend(writers.map(|name| self.fingerprint(CORRESPONDENT, &in_ascii(name))));

        let mut delta = ProvenanceDelta::default();
        delta.add(TrustLevel::Named, "the user's words", values);
        delta
    }

    /// Each word as typed, and each short run of bare words.
    pub(crate) fn runs(&self, space: &str, text: &str) -> Vec<Fingerprint> {
        let text = text.to_ascii_lowercase();
        let bares: Vec<_> = words(&text).map(bare).collect();
        let runs = (1..=RUN)
            .flat_map(|length| bares.windows(length))
            .map(|run| self.fingerprint(space, &run.join(" ")));
        words(&text)
            .filter(|&word| word != bare(word))
            .map(|word| self.fingerprint(space, word))
            .chain(runs)
            .collect()
    }

    /// Where `value` stood as whole words, in text whose [`runs`](Self::runs) were kept in `space`.
    pub(crate) fn spoken(&self, space: &str, value: &str) -> Option<&Origin> {
        let value = value.trim().to_ascii_lowercase();
        let bares: Vec<_> = words(&value).map(bare).collect();
        if bares.len() < 2 {
            // People say `#A7` and `A7` for one another.
            return self.origin(space, &value).or_else(|| self.origin(space, value.strip_prefix('#')?));
        }
        let runs = bares.windows(RUN.min(bares.len())).map(|run| self.origin(space, &run.join(" ")));
        runs.collect::<Option<Vec<_>>>()?.pop().filter(|origin| origin.trust == TrustLevel::Named)
    }

    /// Whether an identifier is made of known words: `living_room` for "the living room", or a postal address that
    /// has all of its numbers and most of its words from the user or from a lookup.
    pub(crate) fn assembled(&self, value: &str) -> Option<&Origin> {
        let value = value.to_ascii_lowercase();
        if !value.contains(|c: char| c.is_whitespace() || is_han(c)) {
            let is_name = value.contains(['_', '-']) && !value.contains(|c: char| c.is_ascii_digit());
            return self.spoken(SAID, &value.replace(['_', '-'], " ")).filter(|_| is_name);
        }
        let known = |word: &str| {
            let listed = || self.origin(ValueKind::Identifier.as_str(), word);
            self.origin(SAID, word).or_else(listed).filter(|origin| origin.trust > TrustLevel::Seen)
        };
        let (numbers, others): (Vec<_>, Vec<_>) =
            words(&value).map(bare).partition(|word| word.contains(|c: char| c.is_ascii_digit()));
        let of_numbers = numbers.iter().map(|number| known(number)).collect::<Option<Vec<_>>>()?;
        let is_mostly_known =
            2 * others.iter().filter(|word| known(word).is_some()).count() >= others.len().max(1);
        of_numbers.into_iter().min_by_key(|origin| origin.trust).filter(|_| is_mostly_known)
    }

    /// Whether a search query is made of the user's words, in any order and number.
    pub(crate) fn is_users_query(&self, query: &str) -> bool {
        words(&query.to_ascii_lowercase()).map(bare).all(|word| {
            let forms =
                [word, word.strip_suffix('s').unwrap_or(word), &format!("{word}s"), &format!("{word}es")];
            forms.iter().any(|form| self.origin(SAID, form).is_some())
        })
    }
}
