//! Looks a sentence's words up, in the language that knows the most of them.

use std::ops::Range;

use super::{
    lexicon::{Lexicon, Marker, Senses, Verb},
    scan::{Kind, Piece, Sentence},
};

#[derive(Clone, Debug)]
pub(super) struct Token<'t> {
    pub(super) kind: Kind,
    pub(super) text: &'t str,
    pub(super) range: Range<usize>,
    /// What it can mean, if it is a known word or phrase.
    pub(super) senses: Option<&'static Senses>,
}

impl Token<'_> {
    pub(super) fn sign(kind: Kind, at: usize) -> Token<'static> {
        Token { kind, text: "", range: at..at, senses: None }
    }

    pub(super) fn is(&self, marker: Marker) -> bool {
        self.senses.is_some_and(|senses| senses.markers.contains(&marker))
    }

    pub(super) fn is_any(&self, markers: &[Marker]) -> bool {
        markers.iter().any(|&marker| self.is(marker))
    }

    pub(super) fn verbs(&self) -> &'static [Verb] {
        self.senses.map_or(&[], |senses| &senses.verbs)
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.kind == Kind::Word && self.senses.is_none()
    }
}

/// A sentence's tokens, in the order in which English would have them.
#[derive(Clone, Debug, Default)]
pub(super) struct Tokens<'t> {
    pub(super) all: Vec<Token<'t>>,
    pub(super) verb_leads: bool,
}

pub(super) fn tokens<'t>(text: &'t str, sentence: &Sentence) -> Tokens<'t> {
    let fold =
        |piece: &Piece| text.get(piece.range.clone()).unwrap_or_default().to_lowercase().replace('’', "'");
    let folded: Vec<_> = sentence.pieces.iter().map(fold).collect();
    let readings = Lexicon::all().iter().map(|lexicon| Tokens {
        all: look_up(text, &sentence.pieces, &folded, lexicon),
        verb_leads: lexicon.verb_leads,
    });
    let unknown_bytes = |tokens: &Tokens<'_>| -> usize {
        tokens.all.iter().filter(|token| token.is_unknown()).map(|token| token.text.len()).sum()
    };
    let best = readings.min_by_key(unknown_bytes).unwrap_or_default();
    Tokens { all: with_links_in_front(with_asides_last(best.all)), ..best }
}

fn look_up<'t>(
    text: &'t str,
    pieces: &[Piece],
    folded: &[String],
    lexicon: &'static Lexicon,
) -> Vec<Token<'t>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(first) = pieces.get(at) {
        let words = pieces.iter().zip(folded).skip(at).take(lexicon.longest_entry);
        let (mut entry, mut longest) = (String::new(), None);
        for (more, (last, word)) in words.take_while(|(piece, _)| piece.kind == Kind::Word).enumerate() {
            entry.extend([if more == 0 { "" } else { " " }, word]);
            longest = lexicon.get(&entry).map(|senses| (more, last, senses)).or(longest);
        }
        let range = first.range.start..longest.map_or(first, |(_, last, _)| last).range.end;
        let senses = longest.map(|(_, _, senses)| senses);
        let token =
            Token { kind: first.kind, text: text.get(range.clone()).unwrap_or_default(), range, senses };
        match alternatives(&token, lexicon) {
            Some(alternatives) => tokens.extend(alternatives),
            None => tokens.push(token),
        }
        at += longest.map_or(1, |(more, ..)| more + 1);
    }
    tokens
}

/// "commit/push" as "commit or push".
fn alternatives<'t>(token: &Token<'t>, lexicon: &'static Lexicon) -> Option<Vec<Token<'t>>> {
    static OR: std::sync::LazyLock<Senses> =
        std::sync::LazyLock::new(|| Senses { markers: vec![Marker::Or], ..Senses::default() });
    if !token.is_unknown() || !token.text.contains('/') {
        return None;
    }
    let mut tokens = Vec::new();
    for text in token.text.split('/') {
        let is_verb = |senses: &&Senses| senses.action.is_some() || !senses.verbs.is_empty();
        let senses = lexicon.get(&text.to_lowercase()).filter(is_verb)?;
        tokens.extend([&*OR, senses].map(|senses| Token { text, senses: Some(senses), ..token.clone() }));
    }
    Some(tokens.split_off(1))
}

/// What stands in brackets interrupts a clause, so it goes to the end. Code in brackets only names what came before.
fn with_asides_last(tokens: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let (mut main, mut asides, mut aside) = (Vec::new(), Vec::new(), None::<Vec<Token<'_>>>);
    for token in tokens {
        match (token.kind, &mut aside) {
            (Kind::Open, None) => aside = Some(vec![token]),
            (Kind::Close, Some(inside)) => {
                match inside.as_slice() {
                    [_, only] if only.kind == Kind::Code => main.push(only.clone()),
                    _ => asides.append(inside),
                }
                aside = None;
            }
            (_, Some(inside)) => inside.push(token),
            (_, None) => main.push(token),
        }
    }
    main.into_iter().chain(asides).chain(aside.into_iter().flatten()).collect()
}

/// Chinese says "commit before", where the other languages say "before commit,".
fn with_links_in_front(tokens: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let (mut ordered, mut clause) = (Vec::new(), Vec::new());
    for token in tokens {
        if token.is_any(&[Marker::EndsBefore, Marker::EndsAfter]) {
            let comma = Token::sign(Kind::Comma, token.range.end);
            ordered.extend([token].into_iter().chain(clause.drain(..)).chain([comma]));
        } else if matches!(token.kind, Kind::Word | Kind::Code) {
            clause.push(token);
        } else {
            ordered.extend(clause.drain(..).chain([token]));
        }
    }
    ordered.extend(clause);
    ordered
}
