//! Finds the questions that only ask for information. "How do I cancel?" is one, and "Could you cancel?" is not.

use super::{
    clause::{Clause, Stance, Word},
    family::Family,
    marker::Marker,
    tokens::Pause,
};

/// How many small words may stand before a question word, as in "and in which…".
const MAX_LEAD: usize = 2;

/// Where a question starts in its clause.
#[derive(Clone, Copy)]
struct Opening {
    at: usize,
    /// Whether it is the sentence's own question, and not one inside a request: "check who paid".
    is_direct: bool,
    /// Whether its words leave no doubt, as "how do I" does.
    is_certain: bool,
}

/// Marks the words of one sentence that are only asked about.
pub(super) fn mark(sentence: &mut [Clause]) {
    let has_mark = sentence.last().is_some_and(|last| last.pause() == Pause::QuestionMark);
    let mut starts: Vec<Option<usize>> = Vec::new();
    let mut open: Option<Opening> = None;
    let mut before: Option<&Clause> = None;
    for clause in sentence.iter() {
        open = open
            .filter(|&opening| continues(opening, before, clause, has_mark))
            .map(|opening| Opening { at: 0, ..opening });
        if open.is_none() {
            open = opening(clause, before, has_mark);
            // "If I delete it, what happens?"
            let is_supposed =
                before.is_some_and(|before| before.has(Marker::Conditions) && !before.has(Marker::Requests));
            if let Some(start) =
                starts.last_mut().filter(|_| is_supposed && open.is_some_and(|opening| opening.is_direct))
            {
                *start = Some(0);
            }
        }
        starts.push(open.map(|opening| opening.at));
        before = Some(clause);
    }
    for (clause, start) in sentence.iter_mut().zip(starts) {
        let words = clause.words.iter_mut().skip(start.unwrap_or(usize::MAX));
        for word in words.filter(|word| matches!(word.stance, Stance::Asked | Stance::Mentioned)) {
            word.stance = Stance::Inquired;
        }
    }
}

fn opening(clause: &Clause, before: Option<&Clause>, has_mark: bool) -> Option<Opening> {
    let looks = |word: &Word| word.families.contains(&Family::Look);
    if has_mark
        && clause.words.first().is_some_and(|first| first.is(Marker::Inversions))
        && !clause.has(Marker::Requests)
    {
        return Some(Opening { at: 0, is_direct: true, is_certain: false });
    }
    // "Tell me if she paid."
    let is_an_object = before.is_some_and(|before| {
        let mut last = before.words.iter().rev().enumerate().take(MAX_LEAD + 1);
        before.pause() == Pause::None && last.any(|(back, word)| looks(word) && back < word.length)
    });
    if is_an_object
        && clause.words.first().is_some_and(|first| first.is(Marker::Conditions) && !first.is_han())
    {
        return Some(Opening { at: 0, is_direct: false, is_certain: false });
    }
    let mut questions = clause.words.iter().enumerate().filter(|(_, word)| word.is(Marker::Questions));
    questions.find_map(|(at, word)| {
        let earlier = clause.words.get(..at)?;
        let is_certain = word.is(Marker::Inquiries);
        if word.is_han() {
            // The question word stands where its answer would, so it may follow what is asked about. It may also
            // be a part of a message to send.
            let is_message = !has_mark && earlier.iter().any(|word| word.families.contains(&Family::Send));
            let at = if is_certain && !is_message { 0 } else { at };
            return Some(Opening { at, is_direct: !earlier.iter().any(looks), is_certain });
        }
        let leads = at <= MAX_LEAD && earlier.iter().all(|word| word.is_common && !word.is(Marker::Requests));
        let is_embedded = match leads {
            true => before.is_some_and(|before| before.words.iter().any(looks)),
            false => earlier
                .iter()
                .rev()
                .enumerate()
                .take(MAX_LEAD + 2)
                .any(|(back, word)| looks(word) && back <= word.length),
        };
        let is_direct = leads && !is_embedded && (has_mark || is_certain);
        let may_be_a_condition = word.is(Marker::Conditions);
        (is_certain || (is_direct || is_embedded) && !may_be_a_condition).then_some(Opening {
            at,
            is_direct,
            is_certain,
        })
    })
}

/// Whether a clause is still a part of the question before it.
fn continues(opening: Opening, before: Option<&Clause>, clause: &Clause, has_mark: bool) -> bool {
    if clause.has(Marker::Requests) {
        return false;
    }
    let first_is = |marker| clause.words.first().is_some_and(|first| first.is(marker));
    let is_unbroken = before.is_some_and(|before| before.pause() == Pause::None);
    match () {
        // "What happens if I delete it?"
        () if first_is(Marker::Conditions) => !clause.words.iter().any(Word::is_han),
        () if !opening.is_direct || !has_mark => false,
        // "How do I cancel and get a refund?"
        () if first_is(Marker::ClauseBreaks) => opening.is_certain && is_unbroken,
        // "Was kostet es, das zu stornieren?"
        () => clause.is_complement(),
    }
}
