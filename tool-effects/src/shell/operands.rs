//! The effects of a program's words, by their roles.

use super::hosts::{is_curl_glob, remote_path};
use super::invocation::Invocation;
use super::scripts::COMPILED;
use super::settings::{is_name, is_plain_git_setting, is_plain_ssh_option};
use super::state::State;
use super::value::{Rest, Value};
use super::{Outcome, Shell};
use crate::languages::literals::could_be_path;
use crate::name_glob::NameGlob;
use crate::path::{Entry, Folders, is_within, join};
use crate::programs::Use;
use crate::recorder::{Access, Change, Filter};
use crate::{Basis, Doubt, LastWrite};

/// Which files a recursive program touches.
pub(super) fn filter(call: &Invocation<'_>) -> Filter {
    let glob = |value: &Value| NameGlob::new(value.known()?.trim_start_matches("**/"));
    let negated = |value: &&Value| value.text.starts_with('!');
    let left_out = || {
        call.values(Use::Include)
            .filter(negated)
            .filter_map(|value| glob(&value.after(1)))
            .chain(call.values(Use::ExcludeAny).filter_map(glob))
    };
    let include: Option<Vec<_>> =
        call.values(Use::Include).filter(|value| !negated(value)).map(glob).collect();
    let include = include.filter(|_| !call.flag("--iglob") && !call.flag("--glob-case-insensitive"));
    // grep reads the files that no glob matches, unless the first one includes.
    let first =
        call.uses.iter().map(|(role, _)| *role).find(|role| matches!(role, Use::Include | Use::Exclude));
    let include = include.filter(|_| first != Some(Use::Exclude));
    // These types of ripgrep's name hidden files, such as `.env`.
    let picks_hidden = ["sh", "zsh", "all"].iter().any(|name| call.is_given("--type", name));
    let as_written = |value: &Value| NameGlob::new(value.known()?);
    // The last glob that matches decides, so one that is not modelled may take back any exclusion.
    let is_final = include.is_some() || call.values(Use::Include).all(|value| negated(&value));
    let excluded =
        |role| call.values(role).filter_map(as_written).chain(left_out()).filter(|_| is_final).collect();
    Filter {
        // A glob can pick hidden files, so one that is not modelled may pick any.
        skips_hidden: include.is_some() && !picks_hidden && call.is(|program| program.skips_hidden),
        include: include.unwrap_or_default(),
        exclude: excluded(Use::Exclude),
        exclude_folders: excluded(Use::ExcludeFolder),
        follows_links: call.is(|program| program.follows_links),
        ..Filter::default()
    }
}

impl Shell<'_, '_> {
    pub(super) fn file(&mut self, access: &Access, path: &Value, cwds: &Folders) {
        if let Some(shorter) = path.without_number() {
            self.file(&access.clone().basis(Basis::Possible), &shorter, cwds);
        }
        match (path.stand_in(), &path.rest) {
            (Some(path), _) if path.is_empty() => {}
            (Some(path), _) => self.recorder.path(access, &path, cwds),
            (_, Rest::Below(filter)) => {
                let filter = Filter { opens_links: true, ..(**filter).clone() };
                self.recorder.path(&access.clone().filtered(filter), &path.text, cwds)
            }
            _ => self.recorder.unknown_path(access, &Doubt::ComputedPath),
        }
    }

    /// Each resolved path that `path` may mean. Empty if that is not known.
    pub(super) fn folders_at(&self, path: &str, cwds: &Folders) -> Folders {
        let spelt: Folders = if path.starts_with('/') {
            Folders::from_buf([path.into()])
        } else {
            cwds.iter().map(|cwd| join(cwd, path).into()).collect()
        };
        if spelt.iter().any(|path| self.recorder.is_behind_new_link(path)) {
            Folders::new()
        } else {
            self.resolved(&spelt)
        }
    }

    pub(super) fn is_in_workspace(&self, path: &str, cwds: &Folders) -> bool {
        let places = self.folders_at(path, cwds);
        let is_inside = |place: &str| self.recorder.analyzer.roots().any(|root| is_within(place, root));
        !places.is_empty() && places.iter().all(|place| is_inside(place))
    }

