//! Heredocs whose end bash and the parser agree on. With any other, text that bash runs could pass for the body.

use super::parse::{Failure, unsupported};

/// The word that ends a heredoc.
pub(super) struct Delimiter<'a> {
    pub(super) text: &'a str,
    is_quoted: bool,
}

impl<'a> Delimiter<'a> {
    /// Accepts a plain word, bare or quoted as a whole.
    pub(super) fn new(word: &'a str) -> Result<Self, Failure> {
        let unquoted = ['\'', '"'].iter().find_map(|&quote| word.strip_prefix(quote)?.strip_suffix(quote));
        let text = unquoted.or(word.strip_prefix('\\')).unwrap_or(word);
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            return Err(unsupported("a heredoc whose delimiter is not a plain word"));
        }
        Ok(Self { text, is_quoted: text.len() < word.len() })
    }

    /// Checks that bash ends the heredoc after `body` too.
    pub(super) fn check(&self, body: &str) -> Result<(), Failure> {
        let lines = if self.is_quoted { body.to_owned() } else { joined(body) };
        let has_joined = lines.len() < body.len();
        // Inside `$(…)`, bash also stops at a line such as `EOF)`.
        let ends = |line: &str| {
            let rest = line.trim_start_matches('\t').strip_prefix(self.text);
            rest.is_some_and(|rest| rest.contains(')') || rest.is_empty() && has_joined)
        };
        if !self.is_quoted && ends_in_continuation(body) || lines.split('\n').any(ends) {
            return Err(unsupported("a heredoc that may end at another line"));
        }
        Ok(())
    }
}

/// The body with its continued lines joined, which bash does before all else.
pub(super) fn joined(body: &str) -> String {
    let lines = body.split_inclusive('\n');
    lines
        .map(|line| line.strip_suffix("\\\n").filter(|_| ends_in_continuation(line)).unwrap_or(line))
        .collect()
}

fn ends_in_continuation(text: &str) -> bool {
    text.strip_suffix('\n')
        .is_some_and(|line| line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1)
}
