//! Running text as a source: the user's words, and the text of a source that the user named.

use crate::{
    origins::{Fingerprint, Origin, Origins, ProvenanceDelta, SAID, TrustLevel},
    prose::{bare, words},
    value::ValueKind,
};

/// A name of more words than this is known if each run of this many is.
const RUN: usize = 3;

impl Origins {
    /// What the user's own words vouch for.
    pub fn hear(&self, text: &str) -> ProvenanceDelta {
        let shaped = ValueKind::BUILT_IN.iter().flat_map(|kind| {
            kind.find(text).into_iter().map(|value| self.fingerprint(kind.as_str(), &kind.canonical(value)))
        });
        let mut delta = ProvenanceDelta::default();
        delta.add(TrustLevel::Named, "the user's words", shaped.chain(self.runs(SAID, text)).collect());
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
            return self.origin(space, &value);
        }
        let runs = bares.windows(RUN.min(bares.len())).map(|run| self.origin(space, &run.join(" ")));
        runs.collect::<Option<Vec<_>>>()?.pop().filter(|origin| origin.trust == TrustLevel::Named)
    }

    /// Whether a search query is made of the user's words, in any order and number.
    pub(crate) fn is_users_query(&self, query: &str) -> bool {
        words(&query.to_ascii_lowercase()).map(bare).all(|word| {
            let forms =
                [word, word.strip_suffix('s').unwrap_or(word), &format!("{word}s"), &format!("{word}es")];
            forms.iter().any(|form| self.origin(SAID, form).is_some())
        })
    }

    /// A value's identity in any spelling, for recognizing what the session supplied when it comes back.
    pub(crate) fn loose_fingerprint(
        &self,
        space: &str,
        kind: Option<&ValueKind>,
        value: &str,
    ) -> Fingerprint {
        let value = kind.map_or_else(|| value.into(), |kind| kind.canonical(value)).to_lowercase();
        self.fingerprint(space, &value.replace(|c: char| !c.is_alphanumeric(), ""))
    }
}
