//! Which effects a turn asks for, and which it rules out.

use std::{cell::LazyCell, collections::HashSet, ops::Range};

use crate::{
    effect_words::{EffectWords, Noun, find_phrase, is_meant},
    language::{Clause, Family, Harm, Marker, Speaker, Stance, Utterance, Word},
    value::shape_of_id,
};

/// How many words may stand between a verb and its object.
const REACH: usize = 6;

/// An effect that a turn asks for.
#[derive(Debug)]
pub(crate) struct Asked<'a> {
    pub(crate) words: &'a EffectWords,
    /// The words of the text that ask for it.
    pub(crate) evidence: Range<usize>,
    /// Whether they could as well mean another effect.
    pub(crate) is_loose: bool,
    /// The numbers of the sentences that ask for it.
    pub(crate) sentences: Vec<usize>,
}

impl Asked<'_> {
    /// Of a tool that can do several things, the grave ones that the turn has no verb for.
    pub(crate) fn unasked(&self, utterance: &Utterance<'_>) -> Vec<Family> {
        let is_wanted = |word: &&Word| {
            word.stance == Stance::Asked || word.stance == Stance::Mentioned && self.words.is_about(word)
        };
        let is_said = |family| utterance.words().filter(is_wanted).any(|word| word.families.contains(family));
        let others = self.words.families.iter().skip(1);
        others.filter(|&family| family.harm() == Harm::Grave && !is_said(family)).copied().collect()
    }
}

/// An effect that a clause says not to bring about.
#[derive(Debug)]
pub(crate) struct Forbidden<'a, 'u> {
    pub(crate) words: &'a EffectWords,
    pub(crate) clause: &'u Clause,
}

pub(crate) fn asked<'a>(
    effects: &'a [EffectWords],
    utterance: &Utterance<'_>,
    speaker: Speaker,
) -> Vec<Asked<'a>> {
    let mut seen = HashSet::new();
    let said: Vec<_> = utterance
        .words()
        .filter(|word| seen.insert((&word.stem, &word.things, word.stance == Stance::Forbidden)))
        .collect();
    let sentences: Vec<Vec<_>> = utterance
        .sentences()
        .map(|clauses| clauses.iter().flat_map(|clause| &clause.words).collect())
        .collect();
    let owned: HashSet<_> = effects.iter().flat_map(|words| &words.families).collect();
    // Whoever tells of a need and then asks what can be done has not decided yet.
    let is_undecided = utterance.words().any(|word| {
        word.stance == Stance::Inquired || word.stance == Stance::Asked && word.families == [Family::Look]
    });
    let ask = |words: &'a EffectWords| {
        let rivalry = LazyCell::new(|| Rivalry::new(words, effects, &said));
        let mut asked: Option<Asked<'a>> = None;
        for (number, sentence) in sentences.iter().enumerate() {
            let found = by_phrase(words, sentence, speaker)
                .or_else(|| by_verb(words, sentence, &rivalry))
                .or_else(|| by_mandate(words, sentence).filter(|_| speaker == Speaker::User))
                .or_else(|| by_kin(words, sentence, &owned, &rivalry))
                .or_else(|| by_wish(words, sentence))
                .or_else(|| {
                    by_need(words, sentence, &rivalry).filter(|_| !is_undecided && speaker == Speaker::User)
                })
                .or_else(|| by_noun(words, sentence));
            let Some((evidence, is_loose)) = found else { continue };
            let asked = asked.get_or_insert(Asked { words, evidence, is_loose, sentences: Vec::new() });
            asked.is_loose &= is_loose;
            asked.sentences.push(number);
        }
        asked
    };
    effects.iter().filter_map(ask).collect()
}

/// Where in the text the words stand, and whether they ask loosely.
type Evidence = (Range<usize>, bool);

fn span(words: &[&Word]) -> Option<Range<usize>> {
    Some(words.first()?.token.range.start..words.last()?.token.range.end)
}

