//! Searches the folder of a recursive operation for files that a watched pattern matches.

use std::io::ErrorKind;

use cap_pattern::{Capability, Kind, Match, Pattern};

use super::{Access, Recorder};
use crate::name_glob::NameGlob;
use crate::path::{Entry, is_within, join};
use crate::{Basis, Doubt};

/// How many folder entries one call may list, for globs and searches together.
const MAX_ENTRIES: usize = 250_000;

/// Which of the files in a tree an operation touches.
#[derive(Debug, Clone, Default)]
pub(crate) struct Filter {
    /// If there are any, a file's name matches one of them.
    pub(crate) include: Vec<NameGlob>,
    pub(crate) exclude: Vec<NameGlob>,
    pub(crate) exclude_folders: Vec<NameGlob>,
    pub(crate) skips_hidden: bool,
    pub(crate) follows_links: bool,
    /// Each name is handed to a program, which opens the file that a symlink leads to.
    pub(crate) opens_links: bool,
    /// The names pass through a shell or `xargs`, which cuts them at white space.
    pub(crate) splits_names: bool,
}

impl Filter {
    fn may_pick(&self, name: &str) -> bool {
        self.include.iter().any(|glob| glob.matches(name) != Some(false))
    }

    fn admits(&self, name: &str, entry: &Entry) -> bool {
        let any = |globs: &[NameGlob]| globs.iter().any(|glob| glob.matches(name) == Some(true));
        match entry {
            _ if self.may_pick(name) => true,
            _ if self.skips_hidden && name.starts_with('.') => false,
            Entry::Link(_) if self.follows_links => true,
            Entry::Folder => !any(&self.exclude_folders),
            _ => self.include.is_empty() && !any(&self.exclude),
        }
    }
}

impl Recorder<'_> {
    /// The entries of a folder in order, or nothing if it cannot be listed.
    pub(crate) fn list(&mut self, folder: &str) -> Option<Vec<(String, Entry)>> {
        let left = MAX_ENTRIES.saturating_sub(self.entries_listed);
        let mut entries = match self.analyzer.fs.list(folder, left + 1) {
            Ok(entries) => entries,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Vec::new()
            }
            Err(_) => return None,
        };
        self.entries_listed += entries.len() + 1;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        (self.entries_listed <= MAX_ENTRIES).then_some(entries)
    }

    /// Records `access` to the watched files that would be below `target` if it held what `source` does.
    pub(crate) fn search(&mut self, access: &Access, source: &str, target: &str) {
        let Some(filter) = &access.tree else { return };
        let analyzer = self.analyzer;
        let mut sought: Vec<(Kind, &Pattern)> = Vec::new();
        for &kind in access.kinds {
            let tree = Capability::tree(kind, target);
            let patterns = analyzer.watched.iter().map(|(pattern, ())| pattern);
            let unsettled = patterns
                .filter(|pattern| pattern.kinds().contains(&kind) && pattern.matches(&tree) != Match::Yes);
            sought.extend(unsettled.map(|pattern| (kind, pattern)));
        }
        let basis = access.basis.max(Basis::Implied);
        let copies = source != target;
        let visits_all =
            copies || filter.follows_links || filter.splits_names || filter.opens_links && !access.deletes();
        let everything = Filter {
            follows_links: filter.follows_links,
            opens_links: filter.opens_links,
            ..Filter::default()
        };
        let mut pending = vec![(source.to_owned(), target.to_owned(), sought, filter)];
        while let Some((folder, shown, mut sought, filter)) = pending.pop() {
            sought.retain(|(_, pattern)| pattern.reaches_into(&shown));
            if (sought.is_empty() && !visits_all) || self.within_limits().is_err() {
                continue;
            }
            let Some(entries) = self.list(&folder) else {
                let large = Doubt::LargeFolder { folder: source.to_owned() };
                return self.doubt(if self.entries_listed > MAX_ENTRIES {
                    large
                } else {
                    Doubt::unresolved(&folder, "it cannot be listed")
                });
            };
            for (name, entry) in entries.into_iter().filter(|(name, entry)| filter.admits(name, entry)) {
                let path = join(&shown, &name);
                if filter.splits_names && name.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c)) {
                    self.doubt(Doubt::unresolved(&path, "its name would be cut into several words"));
                }
                let mut inside = sought.clone();
                // A folder that is picked by name is taken whole. Any other is only passed through.
                let is_picked = filter.may_pick(&name);
                let is_touched = is_picked || filter.include.is_empty();
                for &kind in access.kinds.iter().filter(|_| is_touched && !sought.is_empty()) {
                    let found = if entry == Entry::Folder {
                        Capability::tree(kind, &path)
                    } else {
                        Capability::file(kind, &path)
                    };
                    let before = inside.len();
                    let enough = if entry == Entry::Folder { Match::Yes } else { Match::Maybe };
                    inside.retain(|(sought, pattern)| *sought != kind || pattern.matches(&found) < enough);
                    if inside.len() < before {
                        self.push_found(access, found, basis);
                    }
                }
                if copies && matches!(entry, Entry::Link(_)) {
                    self.links.entry(&path);
                }
                match entry {
                    Entry::Folder => pending.push((
                        join(&folder, &name),
                        path,
                        inside,
                        if is_picked { &everything } else { filter },
                    )),
                    Entry::Link(_) if filter.follows_links || filter.opens_links && !access.deletes() => {
                        self.follow(access, &join(&folder, &name), source, filter, is_touched)
                    }
                    _ => {}
                }
            }
        }
    }

    /// Records where a symlink inside `root` leads.
    fn follow(&mut self, access: &Access, link: &str, root: &str, filter: &Filter, is_touched: bool) {
        let Some(place) = self.place(link) else { return };
        if place.entry != Entry::Folder {
            if is_touched && !access.deletes() {
                self.place_effects(&access.clone().recursive(false), &place);
            }
        } else if filter.follows_links && !is_within(&place.path, root) {
            self.doubt(Doubt::unresolved(link, "it is a symlink out of the folder that is searched"));
        }
    }
}
