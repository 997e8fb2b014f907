//! What git's refspecs and pathspecs stand for.

use cap_pattern::Word;

use super::Shell;
use super::invocation::Invocation;
use super::value::Value;
use crate::Basis;
use crate::name_glob::NameGlob;
use crate::path::{Entry, Folders, is_within, join};
use crate::programs::Use;
use crate::recorder::{Access, Change, Filter};

/// `[+]source[:destination]`.
pub(super) struct Refspec<'a>(&'a Value);

impl<'a> Refspec<'a> {
    pub(super) fn new(word: &'a Value) -> Self {
        Self(word)
    }

    /// The options that it amounts to.
    pub(super) fn flags(&self) -> impl Iterator<Item = &'static str> + use<> {
        let text = &self.0.text;
        let deletes = text.trim_start_matches('+').starts_with(':');
        text.starts_with('+').then_some("--force").into_iter().chain(deletes.then_some("--delete"))
    }

    /// The short name of the branch or tag that is changed, unless that depends on the repository.
    pub(super) fn destination(&self) -> Option<Word> {
        let name = self.0.known()?.trim_start_matches('+').rsplit(':').next()?;
        let prefixes = ["refs/heads/", "refs/tags/", "heads/", "tags/"];
        let short = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        (!matches!(name, "" | "HEAD" | "@") && !name.contains(['*', '{'])).then(|| short.into())
    }
}

/// A path that may have magic in front, such as `:/` or `:(exclude)`, and whose wildcards match slashes too.
struct Pathspec<'a> {
    glob: &'a str,
    from_top: bool,
    excludes: bool,
    /// Magic such as `icase`, with which it may match any file.
    matches_anything: bool,
}

impl<'a> Pathspec<'a> {
    fn new(text: &'a str) -> Self {
        let (magic, glob): (Vec<_>, _) = match text.strip_prefix(':') {
            None => (Vec::new(), text),
            Some(rest) => match rest.strip_prefix('(').and_then(|long| long.split_once(')')) {
                Some((words, glob)) => (words.split(',').collect(), glob),
                None => {
                    let (marks, glob) =
                        rest.split_at(rest.find(|c| !"/!^".contains(c)).unwrap_or(rest.len()));
                    let names = marks.chars().map(|mark| if mark == '/' { "top" } else { "exclude" });
                    (names.collect(), glob.strip_prefix(':').unwrap_or(glob))
                }
            },
        };
        Self {
            glob,
            from_top: magic.contains(&"top"),
            excludes: magic.contains(&"exclude"),
            matches_anything: magic
                .iter()
                .any(|word| !matches!(*word, "top" | "exclude" | "glob" | "literal")),
        }
    }

    /// The path at or below which all its matches lie, and a glob for their names.
    fn tree(&self) -> (&'a str, Option<NameGlob>) {
        let wildcards = ['*', '?', '[', '\\'];
        let Some((start, _)) = self.glob.split_once(wildcards).or(self.matches_anything.then_some(("", "")))
        else {
            return (if self.glob.is_empty() { "." } else { self.glob }, None);
        };
        if self.matches_anything {
            return (".", None);
        }
        // Only what follows the last wildcard is sure to be in the file's own name.
        let ending = self.glob.rsplit(['*', '?', ']', '\\', '/']).next().filter(|ending| !ending.is_empty());
        let folder = start.rfind('/').map_or(".", |slash| start.split_at(slash + 1).0);
        (folder, ending.and_then(|ending| NameGlob::new(&format!("*{ending}"))))
    }
}