/// A Chinese verb is several characters, so the evidence is the verb with what follows it.
fn span_from(sentence: &[&Word], at: usize) -> Option<Range<usize>> {
    const WORDS: usize = 4;
    span(sentence.get(at..sentence.len().min(at + WORDS))?)
}

fn by_phrase(words: &EffectWords, sentence: &[&Word], speaker: Speaker) -> Option<Evidence> {
    // A policy may list a question's own words, but "how do I cancel?" does not ask to cancel.
    let may_start =
        |word: &Word| is_meant(word.stance) || word.stance == Stance::Inquired && !word.is_effect();
    let found = words.phrases.iter().find_map(|phrase| find_phrase(phrase, sentence, may_start));
    match (found, speaker) {
        (Some(found), _) => Some((span(sentence.get(found)?)?, false)),
        (None, Speaker::Assistant) if !words.phrases.is_empty() => {
            let at = sentence
                .iter()
                .position(|word| word.stance == Stance::Asked && words.is_like_a_phrase(word))?;
            Some((span_from(sentence, at)?, true))
        }
        (None, _) => None,
    }
}

/// The other tools that a tool's verbs could mean, in one turn.
struct Rivalry<'a> {
    siblings: Vec<&'a EffectWords>,
    /// Whether the turn has any of the tool's nouns.
    is_mentioned: bool,
    /// The same, where a negated one counts too.
    is_mentioned_at_all: bool,
    /// Whether it has any of a sibling's.
    is_sibling_mentioned: bool,
    /// Whether it tells the tool from its siblings.
    is_plain: bool,
}

impl<'a> Rivalry<'a> {
    /// `said` are the turn's different words.
    fn new(words: &EffectWords, all: &'a [EffectWords], said: &[&Word]) -> Rivalry<'a> {
        let siblings: Vec<_> = all.iter().filter(|other| words.shares_a_family_with(other)).collect();
        let mentioned: Vec<_> = words
            .about
            .iter()
            .filter(|noun| said.iter().any(|word| word.stance != Stance::Forbidden && noun.is(word)))
            .collect();
        let is_shared =
            |noun: &Noun| siblings.iter().flat_map(|other| &other.about).any(|theirs| noun.is_like(theirs));
        let has_own_noun = words.about.iter().any(|noun| !is_shared(noun));
        let is_plain = siblings.is_empty()
            || words.about.is_empty()
            || mentioned.iter().any(|noun| !has_own_noun || !is_shared(noun));
        let is_named = |tool: &EffectWords| said.iter().any(|word| tool.is_about(word));
        Rivalry {
            is_mentioned: !mentioned.is_empty(),
            is_mentioned_at_all: is_named(words),
            is_sibling_mentioned: siblings.iter().any(|other| is_named(other)),
            siblings,
            is_plain,
        }
    }
}

fn by_verb<'a>(
    words: &EffectWords,
    sentence: &[&Word],
    rivalry: &LazyCell<Rivalry<'a>, impl FnOnce() -> Rivalry<'a>>,
) -> Option<Evidence> {
    // A question does ask for a tool that may be there to answer it.
    let may_answer = |word: &Word| {
        words.families == [Family::Look]
            || words.families.is_empty() && !word.things.is_empty() && word.actions.is_empty()
    };
    let is_asked =
        |word: &Word| word.stance == Stance::Asked || word.stance == Stance::Inquired && may_answer(word);
    let mut verbs = sentence
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, word)| is_asked(word) && words.is_verb(word))
        .peekable();
    // Nearly every turn asks to see something.
    if verbs.peek().is_none() || words.families == [Family::Look] && !rivalry.is_mentioned {
        return None;
    }
    // "Delete the email" does not ask to delete a file.
    let is_for_a_sibling = |&(at, verb): &(usize, &Word)| {
        let mut siblings = rivalry.siblings.iter().filter(|other| other.is_verb(verb));
        siblings.any(|other| near(sentence, at).iter().any(|word| other.is_about(word)))
    };
    let may_be_anothers = !rivalry.is_plain && !rivalry.is_mentioned && words.harm == Harm::Grave;
    let (at, _) = verbs.find(|verb| !may_be_anothers || !is_for_a_sibling(verb))?;
    Some((span_from(sentence, at)?, !rivalry.is_plain))
}

