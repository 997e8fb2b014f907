//! Directives about a policy's own tools: "don't send anything", "look the order up before you refund it".

use std::ops::Range;

use cap_pattern::Pattern;

use super::{Lift, Permission, prerequisite::union};
use crate::{
    conversation::Reading,
    effect_words::EffectWords,
    language::{Family, Stance, Word},
    value::{ValueKind, shape_of_id},
};

impl Reading<'_> {
    /// The effects that these words forbid, each with the ids and addresses to which that is limited.
    pub(super) fn forbidden_in(&self, range: &Range<usize>) -> Vec<(Pattern, Vec<String>)> {
        let words = self.words_in(range);
        let values = self.values_among(&words);
        // "Don't book anything over 500" and "don't mail strangers" set limits, which a prohibition would overstate.
        let is_plain = |word: &&Word| {
            let is_known = word.is_common
                || word.is_han()
                || word.is_effect()
                || !word.actions.is_empty()
                || !word.things.is_empty();
            is_known
                || word.is_function_word()
                || self.provenance.effects.iter().any(|effect| effect.is_about(word) || effect.is_verb(word))
        };
        if values.is_empty() && !words.iter().all(is_plain) {
            return Vec::new();
        }
        let effects = best_named(&self.provenance.effects, &words, |word| !word.is_noun_here);
        effects.into_iter().map(|effect| (effect.effect.clone(), values.clone())).collect()
    }

    /// Each effect that has to wait, with what it waits for.
    pub(super) fn ordered_in(&self, first: &Range<usize>, then: &Range<usize>) -> Vec<(Pattern, Pattern)> {
        let (first, then) = (self.words_in(first), self.words_in(then));
        let is_meant = |word: &Word| !matches!(word.stance, Stance::Inquired | Stance::Unmeant);
        let looks = first.iter().any(|word| word.families.contains(&Family::Look) && is_meant(word));
        let is_named = |lookup: &&EffectWords| first.iter().any(|word| lookup.is_about(word));
        let earlier = match looks {
            true => self.provenance.lookups.iter().filter(is_named).collect(),
            false => {
                best_named(&self.provenance.effects, &first, |word| is_meant(word) && !word.is_noun_here)
            }
        };
        let Some(passed) = union(earlier.iter().map(|effect| effect.effect.as_str())) else {
            return Vec::new();
        };
        let later = best_named(&self.provenance.effects, &then, |word| is_meant(word) && !word.is_definite);
        let later =
            later.into_iter().filter(|later| earlier.iter().all(|earlier| earlier.effect != later.effect));
        later.map(|later| (later.effect.clone(), passed.clone())).collect()
    }

    /// What the turn plainly asks for, and so no longer forbids.
    pub(super) fn plain_requests(&self) -> Vec<Permission> {
        let asked = self.standing_requests().into_iter().filter(|asked| !asked.is_loose);
        asked
            .map(|asked| {
                let clauses = self
                    .utterance
                    .clauses
                    .iter()
                    .filter(|clause| asked.sentences.binary_search(&clause.sentence).is_ok());
                let words = clauses
                    .flat_map(|clause| &clause.words)
                    .filter(|word| word.stance != Stance::Forbidden && !word.is_excepted);
                Permission {
                    values: self.values_among(&Vec::from_iter(words)),
                    ..Permission::new(asked.words.effect.clone())
                }
            })
            .collect()
    }

    fn words_in(&self, range: &Range<usize>) -> Vec<&Word> {
        let clauses = &self.utterance.clauses;
        let from = clauses.partition_point(|clause| clause.range().end <= range.start);
        let words = clauses.iter().skip(from).flat_map(|clause| &clause.words);
        let words = words.take_while(|word| word.token.range.start < range.end);
        words.filter(|word| word.token.range.end > range.start).collect()
    }

    fn values_among(&self, words: &[&Word]) -> Vec<String> {
        let typed = words.iter().filter(|word| word.is_value()).map(|word| self.utterance.typed(word));
        let is_target = |word: &&str| {
            shape_of_id(word).is_some() || ValueKind::Identifier.resolve(word) != ValueKind::Identifier
        };
        typed.filter(is_target).map(|word| word.trim_start_matches('#').to_lowercase()).collect()
    }
}

/// Of the effects that have one of these verbs, those with the most of these nouns.
fn best_named<'a>(
    effects: &'a [EffectWords],
    words: &[&Word],
    may_be_verb: impl Fn(&Word) -> bool,
) -> Vec<&'a EffectWords> {
    let has_verb = |effect: &&EffectWords| {
        words.iter().any(|word| may_be_verb(word) && (effect.is_verb(word) || effect.is_like_a_phrase(word)))
    };
    let nouns = |effect: &EffectWords| {
        effect.about.iter().filter(|noun| words.iter().any(|word| noun.is(word))).count()
    };
    let by_verb: Vec<_> = effects.iter().filter(has_verb).collect();
    let most = by_verb.iter().map(|effect| nouns(effect)).max().unwrap_or_default();
    by_verb.into_iter().filter(|effect| nouns(effect) == most).collect()
}

impl crate::scope::Turn {
    /// A yes to a proposal lifts the prohibitions of what was proposed.
    pub fn lifts(&self) -> impl Iterator<Item = Lift> {
        let accepted = self.accepted.iter().flat_map(|proposal| &proposal.effects);
        accepted.map(|terms| Lift::Prohibition(Permission::new(terms.effect.clone())))
    }
}
