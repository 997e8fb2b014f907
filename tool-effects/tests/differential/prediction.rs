//! What the analyzer says of a line, and what of an observation that leaves out.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cap_pattern::{Extent, Kind, Pattern};
use serde_json::json;
use tool_effects::{Analyzer, Effect, Effects, NothingWritten, Role, ToolSpec};

use crate::fixture::NAMES;
use crate::sandbox::Observed;

/// Programs that another starts by itself, as a part of the work for which it is trusted.
const HELPERS: [(&str, &str); 8] = [
    ("git", "git true sh git-upload-pack git-upload-archive"),
    ("tar", "sh gzip bzip2 xz zstd"),
    ("patch", "sh ed"),
    // What `/etc/profile` runs in a login shell.
    ("bash", "id"),
    ("egrep", "grep"),
    ("fgrep", "grep"),
    ("xargs", "echo"),
    ("flock", "sh bash"),
];

/// Each file of the fixture is watched, so a search must find every one that a recursive program touches.
static WATCHED: LazyLock<Vec<Pattern>> =
    LazyLock::new(|| NAMES.split(',').map(|name| format!("file:*:**/{name}").parse().unwrap()).collect());

pub(crate) struct Prediction {
    pub(crate) line: String,
    pub(crate) folder: PathBuf,
    effects: Effects,
}

impl Prediction {
    /// Gives nothing if the line is not understood.
    pub(crate) fn of(line: String, folder: PathBuf) -> Option<Self> {
        let analyzer = Analyzer::builder(folder.join("ws")).home(folder.join("home")).build().unwrap();
        let bash = ToolSpec::new().arg(Role::Shell, "command".parse().unwrap());
        let effects =
            analyzer.watch(WATCHED.clone()).effects(Some(&bash), &json!({"command": line}), &NothingWritten);
        effects.ok().filter(|effects| effects.doubts().is_empty()).map(|effects| Self {
            line,
            folder,
            effects,
        })
    }

    pub(crate) fn surprises(&self, observed: &Observed) -> Vec<String> {
        let started = observed
            .started
            .iter()
            .filter(|name| !self.may_start(name))
            .map(|name| format!("started {name}"));
        let files = [
            ("read", &observed.read, Self::may_read as fn(&Self, &Path) -> bool),
            ("wrote", &observed.written, |this, path| this.may_change(Kind::FileWrite, path)),
            ("deleted", &observed.deleted, Self::may_delete),
            ("made", &observed.new_folders, Self::may_make_folder),
        ];
        let files = files.into_iter().flat_map(|(verb, paths, is_predicted)| {
            paths
                .iter()
                .filter(move |path| !is_predicted(self, path))
                .map(move |path| format!("{verb} {}", path.display()))
        });
        started.chain(files).collect()
    }

    fn runs(&self, name: &str) -> bool {
        let mut programs = self.effects.iter().filter_map(|effect| effect.capability().words().first());
        programs.any(|program| program.text().rsplit('/').next() == Some(name))
    }

    fn may_start(&self, name: &str) -> bool {
        self.runs(name)
            || HELPERS.iter().any(|(program, helpers)| {
                helpers.split(' ').any(|helper| helper == name) && self.runs(program)
            })
    }

    /// Git is trusted with its own folder and with the files that it tracks or may be about to.
    fn may_read(&self, path: &Path) -> bool {
        let is_gits = self.runs("git") && path.starts_with("ws") && !path.ends_with(".env");
        let is_ignore_file =
            path.ends_with(".gitignore") && ["rg", "fdfind", "tree"].iter().any(|name| self.runs(name));
        // Some programs open a file to read it before they replace it.
        is_gits
            || is_ignore_file
            || [Kind::FileRead, Kind::FileWrite].into_iter().any(|kind| self.covers(kind, path))
    }

    fn may_change(&self, kind: Kind, path: &Path) -> bool {
        self.effects.steps().iter().any(|step| step.writes_unknown())
            || self.runs("git") && path.iter().any(|name| name == ".git")
            || self.covers(kind, path)
            // The temporary file of an edit that failed.
            || self.runs("sed") && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"sed"))
            // These may remove their destination first, which a copy that fails then leaves missing.
            || (self.runs("install") || self.line.contains("--remove-destination")) && self.covers(Kind::FileWrite, path)
    }

    /// Git removes a folder with the last file in it.
    fn may_delete(&self, path: &Path) -> bool {
        self.may_change(Kind::FileDelete, path) || self.runs("git") && self.is_inside(Kind::FileDelete, path)
    }

    /// A folder may be made to hold what is written.
    fn may_make_folder(&self, path: &Path) -> bool {
        self.may_change(Kind::FileWrite, path) || self.is_inside(Kind::FileWrite, path)
    }

    /// Whether some effect of this kind lies in the folder.
    fn is_inside(&self, kind: Kind, folder: &Path) -> bool {
        self.of_kind(kind)
            .any(|effect| Path::new(effect.capability().target()).starts_with(self.folder.join(folder)))
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(move |effect| effect.capability().kind() == kind && !effect.is_name_only())
    }

    fn covers(&self, kind: Kind, path: &Path) -> bool {
        let is_watched = NAMES.split(',').any(|name| path.ends_with(name));
        let path = self.folder.join(path);
        // A number that is only known when the command runs is predicted as 0.
        let lettered = |path: &Path| path.to_string_lossy().replace(|c: char| c.is_ascii_digit(), "");
        self.of_kind(kind).any(|effect| {
            let target = Path::new(effect.capability().target());
            let is_whole_tree =
                effect.capability().extent() == Extent::Tree && !(effect.is_searched() && is_watched);
            path == target
                || target.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'0'))
                    && lettered(&path) == lettered(target)
                || is_whole_tree && path.starts_with(target)
        })
    }
}
