//! Finds the files that a patch changes: a unified diff, or the `*** Begin Patch` format of `apply_patch`.

use std::sync::Arc;

use crate::programs::Strip;

/// What a patch does to one path.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    /// The file is made with this text.
    Add(Arc<str>),
    /// The file gains this text somewhere.
    Edit(Arc<str>),
    Delete,
    /// The file's text goes into another.
    Copy,
    Link,
}

/// How much of each name in a unified diff is left out.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    Given(usize),
    Default(Strip),
}

/// Each path with what is done to it. Gives nothing if the text is not a patch that can be followed.
pub(crate) fn changes(text: &str, level: Level) -> Option<Vec<(&str, Action)>> {
    let is_envelope = text.lines().take(2).any(|line| line.trim() == "*** Begin Patch");
    let changes = if is_envelope { envelope(text)? } else { unified(text, level)? };
    (!changes.is_empty()).then_some(changes)
}

fn envelope(text: &str) -> Option<Vec<(&str, Action)>> {
    // An indented header counts in some places and is context in others, so it is taken for a header.
    let header = |line| str::trim(line).strip_prefix("*** ")?.split_once(':');
    let (mut changes, mut lines) = (Vec::new(), text.lines().peekable());
    while let Some(line) = lines.next() {
        let Some((verb, path)) = header(line) else { continue };
        let mut added = String::new();
        while let Some(line) = lines.next_if(|line| header(line).is_none()) {
            added.extend(line.strip_prefix('+').into_iter().flat_map(|added| [added, "\n"]));
        }
        let action = match verb {
            "Add File" if line.starts_with('*') => Action::Add(added.into()),
            "Add File" | "Update File" => Action::Edit(added.into()),
            "Delete File" => Action::Delete,
            "Move to" => {
                let (source, _) = changes.pop()?;
                changes.extend([(source, Action::Copy), (source, Action::Delete)]);
                Action::Edit(added.into())
            }
            // A line of the file that only looks like a header.
            _ if line.starts_with(' ') => continue,
            _ => return None,
        };
        changes.push((path.trim(), action));
    }
    Some(changes)
}

/// The names that one file's header gives, and what follows it.
#[derive(Default)]
struct Section<'a> {
    names: Vec<&'a str>,
    source: Option<&'a str>,
    deletes: bool,
    moves: bool,
    links: bool,
    has_hunk: bool,
    added: String,
}

