//! Words whose meaning is not known. Each may be a path, a URL, or the start of a command.

use cap_pattern::{Capability, Kind, Match, Word};

use super::invocation::Invocation;
use super::value::Value;
use super::{Outcome, Shell};
use crate::Basis;
use crate::path::Folders;

impl Shell<'_, '_> {
    pub(super) fn unknown_operands(&mut self, words: &[Value], cwds: &Folders) -> Outcome<()> {
        for word in words {
            self.maybe_read(word, Basis::Possible, cwds);
            if word.text.contains(char::is_whitespace) {
                self.hidden_in_text(
                    word.text
                        .split_once('=')
                        .filter(|_| word.is_flag())
                        .map_or(&word.text, |(_, value)| value),
                )?;
            }
        }
        self.hidden_in_words(words)
    }

    /// Looks for restricted commands in text that something may hand to a shell.
    pub(super) fn hidden_in_text(&mut self, text: &str) -> Outcome<()> {
        self.spend(text.len())?;
        for line in text.split(|c| ";&|\n()`\"".contains(c)) {
            let words = line.split_whitespace().map(|word| Value::new(word.trim_matches(['\'', '@'])));
            self.hidden_in_words(&words.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Records each tail of `words` that a watched pattern could match as a command.
    pub(super) fn hidden_in_words(&mut self, mut words: &[Value]) -> Outcome<()> {
        let analyzer = self.recorder.analyzer;
        let patterns = analyzer
            .watched
            .iter()
            .map(|(pattern, ())| pattern)
            .filter(|pattern| pattern.kinds() == [Kind::Exec]);
        // A pattern that matches every program has already matched the one that is named.
        let patterns: Vec<_> = patterns
            .filter(|pattern| pattern.matches(&Capability::unknown(Kind::Exec)) != Match::Yes)
            .collect();
        let is_watched =
            |command: &Capability| patterns.iter().any(|pattern| pattern.matches(command) != Match::No);
        while let Some((first, args)) = words.split_first().filter(|_| !patterns.is_empty()) {
            words = args;
            let name = first.word().as_program();
            if name.is_computed()
                || name.text().contains('/')
                || !is_watched(&Capability::exec([name.clone(), Word::computed("")]))
            {
                continue;
            }
            self.spend(args.iter().map(|arg| arg.text.len() + 32).sum())?;
            let command = match analyzer.programs.get(name.text()) {
                Some(program) => Invocation::parse(&analyzer.programs, program, name, args).capability(),
                None => Capability::exec(std::iter::once(name).chain(args.iter().map(Value::word))),
            };
            if is_watched(&command) {
                self.recorder.push(command, Basis::Possible);
            }
        }
        Ok(())
    }
}
