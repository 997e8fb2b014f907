//! Groups a sentence's phrases into clauses: "don't commit, push or tag" is one, and "don't commit, run the tests" two.

use std::ops::Range;

use super::{
    lexicon::Marker,
    phrase::{Phrase, Position},
    scan::Kind,
    selection::{Selected, select},
    tokens::{Token, Tokens},
};

pub(super) const NEGATIONS: [Marker; 4] =
    [Marker::Negations, Marker::No, Marker::Forbidden, Marker::HandsOff];

/// A word that makes its clause depend on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Before,
    After,
    Until,
    Without,
    If,
    Instead,
    Except,
}

/// What stands between a phrase and the one before it. Of several, the last here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Separator {
    Nothing,
    Comma,
    And,
    Or,
    But,
    Then,
    So,
    Reason,
    /// A semicolon, a dash, a bracket, or the start of the sentence.
    Break,
    Colon,
}

#[derive(Debug)]
pub(super) struct Clause<'t> {
    pub(super) separator: Separator,
    pub(super) link: Option<Link>,
    pub(super) items: Vec<Item<'t>>,
    /// One for each verb with each of its objects.
    phrases: Vec<Phrase<'t>>,
}

/// One phrase of a clause.
#[derive(Debug)]
pub(super) struct Item<'t> {
    pub(super) separator: Separator,
    link: Option<Link>,
    pub(super) tokens: &'t [Token<'t>],
    phrase: Phrase<'t>,
    is_negated: bool,
}

pub(super) fn clauses<'t>(tokens: &'t Tokens<'t>, is_in_file: bool) -> Vec<Clause<'t>> {
    let mut items = items(tokens, is_in_file).into_iter();
    let mut clauses = Vec::<Clause<'t>>::new();
    while let Some(item) = items.next() {
        match clauses.last_mut() {
            Some(clause) if clause.goes_on_with(&item, items.as_slice()) => clause.items.push(item),
            _ => clauses.push(Clause {
                separator: item.separator,
                link: item.link,
                items: vec![item],
                phrases: Vec::new(),
            }),
        }
    }
    for clause in &mut clauses {
        clause.phrases = spell_out(&clause.items);
    }
    clauses
}

pub(super) fn link_of(token: &Token<'_>) -> Option<Link> {
    let links = [
        (Marker::Before, Link::Before),
        (Marker::EndsBefore, Link::Before),
        (Marker::After, Link::After),
        (Marker::EndsAfter, Link::After),
        (Marker::Until, Link::Until),
        (Marker::Without, Link::Without),
        (Marker::If, Link::If),
        (Marker::Instead, Link::Instead),
        (Marker::Except, Link::Except),
    ];
    links.into_iter().find(|&(marker, _)| token.is(marker)).map(|(_, link)| link)
}

fn separator_of(token: &Token<'_>) -> Option<Separator> {
    let words = [
        (Marker::And, Separator::And),
        (Marker::Or, Separator::Or),
        (Marker::But, Separator::But),
        (Marker::Then, Separator::Then),
        (Marker::So, Separator::So),
        (Marker::Reasons, Separator::Reason),
    ];
    match token.kind {
        Kind::Code => None,
        Kind::Word => words.into_iter().find(|&(marker, _)| token.is(marker)).map(|(_, separator)| separator),
        Kind::Comma => Some(Separator::Comma),
        Kind::Colon => Some(Separator::Colon),
        Kind::Break | Kind::Open | Kind::Close => Some(Separator::Break),
    }
}