impl<'a> Section<'a> {
    fn finish(mut self, changes: &mut Vec<(&'a str, Action)>) {
        self.names.sort_unstable();
        self.names.dedup();
        changes.extend(self.source.map(|source| (source, Action::Copy)));
        changes.extend(self.source.filter(|_| self.moves).map(|source| (source, Action::Delete)));
        let added: Arc<str> = self.added.into();
        // Git takes two different names for a move.
        let may_move = self.names.len() > 1 && self.source.is_none();
        for name in self.names.into_iter().filter(|name| self.source != Some(name)) {
            changes.extend(may_move.then_some((name, Action::Copy)));
            changes.extend((self.deletes || may_move).then_some((name, Action::Delete)));
            changes.extend((!self.deletes).then(|| (name, Action::Edit(added.clone()))));
            changes.extend(self.links.then_some((name, Action::Link)));
        }
    }
}

/// More names than this in one header are no diff that a program made.
const MAX_NAMES: usize = 32;

fn unified(text: &str, level: Level) -> Option<Vec<(&str, Action)>> {
    let (mut changes, mut section) = (Vec::new(), Section::default());
    let mut lines = text.lines().peekable();
    // The lines of the old and the new file that the current hunk still has to show.
    let (mut old, mut new) = (0_usize, 0_usize);
    while let Some(line) = lines.next() {
        // A hunk's counts may be wrong, and some programs go by the lines.
        let starts_file =
            line.starts_with("--- ") && lines.peek().is_some_and(|next| next.starts_with("+++ "));
        let mark = line.chars().next().unwrap_or(' ');
        if (old > 0 || new > 0) && !starts_file && " +-\\".contains(mark) {
            old = old.saturating_sub(" -".contains(mark).into());
            new = new.saturating_sub(" +".contains(mark).into());
            section.added.extend(line.strip_prefix('+').into_iter().flat_map(|added| [added, "\n"]));
            continue;
        }
        if line.starts_with("@@") {
            ((old, new), section.has_hunk) = (hunk_lengths(line).unwrap_or((usize::MAX, usize::MAX)), true);
            continue;
        }
        (old, new) = (0, 0);
        // GNU patch reads a diff that is indented.
        let header = line.trim_start_matches([' ', '\t', 'X']);
        let (keyword, rest) = header.split_once([' ', ':']).unwrap_or((header, ""));
        if header.starts_with("diff --git ") || section.has_hunk && matches!(keyword, "---" | "+++" | "Index")
        {
            std::mem::take(&mut section).finish(&mut changes);
        }
        match (keyword, rest.split_once(' ')) {
            ("---" | "+++" | "Index", _) if !rest.trim().is_empty() => {
                let name = rest.trim_start().split('\t').next()?.trim_end();
                section.deletes |= keyword == "+++"
                    && (name == "/dev/null" || rest.contains("1970-01-01") || rest.contains("1969-12-31"));
                // Without a tab, a name with a space may end there.
                let first_word = name.split(' ').next().filter(|_| !rest.contains('\t'));
                for name in std::iter::once(name).chain(first_word).filter(|name| *name != "/dev/null") {
                    section.names.extend(stripped(name, level)?);
                }
            }
            ("diff", Some(("--git", names))) => {
                let (a, b) =
                    names.split_once(" b/").map(|(a, _)| names.split_at(a.len())).or(names.split_once(' '))?;
                section.names.extend(stripped(a, level)?.chain(stripped(b.trim_start(), level)?));
            }
            ("rename" | "copy", Some((side @ ("from" | "to" | "old" | "new"), name))) => {
                // These names come without a prefix.
                let level = if let Level::Given(level) = level { level.saturating_sub(1) } else { 0 };
                let name = stripped(name, Level::Given(level))?.next()?;
                section.moves |= keyword == "rename";
                if matches!(side, "from" | "old") {
                    section.source = Some(name)
                } else {
                    section.names.push(name)
                }
            }
            ("deleted", Some(("file", _))) => section.deletes = true,
            ("new" | "index", _) => section.links |= rest.trim_end().ends_with(" 120000"),
            // A context diff.
            ("***", _) => return None,
            _ => {}
        }
        (section.names.len() <= MAX_NAMES).then_some(())?;
    }
    section.finish(&mut changes);
    Some(changes)
}

/// The two lengths in `@@ -1,2 +1,3 @@`.
fn hunk_lengths(line: &str) -> Option<(usize, usize)> {
    let mut ranges = line.strip_prefix("@@ -")?.split(' ');
    let mut length = || ranges.next()?.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok());
    length().zip(length())
}

/// The paths that a name may stand for. Gives nothing for a name in quotes, which has escapes.
fn stripped(name: &str, level: Level) -> Option<impl Iterator<Item = &str>> {
    let without = |folders| {
        (0..folders).try_fold(name, |rest, _| Some(rest.split_once('/')?.1.trim_start_matches('/')))
    };
    let paths = match level {
        _ if name.starts_with('"') => return None,
        Level::Given(folders) => [without(folders).or(Some(name)), None],
        Level::Default(Strip::Prefix) if name.starts_with("a/") || name.starts_with("b/") => {
            [without(1), None]
        }
        Level::Default(Strip::Prefix) => [Some(name), without(1)],
        Level::Default(Strip::Folders) => [Some(name), name.rsplit('/').next()],
    };
    Some(paths.into_iter().flatten())
}
