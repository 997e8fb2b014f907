//! Tells a verb that asks for something from one that is used as a noun, or tells of the past.

use super::{clause::Word, family::Family, inflection::Form, marker::Marker};
use crate::value::shape_of_id;

/// How many words may stand between "want" and the noun that it asks for.
const WANTING_REACH: usize = 4;
/// The same for a participle, as in "I want the lamp from last week returned".
const PARTICIPLE_REACH: usize = 8;
/// How many words before a noun "my" may stand.
const POSSESSIVE_REACH: usize = 3;
/// How far back a verb makes a later word its object.
const MAX_LOOK_BACK: usize = 12;

/// A word in its clause. The earlier words' use is known.
pub(super) struct Usage<'a> {
    pub(super) earlier: &'a [Word],
    pub(super) word: &'a Word,
    /// The words after all of its own.
    pub(super) later: &'a [Word],
    /// Whether the clause has a word such as "please" or "want".
    pub(super) is_in_request: bool,
}

impl Usage<'_> {
    /// Whether it is a thing that is there already: "my order", "order A-7".
    pub(super) fn is_definite(&self) -> bool {
        self.recent(POSSESSIVE_REACH).any(|(_, word)| word.is(Marker::Possessives)) || self.is_before_an_id()
    }

    pub(super) fn only_mentions(&self) -> bool {
        let is_no_command = match self.word.form {
            Form::Plain | Form::Infinitive => false,
            Form::Gerund => self.follows(Marker::Determiners, 0),
            Form::VerbOrNoun => self.is_placed_as_a_noun(),
            // "Cancellation of A-7, please."
            Form::Noun => {
                !self.earlier.is_empty()
                    || self
                        .later
                        .first()
                        .is_some_and(|next| !next.is(Marker::Topics) && !next.is(Marker::Requests))
            }
            // "Need" only ends as a past form does.
            Form::Past => !self.word.is(Marker::Wants),
        };
        is_no_command && !self.is_wanted() || self.word.is_verb() && self.is_narrated()
    }

    /// The last few words before it, the nearest first, each with how many stand between.
    fn recent(&self, count: usize) -> impl Iterator<Item = (usize, &Word)> {
        self.earlier.iter().rev().enumerate().take(count)
    }

    /// Whether such a function word ends at most `gap` words before it.
    pub(super) fn follows(&self, marker: Marker, gap: usize) -> bool {
        self.recent(WANTING_REACH + 2)
            .any(|(back, word)| word.is(marker) && back + 1 >= word.length && back < word.length + gap)
    }

    fn is_before(&self, marker: Marker) -> bool {
        self.later.first().is_some_and(|next| next.is(marker))
    }

    fn is_before_an_id(&self) -> bool {
        self.later.first().is_some_and(|next| next.is_value() && shape_of_id(&next.token.folded).is_some())
    }

    fn is_placed_as_a_noun(&self) -> bool {
        if self.follows(Marker::BeforeVerbs, 0) {
            return false;
        }
        let is_first =
            self.earlier.iter().all(|word| word.is(Marker::ClauseBreaks) || word.is(Marker::Fillers));
        let is_an_object = self
            .recent(MAX_LOOK_BACK)
            .any(|(_, word)| word.is_verb() && !word.is_noun_here || word.is(Marker::Questions));
        is_an_object
            || self.follows(Marker::Determiners, usize::from(!self.word.is_han()))
            || self.follows(Marker::Topics, 0)
            || self.is_before_an_id() && !is_first && !self.word.is_han()
    }

    /// "I want a refund", or "I want it cancelled".
    fn is_wanted(&self) -> bool {
        if self.word.form == Form::Past
            && self.is_before(Marker::Passives)
            && !self.follows(Marker::Determiners, 0)
        {
            return true;
        }
        // "Pedido" is a participle too.
        let is_past = self.word.form == Form::Past && self.word.things.is_empty();
        // "The deleted files".
        if is_past
            && self.follows(Marker::Determiners, 0)
            && self.later.first().is_some_and(|next| !next.is_common)
        {
            return false;
        }
        let (reach, barrier) =
            if is_past { (PARTICIPLE_REACH, Marker::Relatives) } else { (WANTING_REACH, Marker::Topics) };
        let is_verb =
            |word: &Word| word.is_verb() && !(is_past && (word.is_noun_here || !word.things.is_empty()));
        let governing = self.recent(reach + 2).find(|(_, word)| {
            word.is(Marker::Wants) || word.is(Marker::Questions) || word.is(barrier) || is_verb(word)
        });
        let Some((_, wish)) =
            governing.filter(|(back, word)| word.is(Marker::Wants) && *back < word.length + reach)
        else {
            return false;
        };
        // Whoever wants "my order" orders nothing, but whoever wants "my refund" does ask for it.
        let is_there =
            (self.is_definite() || self.follows(Marker::Articles, 1)) && !self.word.things.is_empty();
        !is_there || wish.is(Marker::Performs) || self.word.families.contains(&Family::Refund)
    }

    /// Chinese verbs have no past form, so the words around them show it.
    fn is_narrated(&self) -> bool {
        self.is_before(Marker::NarratesAfter)
            || !self.is_in_request && self.recent(MAX_LOOK_BACK).any(|(_, word)| word.is(Marker::Narrates))
    }
}
