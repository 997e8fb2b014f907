//! A sum of money changes what a verb asks for: to send $50 is to pay.

use super::{
    clause::{Clause, Word},
    family::Family,
    lexicon::Vocabulary,
    marker::Marker,
};

const SIGNS: [char; 6] = ['$', '€', '£', '¥', '￥', '₹'];
/// How many words may stand between a verb and its sum.
const REACH: usize = 6;

pub(super) fn mark(sentence: &mut [Clause], text: &str) {
    let has_verb = sentence.iter().flat_map(|clause| &clause.words).any(Word::is_verb);
    let is_bare_request = !has_verb && sentence.iter().any(|clause| clause.has(Marker::Requests));
    sentence.iter_mut().for_each(|clause| mark_clause(clause, text, is_bare_request));
}

fn mark_clause(clause: &mut Clause, text: &str, is_bare_request: bool) {
    let has_sign = |word: &Word| {
        let before = text.get(..word.token.range.start).unwrap_or_default();
        let after = text.get(word.token.range.end..).unwrap_or_default();
        word.is_value()
            && (before.trim_end_matches(' ').ends_with(SIGNS)
                || after.trim_start_matches(' ').starts_with(SIGNS))
    };
    let is_sum = |word: &Word| word.is(Marker::Currencies) || !word.is_quoted && has_sign(word);
    let Some(at) = clause.words.iter().position(is_sum) else { return };

    let Some((earlier, [sum, later @ ..])) = clause.words.split_at_mut_checked(at) else { return };
    let money = Vocabulary::get().things("money");
    sum.things.extend(&money);
    // "$50 to Ann, please."
    sum.needs.extend(is_bare_request.then_some(Family::Pay));

    // In "send a mail about the $50", the verb has another object.
    let is_verb_or_object = |word: &&mut Word| {
        word.is_verb() || !word.things.is_empty() || word.is(Marker::Topics) || word.is(Marker::Relatives)
    };
    let before = earlier
        .iter_mut()
        .rev()
        .take(REACH)
        .find(is_verb_or_object)
        .filter(|word| word.things.is_empty() || word.families.contains(&Family::Transfer));
    let verb = before
        .filter(|word| word.is_verb())
        .or_else(|| later.iter_mut().take(REACH).find(|word| word.is_verb() && word.things.is_empty()));
    let Some(verb) = verb else { return };
    let is = |families: &[Family]| verb.families.iter().any(|family| families.contains(family));
    let pays = is(&[Family::Send, Family::Transfer, Family::Move, Family::Assign]) && !is(&[Family::Change]);
    let deposits = is(&[Family::Add]);
    verb.families.extend(pays.then_some(Family::Pay));
    verb.families.extend(deposits.then_some(Family::Deposit));
}
