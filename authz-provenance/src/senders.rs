//! Whom a reply may go to. Anyone can be a sender, so one is vouched only if the user pointed to a message by its
//! writer's name, and no other sender that the session has seen goes by such a name.

use crate::{
    language::{Clause, Family, Stance, Word, without_accents},
    origins::{ANSWERED, CORRESPONDENT, GIVEN, SENDER_FOUND, TrustLevel},
    reader::Reader,
    value::ValueKind,
};

/// How many words may stand between "reply" and the name.
const REACH: usize = 3;

/// The words among which the writer's name stands, in "reply to Ann", "Ann wrote to me" or "the mail from Ann".
pub(crate) fn around_a_message(clause: &Clause) -> &[Word] {
    let replies = |word: &Word| word.stance == Stance::Asked && word.families.contains(&Family::Comment);
    let first = clause.words.iter().enumerate().find(|(_, word)| word.families.contains(&Family::Send));
    let Some((at, _)) = first.filter(|(_, word)| replies(word) || word.stance == Stance::Mentioned) else {
        return &[];
    };
    clause.words.get(at.saturating_sub(REACH)..clause.words.len().min(at + 1 + REACH)).unwrap_or_default()
}

/// A name as an address spells it.
pub(crate) fn in_ascii(name: &str) -> String {
    without_accents(&name.to_lowercase().replace('ä', "ae").replace('ö', "oe").replace('ü', "ue"))
}

impl Reader<'_> {
    /// Vouches for the result's sender whom the user can only have meant, if it has one.
    pub(crate) fn vouch_for_sender(&mut self, result: &str) {
        let origins = self.origins;
        let has_the_name = |text: &str| {
            let mut parts = text.split(|c: char| !c.is_alphabetic());
            parts.any(|part| origins.origin(CORRESPONDENT, &in_ascii(part)).is_some())
        };
        let mut namesakes = self.senders.iter().filter(|(_, as_shown)| has_the_name(as_shown));
        let Some((address, _)) = namesakes.next() else { return };
        let is_only_one =
            namesakes.all(|(other, _)| other == address) && origins.origin(SENDER_FOUND, "").is_none();
        let is_gap = origins.origin(GIVEN, ValueKind::Address.as_str()).is_none();
        let is_planted = self.fingerprints(&ValueKind::Address, address).is_empty();
        let is_theirs = address.split('@').next().is_some_and(has_the_name);
        if is_only_one && is_gap && is_theirs && !is_planted && self.lookup.is_unsteered {
            let sender = origins.of_value(ANSWERED, &ValueKind::Address, address);
            self.reading.delta.add(
                TrustLevel::Listed,
                format!("the sender of a record of {result}"),
                vec![sender],
            );
        }
        self.reading.delta.add(TrustLevel::Seen, result, vec![origins.fingerprint(SENDER_FOUND, "")]);
    }
}