fn items<'t>(sentence: &'t Tokens<'t>, is_in_file: bool) -> Vec<Item<'t>> {
    let (mut items, mut rest) = (Vec::new(), sentence.all.as_slice());
    let (mut separator, mut link) = (Separator::Break, None);
    while let Some((first, later)) = rest.split_first() {
        if let Some(next) = separator_of(first) {
            (separator, rest) = (separator.max(next), later);
            continue;
        }
        if let Some(next) = link_of(first) {
            (link, rest) = (link.or(Some(next)), later);
            continue;
        }
        let position = Position { follows_link: link.is_some(), is_in_file };
        let end = rest.iter().position(|token| separator_of(token).is_some() || link_of(token).is_some());
        let run = rest.get(..end.unwrap_or(rest.len())).unwrap_or_default();
        let (tokens, later) =
            rest.split_at(if link.is_some() { linked_length(run, position) } else { run.len() });
        let phrase = Phrase::parse(tokens, position);
        let is_negated = match sentence.verb_leads {
            true if phrase.has_subject => phrase.has_any(&[Marker::Forbidden, Marker::HandsOff]),
            true => phrase.has_any(&NEGATIONS),
            false => tokens.iter().any(|token| token.is_any(&NEGATIONS)),
        };
        items.push(Item { separator, link: link.take(), tokens, phrase, is_negated });
        (separator, rest) = (Separator::Nothing, later);
    }
    items
}

/// How much of "committing run the tests" belongs to the "before" in front of it, where no comma says so.
fn linked_length(run: &[Token<'_>], position: Position) -> usize {
    const LONGEST: usize = 8;
    let starts_clause = |token: &Token<'_>| {
        token.is_any(&[Marker::Negations, Marker::Demands, Marker::Please, Marker::Asks])
            || !token.verbs().is_empty() && !token.is(Marker::Work)
            || token.senses.and_then(|senses| senses.thing).is_some_and(|thing| thing.is_check)
    };
    let ends_here = |&length: &usize| {
        let (linked, rest) = run.split_at(length);
        let phrase = Phrase::parse(linked, position);
        let is_complete =
            |selected: Selected| selected.is_final() || phrase.has_any(&[Marker::Success, Marker::Failure]);
        rest.first().is_some_and(starts_clause)
            && phrase.is_understood()
            && select(&phrase).is_some_and(is_complete)
    };
    (1..run.len().min(LONGEST)).find(ends_here).unwrap_or(run.len())
}

impl<'t> Clause<'t> {
    /// A negation in front reaches the whole list, and so does one that follows it: "a and b must not be changed".
    pub(super) fn is_negated(&self) -> bool {
        self.items.iter().any(|item| item.is_negated)
    }

    pub(super) fn has(&self, marker: Marker) -> bool {
        self.phrases().any(|phrase| phrase.has(marker))
    }

    /// Whether any of its words has this sense, understood or not.
    pub(super) fn mentions(&self, marker: Marker) -> bool {
        self.tokens().any(|token| token.is(marker))
    }