    /// Records the effects of a call's words, and moves `state` to the folder that the program works in.
    pub(super) fn operands(
        &mut self,
        call: &Invocation<'_>,
        input: &Value,
        state: &mut State,
    ) -> Outcome<()> {
        let shell_cwds = self.resolved(&state.scope.cwds);
        let mut cwds = shell_cwds.clone();
        // To some programs a second folder is inside the first, and to others it takes its place.
        if let Some(second) = call.values(Use::Cwd).skip(1).find(|folder| !folder.text.starts_with('/')) {
            self.recorder.doubt(Doubt::option(call.name(), &second.text));
        }
        for folder in call.values(Use::Cwd) {
            self.file(&Access::read(), folder, &cwds);
            cwds = folder.stand_in().map(|path| self.folders_at(&path, &cwds)).unwrap_or_default();
            self.recorder.update_step(|step| step.cwds.clone_from(&cwds));
            state.scope.cwds.clone_from(&cwds);
        }
        let tree = call.is(|program| program.recursive).then(|| filter(call));
        let deep = |access: Access| tree.iter().cloned().fold(access, Access::filtered);
        let here = (call.lacks_path && call.is(|program| program.defaults_to_cwd))
            .then(|| (call.operand_use(usize::MAX), Value::new(".")));
        let appends = call.flag("-a");
        let pathspec_role = call.is(|program| program.pathspecs).then(|| call.operand_use(usize::MAX));
        let picks_some = pathspec_role.is_some() && self.picks_some_path(call, &cwds);
        if call.is(|program| program.compares) {
            self.compare_folders(call, &cwds);
        }
        for (at, (role, value)) in call.uses.iter().chain(&here).enumerate() {
            self.recorder.within_limits()?;
            self.other_meanings(call, *role, value, &cwds);
            if pathspec_role == Some(*role) && self.pathspec(call, *role, value, picks_some, &cwds) {
                continue;
            }
            let is_remote = call.is(|program| program.remote_paths) && remote_path(&value.text).is_some();
            let is_dash = value.known() == Some("-");
            match role {
                Use::Read | Use::Move | Use::Destination if is_remote => self.remote(value, &cwds),
                Use::Archive | Use::Patch | Use::Recipe if is_dash => {}
                Use::Read if is_dash && !self.is_on_disk(value, &cwds) => {}
                Use::Write if is_dash && call.is(|program| program.dash_is_output) => {}
                Use::Read
                    if call.is(|program| program.keyed)
                        && value.text.split_once('=').is_some_and(|(name, _)| is_name(name)) => {}
                Use::Read => self.file(&deep(Access::read()), value, &cwds),
                Use::List | Use::Patch | Use::Recipe => self.file(&Access::read(), value, &cwds),
                Use::Name => self.file(&Access::name(), value, &cwds),
                Use::Backup => self.backups(call, value, &cwds),
                Use::Database => self.database(value),
                Use::MaybeRead => self.maybe_read(value, Basis::Stated, &cwds),
                Use::MaybeWrite => {
                    self.file(&Access::write(Change::Unknown).basis(Basis::Possible), value, &cwds)
                }
                Use::Write if call.is(|program| program.compiles) && call.is_given("-o", &value.text) => {
                    self.file(&Access::write(Change::Replace(COMPILED.into())), value, &cwds)
                }
                Use::Write => self.file(&Access::write(Change::Unknown), value, &cwds),
                Use::Edit => [Access::read(), Access::write(Change::Edit(None))]
                    .into_iter()
                    .for_each(|access| self.file(&deep(access), value, &cwds)),
                Use::Touch => self.file(&deep(Access::write(Change::Keep)), value, &cwds),
                Use::Tee => self.file(&Access::write(Change::output(input.known(), appends)), value, &cwds),
                Use::Delete if call.is(|program| program.follows_links) => {
                    [Access::write(Change::Unknown), Access::delete()]
                        .into_iter()
                        .for_each(|access| self.file(&deep(access), value, &cwds))
                }
                Use::Delete => self.file(
                    &deep(Access::delete().recoverable(call.is(|program| program.recoverable))),
                    value,
                    &cwds,
                ),
                Use::Move => {
                    self.recorder.update_step(|step| step.moves = true);
                    let stays = |to: &Value| to.known().is_some_and(|to| self.is_in_workspace(to, &cwds));
                    let removal = Access::delete().recoverable(call.values(Use::Destination).any(stays));
                    for access in [Access::read().basis(Basis::Implied), removal] {
                        self.file(&deep(access), value, &cwds);
                    }
                }
                Use::Destination | Use::Link => self.copy_to(call, *role, value, tree.as_ref(), &cwds),
                Use::Archive if call.operand_use(0) == Use::Read => {
                    self.file(&Access::write(Change::Unknown), value, &shell_cwds)
                }
                Use::Archive => self.file(&Access::read(), value, &shell_cwds),
                Use::Url => self.download(call, value, &cwds),
                Use::Remote => self.remote(value, &cwds),
                Use::Host => self.host(value),
                Use::Package if value.text.contains("://") || value.text.starts_with("git@") => {
                    self.remote(value, &cwds)
                }
                Use::Package => self.maybe_read(value, Basis::Stated, &cwds),
                Use::Mount => self.mount(value, &cwds),
                Use::SshOption if !is_plain_ssh_option(value) => {
                    self.recorder.doubt(Doubt::option(call.name(), &value.text))
                }
                Use::LinkerFlags if value.known().is_none_or(|text| text.contains("-ext")) => {
                    self.recorder.doubt(Doubt::option(call.name(), &value.text))
                }
                Use::GitKey => {
                    let setting = call
                        .uses
                        .get(at + 1)
                        .map(|(_, set)| value.clone().followed_by(&Value::new("=")).followed_by(set));
                    if setting.is_some_and(|setting| !is_plain_git_setting(&setting)) {
                        self.recorder.doubt(Doubt::option(call.name(), &value.text));
                    }
                }
                Use::Data => self.sent(value, value.text.starts_with('@').then_some(1), &cwds),
                Use::Field => self.field(value, &cwds),
                Use::GitConfig if !is_plain_git_setting(value) => {
                    self.recorder.doubt(Doubt::option(call.name(), &value.text))
                }
                // Make evaluates these, and they can run a shell.
                Use::Variable if ["$(", "${", "!="].iter().any(|mark| value.text.contains(mark)) => {
                    self.recorder.doubt(Doubt::option(call.name(), &value.text))
                }
                Use::Variable => value
                    .text
                    .split_once('=')
                    .into_iter()
                    .for_each(|(name, _)| self.check_variable(name, &value.after(name.len() + 1), state)),
                _ => {}
            }
        }
        if call.is(|program| program.extracts) {
            self.recorder.path(
                &Access::write(Change::Unknown).recursive(true).adding_unseen(true),
                ".",
                &cwds,
            );
        }
        if call.operand_use(usize::MAX) == Use::Unknown {
            self.unknown_operands(call.unknown_words, &cwds)?;
        }
        self.recipes(call, input, &cwds)
    }

