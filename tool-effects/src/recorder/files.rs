//! From a path as it is spelt to file capabilities.

use std::sync::Arc;

use cap_pattern::{Capability, Kind};
use unicode_normalization::UnicodeNormalization;

use super::{Filter, Recorder};
use crate::destination::local_path;
use crate::path::{Entry, Folders, Place, join, normalize, resolve};
use crate::{Basis, Doubt, Effect, LastWrite, Limit};

/// After a call has made a link, the way to each `..` is resolved anew. With more, it may pass that link.
const MAX_PARENTS: usize = 32;

/// What is done to a path.
#[derive(Debug, Clone)]
pub(crate) struct Access {
    pub(super) kinds: &'static [Kind],
    pub(super) basis: Basis,
    change: Change,
    /// Set if a folder is taken with what it holds.
    pub(super) tree: Option<Filter>,
    /// Whether it adds files that cannot be seen beforehand, as unpacking an archive does.
    adds_unseen: bool,
    is_name_only: bool,
    /// Whether a removal loses nothing.
    is_recoverable: bool,
}

/// What a write does to a file's text.
#[derive(Debug, Clone)]
pub(crate) enum Change {
    Unknown,
    /// The text stays, as with `chmod`.
    Keep,
    Replace(Arc<str>),
    Append(Option<Arc<str>>),
    Edit(Option<Arc<str>>),
    /// The path becomes a symlink.
    Link,
}

impl Change {
    /// What sending a command's output to a file does.
    pub(crate) fn output(text: Option<&str>, appends: bool) -> Self {
        match text.map(Arc::from) {
            text if appends => Self::Append(text),
            text => text.map_or(Self::Unknown, Self::Replace),
        }
    }
}

impl Access {
    fn new(kinds: &'static [Kind], change: Change) -> Self {
        Self {
            kinds,
            basis: Basis::Stated,
            change,
            tree: None,
            adds_unseen: false,
            is_name_only: false,
            is_recoverable: false,
        }
    }

    pub(crate) fn read() -> Self {
        Self::new(&[Kind::FileRead], Change::Keep)
    }

    pub(crate) fn name() -> Self {
        Self { is_name_only: true, ..Self::read() }
    }

    pub(crate) fn write(change: Change) -> Self {
        Self::new(&[Kind::FileWrite], change)
    }

    pub(crate) fn delete() -> Self {
        Self::new(&[Kind::FileWrite, Kind::FileDelete], Change::Unknown)
    }

    pub(crate) fn basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    pub(crate) fn recursive(self, recursive: bool) -> Self {
        Self { tree: recursive.then(Filter::default), ..self }
    }

    pub(crate) fn filtered(self, filter: Filter) -> Self {
        Self { tree: Some(filter), ..self }
    }

    pub(crate) fn adding_unseen(self, adds_unseen: bool) -> Self {
        Self { adds_unseen, ..self }
    }

    pub(crate) fn recoverable(self, is_recoverable: bool) -> Self {
        Self { is_recoverable, ..self }
    }

    pub(crate) fn only_writes(&self) -> bool {
        self.kinds == [Kind::FileWrite]
    }

    pub(super) fn effect(&self, capability: Capability, basis: Basis) -> Effect {
        let Access { is_name_only, is_recoverable, .. } = *self;
        Effect { is_name_only, is_recoverable, ..Effect::new(capability, basis) }
    }

    pub(super) fn deletes(&self) -> bool {
        self.kinds.contains(&Kind::FileDelete)
    }

    /// Whether the path is a device through which nothing is stored or found.
    fn is_inert(&self, path: &str) -> bool {
        match path.strip_prefix("/dev/") {
            _ if self.deletes() || matches!(self.change, Change::Link) => false,
            Some("null" | "zero" | "stdout" | "stderr" | "tty" | "fd/1" | "fd/2" | "fd/63") => true,
            Some("stdin" | "fd/0" | "random" | "urandom") => self.kinds == [Kind::FileRead],
            _ => false,
        }
    }
}