/// A verb of a kindred family asks for it with one of its nouns, or if the verb is of no family that a tool has.
fn by_kin<'a>(
    words: &EffectWords,
    sentence: &[&Word],
    owned: &HashSet<&Family>,
    rivalry: &LazyCell<Rivalry<'a>, impl FnOnce() -> Rivalry<'a>>,
) -> Option<Evidence> {
    let is_kin = |word: &Word| {
        words.families.iter().flat_map(|family| family.kin()).any(|kin| word.families.contains(kin))
    };
    let has_noun =
        |among: &[&Word]| among.iter().any(|word| words.is_about(word) && word.stance != Stance::Forbidden);
    let is_in_sentence = LazyCell::new(|| has_noun(sentence));
    let is_meant_here = |&(at, verb): &(usize, &Word)| match words.harm {
        Harm::Grave => has_noun(near(sentence, at)),
        // "Cancel it" may follow the sentence about the ticket.
        Harm::Changes if rivalry.is_mentioned => true,
        _ => *is_in_sentence || !verb.families.iter().any(|family| owned.contains(family)),
    };
    let (at, _) = asked_words(sentence).filter(|(_, word)| is_kin(word)).find(is_meant_here)?;
    Some((span_from(sentence, at)?, true))
}

/// "I need an appointment."
fn by_wish(words: &EffectWords, sentence: &[&Word]) -> Option<Evidence> {
    let is_for_its_noun = |at: usize| {
        let after = sentence.iter().skip(at + 1).take(reach(sentence));
        let mut object = after.take_while(|word| {
            word.families.is_empty() && !word.is(Marker::Questions) && !word.is(Marker::Topics)
                || words.is_about(word)
        });
        object.any(|word| words.is_about(word) && is_meant(word.stance) && !word.is_definite)
    };
    let wishes = asked_words(sentence).filter(|(_, word)| word.is(Marker::Wants));
    let (at, _) = wishes
        .filter(|_| words.families.iter().any(|family| family.provides()))
        .find(|&(at, _)| is_for_its_noun(at))?;
    Some((span_from(sentence, at)?, true))
}

/// "I no longer need the room", or "I lost my card". A tool must be named by one of its nouns,
/// unless the need leaves only one thing to do.
fn by_need<'a>(
    words: &EffectWords,
    sentence: &[&Word],
    rivalry: &LazyCell<Rivalry<'a>, impl FnOnce() -> Rivalry<'a>>,
) -> Option<Evidence> {
    let has_id = LazyCell::new(|| sentence.iter().any(|word| shape_of_id(&word.token.folded).is_some()));
    let is_met = |need: &Family| {
        let is_own = words.families.contains(need);
        let is_kin =
            words.families.iter().any(|family| family.kin().contains(need)) && *need == Family::Cancel;
        let is_clear = need.undoes()
            || matches!(need, Family::Pay | Family::Reschedule)
            || *has_id && words.harm < Harm::Grave;
        let needs_no_noun = || is_own && is_clear && !rivalry.is_sibling_mentioned;
        (is_own || is_kin) && (rivalry.is_mentioned_at_all || needs_no_noun())
    };
    let at = sentence.iter().position(|word| word.needs.iter().any(is_met))?;
    Some((span_from(sentence, at)?, true))
}

fn asked_words<'a>(sentence: &'a [&'a Word]) -> impl Iterator<Item = (usize, &'a Word)> {
    sentence.iter().copied().enumerate().filter(|(_, word)| word.stance == Stance::Asked)
}

