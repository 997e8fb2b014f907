//! Other names for the command that runs, so that a rule that restricts may use any of them.

use cap_pattern::{Capability, Kind, Word};

use super::invocation::Invocation;
use super::{Outcome, Shell, git};
use crate::Basis;
use crate::programs::{Use, unversioned};

impl Shell<'_, '_> {
    pub(super) fn also_known_as(&mut self, name: Word, args: impl Iterator<Item = Word>) {
        self.recorder.push(Capability::exec(std::iter::once(name).chain(args)), Basis::Implied);
    }

    /// `base` is the program's name without its folder.
    pub(super) fn other_readings(&mut self, call: &Invocation<'_>, base: &str) -> Outcome<()> {
        // `python3.12` is a `python`, and `.venv/bin/pip` a `pip`.
        let plain = unversioned(base);
        if plain != call.name() && self.recorder.analyzer.programs.get(plain).is_some() {
            let words = std::iter::once(plain.into()).chain(call.words().skip(1));
            self.recorder.push(call.read_as(words), Basis::Implied);
        }
        if let Some(other) = call.get(|program| program.same_as.as_ref()) {
            let words = other.split_whitespace().map(Word::from).chain(call.own_words());
            self.recorder.push(call.read_as(words), Basis::Implied);
        }
        self.watched_readings(call, call.aliases())?;
        if call.operand_use(usize::MAX) == Use::Refspec {
            self.watched_readings(call, git::push_readings(call))?;
        }
        Ok(())
    }

    /// `uv pip` is a `pip` that `uv` runs, so this reading comes after the command's own.
    pub(super) fn reading_as_inner_program(&mut self, call: &Invocation<'_>) {
        if call.is(|program| program.stands_alone) {
            self.recorder.push(call.read_as(call.words().skip(1)), Basis::Implied);
        }
    }

    /// Records the readings that a watched pattern matches better than it does the command's own words. The others
    /// would only repeat each reason, and count again towards a quota.
    fn watched_readings(
        &mut self,
        call: &Invocation<'_>,
        readings: impl Iterator<Item = impl Iterator<Item = Word>>,
    ) -> Outcome<()> {
        let watched = &self.recorder.analyzer.watched;
        for words in readings.take_while(|_| watched.has_kind(Kind::Exec)) {
            let reading = Capability::exec(words);
            self.recorder.count_text(size_of_val(reading.words()) + reading.target().len())?;
            if watched.matching(&reading).next().is_none() {
                continue;
            }
            let own = call.capability();
            self.recorder.count_text(own.target().len() + watched.len() * size_of::<Word>())?;
            if watched.iter().any(|(pattern, ())| pattern.matches(&reading) > pattern.matches(&own)) {
                self.recorder.push(call.read_as(reading.words().iter().cloned()), Basis::Implied);
            }
        }
        Ok(())
    }
}
