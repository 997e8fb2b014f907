//! Splits text into words, values and Chinese characters, and notes the punctuation between them.

use std::{ops::Range, sync::LazyLock};

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed, options::WordBreakInvariantOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    /// An id, a number, an address or a path: anything with a digit or a sign in it.
    Value,
    /// One Chinese character, with where the segmenter puts the bounds of its word.
    Han {
        starts_word: bool,
        ends_word: bool,
    },
}

/// What follows a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pause {
    None,
    Comma,
    FullStop,
    QuestionMark,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    /// Where it stands, without the punctuation around it.
    pub(crate) range: Range<usize>,
    /// In lower case, with plain apostrophes.
    pub(crate) folded: String,
    pub(crate) kind: TokenKind,
    pub(super) pause: Pause,
}

impl Token {
    /// Whether a word starts with it, and whether one ends with it.
    pub(super) fn bounds(&self) -> (bool, bool) {
        match self.kind {
            TokenKind::Han { starts_word, ends_word } => (starts_word, ends_word),
            TokenKind::Word | TokenKind::Value => (true, true),
        }
    }
}

pub(crate) fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// The punctuation of scripts that are written without spaces.
pub(crate) fn is_wide_punctuation(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{303f}' | '！' | '（' | '）' | '，' | '：' | '；' | '？')
}

pub(super) fn tokenize(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        let (gap, from) = rest.split_at(start);
        if let Some(last) = tokens.last_mut() {
            last.pause = pause_in(gap);
        }
        let offset = text.len() - from.len();
        let length = if from.starts_with(is_han) {
            let (run, _) = from.split_at(from.find(|c| !is_han(c)).unwrap_or(from.len()));
            tokens.extend(characters(run, offset));
            run.len()
        } else {
            let typed = spaced_word(from);
            let is_word = typed.chars().all(|c| c.is_alphabetic() || "'’-".contains(c));
            tokens.push(Token {
                range: offset..offset + typed.len(),
                folded: typed.to_lowercase().replace('’', "'"),
                kind: if is_word { TokenKind::Word } else { TokenKind::Value },
                pause: Pause::None,
            });
            typed.len()
        };
        rest = from.split_at(length).1;
    }
    if let Some(last) = tokens.last_mut() {
        last.pause = pause_in(rest).max(Pause::FullStop);
    }
    tokens
}

/// The word or value that `text` starts with. A comma ends it too, unless that groups digits.
fn spaced_word(text: &str) -> &str {
    let mut chars = text.char_indices().peekable();
    let mut end = 0;
    while let Some((at, c)) = chars.next() {
        let groups_digits = c == ',' && chars.peek().is_some_and(|(_, next)| next.is_ascii_digit());
        if c.is_whitespace()
            || is_han(c)
            || is_wide_punctuation(c)
            || ",;!\"“”—–…".contains(c) && !groups_digits
        {
            break;
        }
        if c.is_alphanumeric() {
            end = at + c.len_utf8();
        }
    }
    text.split_at(end).0
}

fn characters(run: &str, offset: usize) -> impl Iterator<Item = Token> {
    static SEGMENTER: LazyLock<WordSegmenterBorrowed<'static>> =
        LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

    let bounds: Vec<_> = SEGMENTER.segment_str(run).collect();
    run.char_indices().map(move |(at, c)| {
        let is_bound = |at| bounds.binary_search(&at).is_ok();
        let end = at + c.len_utf8();
        Token {
            range: offset + at..offset + end,
            folded: c.into(),
            kind: TokenKind::Han { starts_word: is_bound(at), ends_word: is_bound(end) },
            pause: Pause::None,
        }
    })
}

/// A single line break may be wrapping, so only a blank line or a stop ends a sentence.
fn pause_in(gap: &str) -> Pause {
    // The dot of `.env` starts the next word.
    let gap = gap.trim_end_matches(['.', '/']);
    if gap.contains(['?', '？']) {
        Pause::QuestionMark
    } else if gap.contains(['.', '!', ';', '。', '！', '；']) || gap.matches('\n').count() > 1 {
        Pause::FullStop
    } else if gap.contains([',', ':', '，', '：', '—', '–', '…'])
        || gap.contains(" - ")
        || gap.contains("\n- ")
    {
        Pause::Comma
    } else {
        Pause::None
    }
}

/// The ranges of `text` that stand between a pair of these quotation marks, or on a line that starts with `>`.
pub(super) fn quotations(text: &str, pairs: &[(char, char)]) -> Vec<Range<usize>> {
    let is_letter = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && !is_han(c));
    let mut found = Vec::new();
    for line in text.split_inclusive('\n') {
        let offset = line.as_ptr().addr() - text.as_ptr().addr();
        if line.trim_start().starts_with("> ") {
            found.push(offset..offset + line.len());
            continue;
        }
        let mut open: Option<(usize, char)> = None;
        let mut before = None;
        let mut chars = line.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            // An apostrophe has a letter on the side where a quotation mark has none.
            match open {
                Some((start, opening))
                    if pairs.contains(&(opening, c)) && !is_letter(chars.peek().map(|&(_, c)| c)) =>
                {
                    found.push(offset + start..offset + at);
                    open = None;
                }
                None if !is_letter(before) && pairs.iter().any(|&(opening, _)| opening == c) => {
                    open = Some((at, c))
                }
                _ => {}
            }
            before = Some(c);
        }
    }
    found
}