    pub(super) fn phrases(&self) -> impl DoubleEndedIterator<Item = &Phrase<'t>> {
        self.phrases.iter()
    }

    pub(super) fn tokens(&self) -> impl DoubleEndedIterator<Item = &'t Token<'t>> {
        self.items.iter().flat_map(|item| item.tokens)
    }

    pub(super) fn starts_with(&self, marker: Marker) -> bool {
        self.tokens().next().is_some_and(|token| token.is(marker))
    }

    pub(super) fn range(&self) -> Range<usize> {
        let (first, last) = (self.tokens().next(), self.tokens().next_back());
        first.zip(last).map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }

    /// What its phrases are about. A phrase that is not understood is left out, unless it is the last: then its words
    /// may limit them all, as in "never commit or push customer data".
    pub(super) fn selections(&self) -> Vec<Selected> {
        let understood = |phrase: &Phrase<'_>| phrase.is_understood().then(|| select(phrase)).flatten();
        let limits_nothing = |phrase: &Phrase<'_>| {
            let is_idle =
                |token: &Token<'_>| token.is_any(&[Marker::Fillers, Marker::AnyFile, Marker::Pronouns]);
            !phrase.has_head() && phrase.objects.is_empty() && phrase.rest.iter().skip(1).all(is_idle)
        };
        match self.phrases().next_back() {
            Some(last) if understood(last).is_some() || limits_nothing(last) => {
                self.phrases().filter_map(understood).collect()
            }
            _ => Vec::new(),
        }
    }

    fn goes_on_with(&self, next: &Item<'_>, later: &[Item<'_>]) -> bool {
        const LONGEST_LIST: usize = 32;
        let phrase = &next.phrase;
        let is_trailing_negation = next.is_negated && !phrase.has_any(&[Marker::Negations, Marker::No]);
        let only_names = |item: &Item<'_>| !item.phrase.has_head() && !item.phrase.objects.is_empty();
        if is_trailing_negation && next.link.is_none() && next.separator <= Separator::Or {
            return !self.is_negated() && self.link.is_none() && self.items.iter().all(only_names);
        }
        if next.link.is_some() || next.is_negated || self.items.len() >= LONGEST_LIST {
            return false;
        }
        let in_list = |item: &&Item<'_>| {
            item.link.is_none()
                && !item.is_negated
                && (Separator::Comma..=Separator::Or).contains(&item.separator)
        };
        let closes_with =
            |wanted| later.iter().take(LONGEST_LIST).take_while(in_list).any(|item| item.separator == wanted);
        let is_bare_action = phrase.action.is_some()
            && phrase.is_understood()
            && !phrase.has_any(&[Marker::Demands, Marker::Only]);
        let is_open_list = !self.items.iter().skip(1).any(|item| item.separator >= Separator::And);
        match (next.separator, self.link.is_some() || self.is_negated()) {
            (Separator::Or, _) => true,
            (Separator::And, true) => only_names(next) || is_bare_action || phrase.has(Marker::Success),
            (Separator::And, false) => true,
            // After "before committing,", the next phrase starts the main clause.
            (Separator::Comma, true) if self.link.is_some() => {
                is_open_list && closes_with(Separator::Or) && phrase.verbs.is_empty()
            }
            (Separator::Comma, true) => {
                is_open_list && closes_with(Separator::Or)
                    || only_names(next)
                        && (phrase.is_understood()
                            || closes_with(Separator::And)
                            || closes_with(Separator::Or))
            }
            (Separator::Comma, false) => {
                let starts_list = self.items.iter().any(|item| item.phrase.has_head() || only_names(item));
                starts_list && (only_names(next) || closes_with(Separator::And) || closes_with(Separator::Or))
            }
            _ => false,
        }
    }
}

/// "Edit or delete a or b" as four phrases.
fn spell_out<'t>(items: &[Item<'t>]) -> Vec<Phrase<'t>> {
    let mut phrases = Vec::new();
    // In "a and b must not be changed", the verb is the last item's.
    let mut verbs = Vec::from_iter(
        items
            .last()
            .map(|last| &last.phrase)
            .filter(|last| last.has_any(&[Marker::Forbidden, Marker::HandsOff])),
    );
    // Verbs that have no object yet.
    let mut waiting = Vec::<&Phrase<'t>>::new();
    for Item { phrase, .. } in items {
        // In "don't push or edit a", the push has no use for the object.
        let shares = |verb: &&Phrase<'_>| match phrase.has_head() {
            true => verb.action.is_some() == phrase.action.is_some(),
            false => verb.action.is_none() && phrase.has_object(),
        };
        if !waiting.iter().all(shares) {
            phrases.extend(waiting.drain(..).cloned());
            verbs.clear();
        }
        if phrase.has_head() && !phrase.has_object() {
            waiting.push(phrase);
            continue;
        }
        if phrase.has_head() || !waiting.is_empty() || verbs.is_empty() {
            verbs = waiting
                .drain(..)
                .chain(Some(phrase).filter(|phrase| phrase.has_head() || phrase.has_any(&NEGATIONS)))
                .collect();
        }
        match verbs.as_slice() {
            [_, ..] if phrase.has_object() => {
                phrases.extend(verbs.iter().map(|verb| phrase.with_verb_of(verb)))
            }
            _ => phrases.push(phrase.clone()),
        }
    }
    phrases.extend(waiting.into_iter().cloned());
    // "A or b directly."
    if phrases.last().is_some_and(|last| last.has(Marker::Directly)) {
        phrases.iter_mut().for_each(|phrase| phrase.mark(Marker::Directly));
    }
    phrases
}