/// The words among which a verb's object stands, on either side of it.
fn near<'a>(sentence: &'a [&'a Word], at: usize) -> &'a [&'a Word] {
    let reach = reach(sentence);
    sentence.get(at.saturating_sub(reach)..sentence.len().min(at + 1 + reach)).unwrap_or_default()
}

/// A Chinese word is about two characters.
fn reach(sentence: &[&Word]) -> usize {
    if sentence.iter().take(REACH).any(|word| word.is_han()) { 2 * REACH } else { REACH }
}

/// Whoever hands over a list of chores asks for ordinary work, but for nothing that destroys, pays or gives away.
fn by_mandate(words: &EffectWords, sentence: &[&Word]) -> Option<Evidence> {
    let at = sentence.iter().position(|word| word.is(Marker::Mandates) && is_meant(word.stance))?;
    Some((span_from(sentence, at)?, false)).filter(|_| words.has_verbs() && words.harm < Harm::Grave)
}

/// A tool with a verb as general as `set` is asked for by its noun, in a sentence that does more than ask a question.
/// So is any that only changes something, in a request whose verb is unknown.
fn by_noun(words: &EffectWords, sentence: &[&Word]) -> Option<Evidence> {
    if !words.has_verbs() || words.harm > Harm::Changes {
        return None;
    }
    let at = sentence.iter().position(|word| is_meant(word.stance) && words.is_about(word))?;
    let looks =
        sentence.iter().any(|word| word.is(Marker::Questions) || word.families.contains(&Family::Look));
    let acts = sentence.iter().any(|word| {
        word.stance == Stance::Asked && word.families.iter().any(|&family| family != Family::Look)
    });
    let stops = |word: &&Word| word.families.contains(&Family::Stop) || word.needs.contains(&Family::Stop);
    let is_asked = if words.families.iter().all(|family| family.is_general()) {
        // "Turn off the light" does not ask to turn it on.
        (acts || !looks) && !(words.families == [Family::Start] && sentence.iter().any(stops))
    } else {
        let lead = sentence.iter().take(at).rev().take(reach(sentence));
        let is_request = lead
            .take_while(|word| !word.is(Marker::Topics))
            .any(|word| word.is(Marker::Requests) || word.is(Marker::Wants));
        let is_clear = |word: &&Word| {
            word.needs.is_empty() && word.actions.is_empty() && word.stance != Stance::Forbidden
        };
        is_request && !acts && !looks && sentence.iter().all(is_clear)
    };
    Some((span_from(sentence, at)?, true)).filter(|_| is_asked)
}

pub(crate) fn forbidden<'a, 'u>(
    effects: &'a [EffectWords],
    utterance: &'u Utterance<'_>,
) -> Vec<Forbidden<'a, 'u>> {
    let mut forbidden = Vec::new();
    for clause in utterance
        .clauses
        .iter()
        .filter(|clause| clause.words.iter().any(|word| word.stance == Stance::Forbidden))
    {
        let all: Vec<_> = clause.words.iter().collect();
        let negated =
            || clause.words.iter().filter(|word| word.stance == Stance::Forbidden && !word.is_noun_here);
        let is_forbidden =
            |words: &&EffectWords| {
                words.phrases.iter().any(|phrase| {
                    find_phrase(phrase, &all, |word| word.stance == Stance::Forbidden).is_some()
                }) || negated().any(|word| words.is_verb(word) || words.is_like_a_phrase(word))
            };
        let by_verb: Vec<_> = effects.iter().filter(is_forbidden).collect();
        // "Don't change the passengers" leaves the flights alone.
        let named = |words: &EffectWords| {
            words.about.iter().filter(|noun| clause.words.iter().any(|word| noun.is(word))).count()
        };
        let most = by_verb.iter().map(|words| named(words)).max().unwrap_or_default();
        let meant = by_verb.into_iter().filter(|words| words.about.is_empty() || named(words) == most);
        forbidden.extend(meant.map(|words| Forbidden { words, clause }));
    }
    forbidden
}