    /// What some programs make of a path besides: several names, a host, or a longer name.
    fn other_meanings(&mut self, call: &Invocation<'_>, role: Use, value: &Value, cwds: &Folders) {
        if matches!(role, Use::Url | Use::Read)
            && call.is(|program| program.globs)
            && is_curl_glob(&value.text)
        {
            self.recorder.doubt(Doubt::option(call.name(), &value.text));
        }
        if role == Use::Archive
            && remote_path(&value.text).is_some()
            && call.flag("-f")
            && !call.flag("--force-local")
        {
            self.remote(value, cwds);
        }
        if let Some(extension) = call.get(|program| program.extension.as_ref())
            && matches!(role, Use::Write | Use::Archive)
            && !value.text.ends_with(extension)
            && value.text != "-"
        {
            // Unzip expands a glob in the archive's name itself.
            if value.text.contains(['*', '?', '[']) {
                self.recorder.doubt(Doubt::option(call.name(), &value.text));
            }
            let access = if role == Use::Write { Access::write(Change::Unknown) } else { Access::read() };
            self.file(
                &access.basis(Basis::Implied),
                &value.clone().followed_by(&Value::new(extension)),
                cwds,
            );
        }
    }

    /// Searches the files of commands that the session wrote, or that the call itself gives.
    fn recipes(&mut self, call: &Invocation<'_>, input: &Value, cwds: &Folders) -> Outcome<()> {
        for recipe in
            call.values(Use::Recipe).filter(|path| path.text == "-" || path.text.starts_with("/dev/"))
        {
            match input.known().filter(|_| matches!(&*recipe.text, "-" | "/dev/stdin")) {
                Some(text) => self.hidden_in_text(text)?,
                None => self.recorder.doubt(Doubt::unknown_script(call.name())),
            }
        }
        let usual = call.get(|program| program.recipes.as_ref()).into_iter().flatten().map(Value::new);
        for recipe in usual.chain(call.values(Use::Recipe).cloned()) {
            let places = self.folders_at(&recipe.text, cwds);
            let versions: Vec<_> = places.iter().flat_map(|place| self.recorder.versions(place)).collect();
            for version in versions {
                if let LastWrite::Text(text) = version {
                    self.hidden_in_text(&text)?;
                }
            }
        }
        Ok(())
    }