impl Shell<'_, '_> {
    /// The root of the repository that a resolved folder is in, if the file system shows one.
    pub(super) fn repository<'f>(&self, folder: &'f str) -> Option<&'f str> {
        let has_git = |folder: &&str| {
            let git = self.recorder.place(&join(folder, ".git"));
            git.is_some_and(|place| matches!(place.entry, Entry::Folder | Entry::File))
        };
        std::path::Path::new(folder).ancestors().filter_map(|folder| folder.to_str()).find(has_git)
    }

    /// What `git rev-parse --show-toplevel` prints in a resolved folder, without its newline.
    pub(super) fn top_level(&self, folder: &str) -> Option<String> {
        let workspace = &*self.recorder.analyzer.workspace;
        match self.repository(folder) {
            Some(root) => Some(root.to_owned()),
            // A workspace that is not on this disk is taken for a checkout.
            None if self.recorder.entry_now(workspace) != Entry::Folder => {
                is_within(folder, workspace).then(|| workspace.to_owned())
            }
            None => self.recorder.only_looked().then(String::new),
        }
    }

    pub(super) fn top_levels(&self, cwds: &Folders) -> Folders {
        let roots =
            cwds.iter().map(|cwd| self.top_level(cwd).filter(|root| !root.is_empty()).map(Into::into));
        roots.collect::<Option<_>>().unwrap_or_default()
    }

    /// Whether some operand is a path, and no exclusion. If none is, the exclusions are taken out of the whole folder.
    pub(super) fn picks_some_path(&self, call: &Invocation<'_>, cwds: &Folders) -> bool {
        let excludes = |word: &&Value| Pathspec::new(&word.text).excludes;
        call.operands.iter().any(excludes)
            && call.operands.iter().any(|word| !excludes(word) && self.is_on_disk(word, cwds))
    }

    /// Records what is done to the files that a pathspec picks. Returns whether that is all that the word stands for.
    pub(super) fn pathspec(
        &mut self,
        call: &Invocation<'_>,
        role: Use,
        word: &Value,
        picks_some: bool,
        cwds: &Folders,
    ) -> bool {
        let access = match role {
            Use::Read => Access::read(),
            Use::Write => Access::write(Change::Unknown),
            Use::MaybeWrite => Access::write(Change::Unknown).basis(Basis::Possible),
            Use::Delete => Access::delete().recoverable(call.is(|program| program.recoverable)),
            Use::MaybeRead => {
                self.named_by_pathspec(word, cwds);
                return false;
            }
            _ => return false,
        };
        match word.known().map(Pathspec::new) {
            None => self.file(&access.recursive(true), word, cwds),
            Some(spec) if spec.excludes && picks_some => {}
            Some(spec) => self.picked_files(call, access, &spec, cwds),
        }
        true
    }

    fn picked_files(&mut self, call: &Invocation<'_>, access: Access, spec: &Pathspec<'_>, cwds: &Folders) {
        let (path, names) = if spec.excludes { (".", None) } else { spec.tree() };
        let cwds = &if spec.from_top { self.top_levels(cwds) } else { cwds.clone() };
        let is_file = path == spec.glob
            && !path.ends_with(['/', '.'])
            && self
                .folders_at(path, cwds)
                .iter()
                .all(|place| self.recorder.entry_now(place) != Entry::Folder);
        if is_file {
            return self.recorder.path(&access, path, cwds);
        }
        let filter = Filter {
            include: names.into_iter().collect(),
            exclude_folders: NameGlob::new(".git").into_iter().collect(),
            skips_hidden: call.is(|program| program.skips_hidden) && path == spec.glob,
            ..Filter::default()
        };
        // What is restored from a commit need not be on the disk now.
        let restores = access.only_writes();
        self.recorder.path(&access.filtered(filter).adding_unseen(restores), path, cwds);
    }

    /// A pathspec among revisions. A folder is not taken whole, since git shows only the files that it tracks.
    fn named_by_pathspec(&mut self, word: &Value, cwds: &Folders) {
        let Some(spec) = word.known().map(Pathspec::new).filter(|spec| !spec.excludes) else { return };
        let cwds = &if spec.from_top { self.top_levels(cwds) } else { cwds.clone() };
        let name = spec.glob.rsplit('/').next().filter(|name| !matches!(*name, "*" | "**"));
        let read = Access::read().basis(Basis::Possible);
        match spec.tree().0 {
            path if path == spec.glob && path != word.text => self.recorder.path(&read, path, cwds),
            path if path != spec.glob
                && let Some(name) = name.and_then(NameGlob::new) =>
            {
                self.recorder.path(
                    &read.filtered(Filter { include: vec![name], ..Filter::default() }),
                    path,
                    cwds,
                )
            }
            _ => {}
        }
    }

    /// Given two paths that are not both in a repository, `git diff` reads all their files, tracked or not.
    pub(super) fn compare_folders(&mut self, call: &Invocation<'_>, cwds: &Folders) {
        let [a, b] = call.operands.as_slice() else { return };
        let may_be_outside =
            |path: &Value| path.text.starts_with('/') || path.text.split('/').any(|name| name == "..");
        let is_outside =
            may_be_outside(a) || may_be_outside(b) || cwds.iter().any(|cwd| self.repository(cwd).is_none());
        if is_outside && [a, b].iter().any(|path| self.is_on_disk(path, cwds)) {
            [a, b].iter().for_each(|path| self.file(&Access::read().recursive(true), path, cwds));
        }
    }

    /// Whether `git checkout` is given files, which it overwrites, and not just a branch.
    pub(super) fn checks_out_files(&self, call: &Invocation<'_>, cwds: &Folders) -> bool {
        let is_path = |word: &&Value| {
            let ending = word.text.rsplit_once('.').map(|(_, ending)| ending);
            word.text.starts_with(':')
                || word.text.ends_with('/')
                || word.text.contains(['*', '?', '['])
                || ending
                    .is_some_and(|ending| ending.chars().all(|c| c.is_ascii_alphabetic()) && ending != "x")
                || self.is_on_disk(word, cwds)
        };
        let starts_branch =
            ["-b", "-B", "--orphan", "--detach", "--track"].iter().any(|flag| call.flag(flag));
        let after_dashes = call.args.iter().skip_while(|word| word.known() != Some("--")).nth(1);
        after_dashes.is_some()
            || call.flag("--patch")
            || !starts_branch && (call.operands.len() > 1 || call.operands.iter().any(is_path))
    }

    pub(super) fn is_on_disk(&self, path: &Value, cwds: &Folders) -> bool {
        let is_there = |place: &str| {
            matches!(self.recorder.entry_now(place), Entry::File | Entry::Folder)
                || self.recorder.changes(place)
        };
        self.folders_at(&path.text, cwds).iter().any(|place| is_there(place))
    }
}

/// A push under the name of each branch that it may change.
pub(super) fn push_readings(call: &Invocation<'_>) -> impl Iterator<Item = impl Iterator<Item = Word>> {
    let mut destinations: Vec<_> =
        call.values(Use::Refspec).map(|word| Refspec::new(word).destination()).collect();
    if destinations.is_empty() && !call.flag("--tags") {
        destinations.push(None);
    }
    let remote = call.values(Use::Remote).last().map_or_else(|| "origin".into(), Value::word);
    destinations.into_iter().map(move |destination| {
        // After `--`, a word that is not known cannot be an option.
        let escaped = ["--".into(), destination.unwrap_or_else(|| Word::computed(""))];
        call.path().chain([remote.clone()]).chain(call.flags()).chain(escaped)
    })
}