impl Recorder<'_> {
    /// Resolves a tool's working folder, which may be relative to `start`.
    pub(crate) fn folder(&mut self, start: &str, path: &str) -> Arc<str> {
        self.doubt_windows_path(path);
        let resolved = self.analyzer.resolve_from(start, path).unwrap_or_else(|error| {
            self.doubt(Doubt::unresolved(path, error));
            normalize(&join(start, path))
        });
        resolved.into()
    }

    /// Records a path given to a tool, which may expand `~`, and may resolve `..` before it looks at the disk.
    pub(crate) fn tool_path(&mut self, access: &Access, path: &str, cwds: &Folders) {
        self.doubt_windows_path(path);
        let expanded = match path.get(..5).filter(|scheme| scheme.eq_ignore_ascii_case("file:")) {
            Some(_) => url::Url::parse(path).ok().and_then(|url| local_path(&url)).map(Into::into),
            None => self.analyzer.expand_home(path).ok(),
        };
        let Some(path) = expanded else {
            return self.unknown_path(access, &Doubt::unresolved(path, "its start names no known folder"));
        };
        self.path(access, &path, cwds);
        if path.contains("..") {
            cwds.iter().for_each(|cwd| self.absolute_path(access, &normalize(&join(cwd, &path))));
        }
        if !path.is_ascii() {
            // Given a name that is not there, some tools open the file that has it in another normal form.
            let forms = [path.nfc().collect::<String>(), path.nfd().collect()];
            let possible = access.clone().basis(Basis::Possible);
            forms.iter().filter(|form| **form != path).for_each(|form| self.path(&possible, form, cwds));
        }
    }

    /// Here it is one odd name in the working folder, but the tool may run on Windows or translate it.
    #[inline]
    fn doubt_windows_path(&mut self, path: &str) {
        let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        if has_drive || memchr::memchr(b'\\', path.as_bytes()).is_some() {
            self.doubt(Doubt::unresolved(path, "it may be a Windows path"));
        }
    }

    #[inline]
    pub(crate) fn path(&mut self, access: &Access, path: &str, cwds: &Folders) {
        if Limit::PathBytes.check(path.len()).is_err() {
            self.unknown_path(access, &Doubt::unresolved(path, "it is too long"));
        } else if path.starts_with('/') {
            self.absolute_path(access, path);
        } else if cwds.is_empty() {
            self.unknown_path(access, &Doubt::UnknownFolder);
        } else {
            cwds.iter().for_each(|cwd| self.absolute_path(access, &join(cwd, path)));
        }
    }

    pub(crate) fn unknown_path(&mut self, access: &Access, why: &Doubt) {
        for &kind in access.kinds {
            self.unknown(kind, access.basis, why.clone());
            if kind == Kind::FileWrite && access.basis == Basis::Stated {
                self.history.note_tree(self.current, "/");
            }
        }
    }

    /// Where an absolute path leads, if it can be followed.
    pub(crate) fn place(&self, path: &str) -> Option<Place> {
        resolve(&*self.analyzer.fs, path, true).ok()
    }

    fn absolute_path(&mut self, access: &Access, path: &str) {
        if access.is_inert(path) || self.within_limits().is_err() {
            return;
        }
        let fs = &*self.analyzer.fs;
        // Removing or replacing a symlink leaves its target alone.
        let follows = !access.deletes() && !matches!(access.change, Change::Link);
        let place = match resolve(fs, path, follows) {
            Ok(place) => place,
            Err(error) => return self.unknown_path(access, &Doubt::unresolved(path, error)),
        };
        if self.passes_new_link(path, &place, follows) {
            return self
                .unknown_path(access, &Doubt::unresolved(path, "the same call makes a link on its way"));
        }
        if place.through_link
            && let Ok(Place { path: name, entry: Entry::Link(_), .. }) = resolve(fs, path, false)
        {
            // A rule about `**/.env` binds a symlink of that name too.
            for &kind in access.kinds {
                self.push_effect(access.effect(Capability::file(kind, &name), Basis::Possible));
            }
        }
        if matches!(access.change, Change::Link) {
            self.links.entry(&place.path);
        }
        self.place_effects(access, &place);
    }

    /// Whether an absolute path is a symlink, on the disk or made by the call.
    pub(crate) fn is_link(&self, path: &str) -> bool {
        let place = resolve(&*self.analyzer.fs, path, false);
        place
            .is_ok_and(|place| matches!(place.entry, Entry::Link(_)) || self.links.get(&place.path).is_some())
    }

    pub(crate) fn is_behind_new_link(&self, path: &str) -> bool {
        !self.links.is_empty()
            && self.place(path).is_none_or(|place| self.passes_new_link(path, &place, true))
    }

    fn passes_new_link(&self, spelt: &str, place: &Place, follows: bool) -> bool {
        let is_link = |path: &str| self.links.at_or_above(path).any(|(link, ())| follows || path != link);
        let before_parent =
            |(at, _)| self.place(spelt.split_at(at).0).is_some_and(|place| is_link(&place.path));
        let parents = || spelt.match_indices("/..");
        !self.links.is_empty()
            && (is_link(&place.path) || parents().count() > MAX_PARENTS || parents().any(before_parent))
    }

    pub(super) fn place_effects(&mut self, access: &Access, place: &Place) {
        let of_own = (access.deletes() && self.has_made(place)).then(|| access.clone().recoverable(true));
        let access = of_own.as_ref().unwrap_or(access);
        let is_tree = access.tree.is_some() && !matches!(place.entry, Entry::File | Entry::Link(_));
        let exists = match place.entry {
            Entry::Unknown | Entry::Missing if self.written.last_write(&place.path) != LastWrite::Never => {
                Some(true)
            }
            Entry::Unknown => None,
            Entry::Missing => Some(false),
            _ => Some(true),
        };
        let is_visible = place.entry == Entry::Folder && !self.has_unseen_files(&place.path);
        let is_searched = is_tree && is_visible && !access.adds_unseen;
        for &kind in access.kinds {
            let capability = if is_tree {
                Capability::tree(kind, &place.path)
            } else {
                Capability::file(kind, &place.path)
            };
            let mut effect = Effect { exists, is_searched, ..access.effect(capability, access.basis) };
            effect.is_name_only &= place.entry != Entry::Folder && !is_tree;
            if kind == Kind::FileWrite && access.basis != Basis::Possible {
                effect.creates = place.entry == Entry::Missing
                    && exists == Some(false)
                    && !access.deletes()
                    && !matches!(access.change, Change::Edit(_));
                self.describe_write(&mut effect, &access.change, is_tree);
            }
            self.push_effect(effect);
            // What is not on this disk may be a file, which a rule on its name binds.
            if is_tree && place.entry != Entry::Folder {
                let file = access.effect(Capability::file(kind, &place.path), Basis::Possible);
                self.push_effect(Effect { exists, is_name_only: false, ..file });
            }
        }
        if is_tree && place.entry == Entry::Folder {
            self.search(access, &place.path, &place.path);
        }
        if is_tree {
            // The disk does not show yet what the call has put in the folder.
            for path in self.written_below(&place.path) {
                for &kind in access.kinds {
                    self.push_found(access, Capability::file(kind, &path), Basis::Possible);
                }
            }
            if access.adds_unseen {
                self.history.filled.entry(&place.path);
            }
        }
    }

    /// Records `access` to a file that lies in a tree.
    pub(super) fn push_found(&mut self, access: &Access, capability: Capability, basis: Basis) {
        self.push_effect(Effect { is_name_only: false, ..access.effect(capability, basis) });
    }

    fn describe_write(&mut self, effect: &mut Effect, change: &Change, is_tree: bool) {
        let path = effect.capability.target();
        let before = || match self.versions(path).as_slice() {
            [LastWrite::Text(text)] => Some(text.clone()),
            [LastWrite::Never] if effect.exists == Some(false) => Some("".into()),
            _ => None,
        };
        let fits = |text: &Arc<str>| Limit::CommandBytes.check(text.len()).is_ok();
        let (text, whole_text) = match change {
            Change::Unknown | Change::Link => (None, None),
            Change::Keep => (None, before().filter(|text| !text.is_empty())),
            Change::Replace(text) => (Some(text.clone()), Some(text.clone())),
            Change::Append(text) => {
                let joined =
                    before().zip(text.as_ref()).map(|(before, text)| format!("{before}{text}").into());
                (text.clone(), joined.filter(fits))
            }
            Change::Edit(text) => (text.clone(), None),
        };
        match change {
            Change::Keep => *self.history.touched.entry(path) = (),
            _ if is_tree => self.history.note_tree(self.current, path),
            _ => self.history.note_file(self.current, path, whole_text.clone()),
        }
        self.text_bytes += whole_text.as_ref().or(text.as_ref()).map_or(0, |text| text.len());
        effect.is_edit = matches!(change, Change::Append(_) | Change::Edit(_) | Change::Keep);
        (effect.text, effect.whole_text) = (text, whole_text);
    }
}
