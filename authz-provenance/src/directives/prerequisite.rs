//! What has to succeed first, and what undoes that.

use cap_pattern::Pattern;

use super::{
    Prerequisite, Sample,
    clause::{Clause, Separator},
    lexicon::{Marker, Thing, Verb},
    names::Command,
    phrase::{Noun, Phrase},
    scan::Kind,
    selection::{self, ANY_WRITE, Selected, select},
    tokens::Token,
};

/// The commands that a text gives for its checks, as in "the test command is `make verify`".
#[derive(Default)]
pub(super) struct OwnChecks(Vec<(&'static Thing, String)>);

impl OwnChecks {
    /// More than this would make a pattern too long.
    const MAX_FOR_EACH: usize = 12;

    /// Takes each command of a sentence that speaks of a check for one way to run that check.
    pub(super) fn learn(&mut self, tokens: &[Token<'_>]) {
        let codes = tokens.iter().filter(|token| token.kind == Kind::Code);
        let commands = codes.filter_map(|token| {
            Command::parse(token.text, token.text.contains(' ') || token.text.ends_with(".sh"))
        });
        let commands: Vec<_> =
            commands.filter(|command| command.program() != "git").take(Self::MAX_FOR_EACH).collect();
        let checks = tokens.iter().filter_map(|token| token.senses?.thing).filter(|thing| thing.is_check);
        for check in checks {
            for pattern in commands.iter().map(Command::as_prerequisite) {
                let known: Vec<_> = self.of(check).collect();
                if known.len() < Self::MAX_FOR_EACH && !known.contains(&pattern.as_str()) {
                    self.0.push((check, pattern));
                }
            }
        }
    }

    fn of(&self, check: &'static Thing) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(thing, _)| std::ptr::eq(*thing, check))
            .map(|(_, pattern)| pattern.as_str())
    }
}

/// What a clause says to do, or to see succeed. Each must, but one of those that an "or" joins is enough.
pub(super) fn prerequisites(clause: &Clause<'_>, own: &OwnChecks) -> Vec<Prerequisite> {
    let all: Vec<_> = clause.phrases().filter_map(|phrase| prerequisite(phrase, own)).collect();
    if !clause.items.iter().skip(1).any(|item| item.separator == Separator::Or) {
        return all;
    }
    let passed =
        union(all.iter().map(|one| one.passed.as_str())).filter(|_| all.len() == clause.phrases().count());
    all.into_iter().zip(passed).map(|(first, passed)| Prerequisite { passed, ..first }).collect()
}

fn prerequisite(phrase: &Phrase<'_>, own: &OwnChecks) -> Option<Prerequisite> {
    let selected = if phrase.is_understood() || phrase.ends_in_remark() {
        select(phrase)
    } else {
        described_command(phrase)
    }?;
    let Selected { selection, thing, command, is_blanket } = selected;
    let is_read = phrase.verbs.contains(&Verb::Read) && thing.is_none();
    let names_check =
        phrase.objects.iter().any(|object| matches!(object.noun, Noun::Thing(thing) if thing.is_check));
    let (passed, lapses) = match (thing, command) {
        (_, Some(command)) => {
            (command.as_prerequisite().parse().ok()?, !matches!(command.program(), "git" | "gh"))
        }
        (Some(thing), None) if !is_blanket => (
            union([selection.pattern.as_str()].into_iter().chain(own.of(thing))).unwrap_or(selection.pattern),
            thing.is_check,
        ),
        _ if is_read && is_blanket => ("file:*:{workspace}/**".parse().ok()?, false),
        _ if is_read => (selection.pattern, false),
        // "Update the changelog", but not "add tests", which not every change needs.
        _ if phrase.verbs == [Verb::Change] && !is_blanket && selection.except.is_empty() && !names_check => {
            (selection.pattern, false)
        }
        _ => return None,
    };
    Some(Prerequisite {
        passed,
        since: Vec::from_iter(ANY_WRITE.parse().ok().filter(|_| lapses)),
        only_if_changed: false,
        same_target: is_blanket,
        sample: selection.sample,
        change: None,
    })
}

/// The "read it" of "don't delete `a` before you have read it".
pub(super) fn reading_the_same(clause: &Clause<'_>, files: &[Selected]) -> Vec<Prerequisite> {
    let reads_it = |phrase: &Phrase<'_>| {
        phrase.is_understood() && phrase.objects.is_empty() && phrase.verbs.contains(&Verb::Read)
    };
    let reading = |file: &Selected| {
        let (Sample::Write(path) | Sample::Delete(path)) = &file.selection.sample else { return None };
        let passed =
            format!("file:*:{}", file.selection.pattern.as_str().splitn(3, ':').nth(2)?).parse().ok()?;
        let sample = Sample::Read(path.clone());
        Some(Prerequisite {
            passed,
            since: Vec::new(),
            only_if_changed: false,
            same_target: true,
            sample,
            change: None,
        })
    };
    files.iter().filter(|_| clause.phrases().all(reads_it)).take(1).filter_map(reading).collect()
}

/// "Run the project's own checker `x`", where the words before the command only describe it.
fn described_command(phrase: &Phrase<'_>) -> Option<Selected> {
    let (last, words) = phrase.rest.split_last().filter(|(last, _)| last.kind == Kind::Code)?;
    let describes = |token: &Token<'_>| {
        token.kind == Kind::Word && !token.is_any(&[Marker::Places, Marker::To, Marker::Scopes])
    };
    let is_described = phrase.verbs.contains(&Verb::Run) && words.iter().all(describes);
    selection::of_command(last.text, true).filter(|_| is_described && last.text.contains(' '))
}

/// One pattern for all that these cover, if they are of one kind.
pub(super) fn union<'a>(patterns: impl Iterator<Item = &'a str>) -> Option<Pattern> {
    let patterns: Vec<_> = patterns.collect();
    let kind = ["exec:", "tool:", "file:read:"]
        .into_iter()
        .find(|kind| patterns.iter().all(|one| one.starts_with(kind)))?;
    match patterns.as_slice() {
        [] => None,
        [only] => only.parse().ok(),
        _ => {
            let targets: Vec<_> = patterns.iter().filter_map(|one| one.strip_prefix(kind)).collect();
            format!("{kind}{{{}}}", targets.join(",")).parse().ok()
        }
    }
}
