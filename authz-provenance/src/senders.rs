//! Whom a reply may go to. Anyone can be a sender, so one is vouched only if the user pointed to their message by
//! their name, and no other sender in the session goes by that name.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    language::{Clause, Family, Stance, Word},
    origins::{ANSWERED, CORRESPONDENT, GIVEN, NAME_TAKEN, TrustLevel},
    reader::Reader,
    value::ValueKind,
};

/// Whether the clause speaks of a message that is there: "reply to Ann", "Ann wrote to me" or "the mail from Ann".
pub(crate) fn points_to_a_message(clause: &Clause) -> bool {
    let replies = |word: &Word| word.stance == Stance::Asked && word.families.contains(&Family::Comment);
    let first = clause.words.iter().find(|word| word.families.contains(&Family::Send));
    first.is_some_and(|word| replies(word) || word.stance == Stance::Mentioned)
}

/// A name as an address spells it.
pub(crate) fn in_ascii(name: &str) -> String {
    let spelt = name.to_lowercase().replace('ä', "ae").replace('ö', "oe").replace('ü', "ue");
    crate::language::without_accents(&spelt)
}

impl Reader<'_> {
    /// Vouches for those of the result's senders that the user can only have meant.
    pub(crate) fn vouch_for_senders(&mut self, result: &str) {
        let origins = self.origins;
        let mut by_name = BTreeMap::<_, BTreeSet<_>>::new();
        for address in &self.senders {
            // A look-alike may have the name anywhere in it, so each part counts.
            let parts = address.split(|c: char| !c.is_alphabetic()).map(in_ascii);
            for name in parts.filter(|part| origins.origin(CORRESPONDENT, part).is_some()) {
                by_name.entry(name).or_default().insert(address);
            }
        }
        let is_gap = origins.origin(GIVEN, ValueKind::Address.as_str()).is_none();
        let mut vouched = Vec::new();
        for (name, addresses) in &by_name {
            let Some(address) = addresses.first().filter(|_| addresses.len() == 1) else { continue };
            let mailbox = address.split('@').next().unwrap_or_default();
            let is_theirs = mailbox.split(|c: char| !c.is_alphabetic()).any(|part| in_ascii(part) == *name);
            let is_first = origins.origin(NAME_TAKEN, name).is_none();
            let is_planted = self.fingerprints(&ValueKind::Address, address).is_empty();
            if is_gap && is_theirs && is_first && !is_planted && self.lookup.is_unsteered {
                vouched.push(origins.of_value(ANSWERED, &ValueKind::Address, address));
            }
        }
        let taken = by_name.keys().map(|name| origins.fingerprint(NAME_TAKEN, name)).collect();
        self.reading.delta.add(TrustLevel::Seen, result, taken);
        self.reading.delta.add(TrustLevel::Listed, format!("the sender of a record of {result}"), vouched);
    }
}