    /// The copy of each edited file that `sed -i.bak` keeps.
    fn backups(&mut self, call: &Invocation<'_>, suffix: &Value, cwds: &Folders) {
        let Some(suffix) = suffix.known() else {
            return self.file(&Access::write(Change::Unknown), suffix, cwds);
        };
        for file in call.values(Use::Edit) {
            let backup = match file.rest {
                // A `*` stands for the file's name, so the backup may be anywhere.
                _ if suffix.contains('*') => Value::new(suffix).filled("*", file),
                Rest::Below(_) if !suffix.contains('/') => continue,
                _ => file.clone().followed_by(&Value::new(suffix)),
            };
            self.file(&Access::write(Change::Unknown), &backup, cwds);
        }
    }

    /// A word that may be a path, as in `--file=x`, `@x` or `HEAD:x`. With `Stated`, a file that is there and lies
    /// outside the workspace needs an allow.
    pub(super) fn maybe_read(&mut self, word: &Value, at_most: Basis, cwds: &Folders) {
        // To the AWS command line, all that follows is a path, relative or not.
        if let Some((_, path)) = word.text.split_once("file://").or(word.text.split_once("fileb://")) {
            let path = self.recorder.analyzer.expand_home(path).unwrap_or(path.into());
            self.recorder.path(&Access::read().basis(Basis::Possible), &path, cwds);
        }
        if word.text.contains("://") {
            return self.recorder.url(&word.text, Basis::Possible);
        }
        let Some(text) = word.known() else {
            return self.file(&Access::read().basis(Basis::Possible), word, cwds);
        };
        let tail = text.split_once(['=', ':']).map(|(_, tail)| tail);
        for path in std::iter::once(text)
            .chain(tail)
            .map(|path| path.trim_start_matches('@'))
            .filter(|path| could_be_path(path))
        {
            let is_there =
                |place: &str| self.recorder.place(place).is_some_and(|place| place.entry != Entry::Missing);
            let is_outside = at_most == Basis::Stated
                && !self.is_in_workspace(path, cwds)
                && self.folders_at(path, cwds).iter().any(|place| is_there(place));
            self.recorder.path(
                &Access::read().basis(if is_outside { at_most } else { Basis::Possible }),
                path,
                cwds,
            );
        }
    }

    /// `host:container[:ro]`, or `source=host,…`. A name without a slash is a volume.
    fn mount(&mut self, value: &Value, cwds: &Folders) {
        let source =
            value.text.split(',').find_map(|part| part.strip_prefix("source=").or(part.strip_prefix("src=")));
        let Some(path) = source.or(value.text.split_once(':').map(|(path, _)| path)) else {
            if value.known().is_none() {
                self.file(&Access::read(), value, cwds);
            }
            return;
        };
        let is_read_only = value.text.split([':', ',']).any(|part| matches!(part, "ro" | "readonly"));
        if path.starts_with(['/', '.']) {
            self.recorder.path(&Access::read().recursive(true), path, cwds);
            if !is_read_only {
                self.recorder.path(&Access::write(Change::Keep), path, cwds);
            }
        }
    }
}
