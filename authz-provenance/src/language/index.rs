//! Finds a lexicon's entries among tokens.

use std::collections::HashMap;

use super::tokens::{Token, TokenKind, tokenize};

/// How many tokens a `~` can stand for.
const MAX_GAP: usize = 16;

#[derive(Debug)]
struct Entry<T> {
    head: Vec<String>,
    /// What comes after a `~`.
    tail: Vec<String>,
    meaning: T,
}

#[derive(Debug)]
pub(super) struct Index<T>(HashMap<String, Vec<Entry<T>>>);

/// An entry at some token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hit<T> {
    pub(super) meaning: T,
    /// How many tokens it takes in, from the first to the last.
    pub(super) length: usize,
    pub(super) has_gap: bool,
}

impl<T> Hit<T> {
    pub(super) fn map<U>(self, change: impl Fn(T) -> U) -> Hit<U> {
        Hit { meaning: change(self.meaning), length: self.length, has_gap: self.has_gap }
    }
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Index(HashMap::new())
    }
}

impl<T: Copy> Index<T> {
    /// `key` turns each word of the entry into the form under which it is looked up.
    pub(super) fn add(&mut self, entry: &str, meaning: T, key: impl Fn(&str) -> String) {
        let keys = |text: &str| -> Vec<_> { tokenize(text).iter().map(|token| key(&token.folded)).collect() };
        let (head, tail) = entry.split_once('~').unwrap_or((entry, ""));
        let entry = Entry { head: keys(head), tail: keys(tail), meaning };
        if let Some(first) = entry.head.first() {
            self.0.entry(first.clone()).or_default().push(entry);
        }
    }

    /// Whether some entry starts with this word.
    pub(super) fn has_entry_at(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The meanings of the entries that are exactly this one word.
    pub(super) fn get(&self, key: &str) -> impl Iterator<Item = T> {
        let entries = self.0.get(key).into_iter().flatten();
        entries.filter(|entry| entry.head.len() == 1 && entry.tail.is_empty()).map(|entry| entry.meaning)
    }

    /// The entries that start at the first of some tokens. `forms` has the keys under which each token is looked up.
    pub(super) fn hits(&self, forms: &[Vec<String>]) -> Vec<Hit<T>> {
        let starts_with = |at: usize, keys: &[String]| {
            forms
                .get(at..at + keys.len())
                .is_some_and(|forms| forms.iter().zip(keys).all(|(forms, key)| forms.contains(key)))
        };
        let entries = forms.first().into_iter().flatten().filter_map(|form| self.0.get(form)).flatten();
        let hit = |entry: &Entry<T>| {
            let head = Some(entry.head.len()).filter(|_| starts_with(0, &entry.head))?;
            let tail = (head..=head + MAX_GAP).find(|&at| starts_with(at, &entry.tail))?;
            Some(Hit { meaning: entry.meaning, length: tail + entry.tail.len(), has_gap: tail > head })
        };
        entries.filter_map(hit).collect()
    }
}

/// One Chinese character is part of many words, so an entry of one counts only where it is a word by itself, or is
/// followed by one of `suffixes`.
pub(super) fn stands_alone(tokens: &[Token], suffixes: &[String]) -> bool {
    match tokens {
        [Token { kind: TokenKind::Han { starts_word, ends_word }, .. }, rest @ ..] => {
            let has_suffix = rest
                .first()
                .is_some_and(|next| suffixes.iter().any(|suffix| suffix.starts_with(&next.folded)));
            *starts_word && (*ends_word || has_suffix)
        }
        _ => true,
    }
}
