//! What a permitted command may touch, in a form that a sandbox can enforce.

mod oracle;
mod reach;
mod survey;

use std::{
    io,
    path::{Path, PathBuf},
};

use cap_pattern::{Capability, Kind, Pattern};
use ifc_lattice::Mark;

use self::oracle::Oracle;
use crate::{Action, Authorizer, Error, Permit, journal::Draft, session::Change, written::WrittenTexts};

/// What a program may do with a file, or with all that is in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Nothing.
    Hidden,
    /// Read it, and run it.
    Read,
    /// Also change it, and delete it.
    Write,
}

/// How much of the network a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// None.
    Closed,
    /// The call was permitted to reach some hosts, but others are not allowed.
    SomeHosts,
    /// All.
    Open,
}

/// The bounds of one permitted command: what the policy allows without a prompt in the session's present state,
/// and what the call itself was permitted.
#[derive(Debug)]
pub struct Confinement {
    command: Vec<String>,
    folder: PathBuf,
    places: Vec<(PathBuf, Access)>,
    network: Network,
    creatable: Vec<Pattern>,
    is_required: bool,
    marks: Vec<Mark>,
}

impl Confinement {
    /// The program that was permitted, and its arguments.
    pub fn command(&self) -> &[String] {
        &self.command
    }

    /// The folder that it runs in.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Each place whose access differs from that of the folder that holds it, outermost first. The rest is hidden.
    pub fn places(&self) -> &[(PathBuf, Access)] {
        &self.places
    }

    /// How much of the network it may use.
    pub fn network(&self) -> Network {
        self.network
    }

    /// Restricted names that do not exist yet, and that the program could create in a writable place.
    pub fn creatable(&self) -> &[Pattern] {
        &self.creatable
    }

    /// Whether the policy sets `require_confinement`.
    pub fn is_required(&self) -> bool {
        self.is_required
    }

    /// The outermost places with at least this access, as capabilities.
    fn roots(&self, least: Access, kind: Kind) -> Vec<Capability> {
        let mut roots: Vec<&Path> = Vec::new();
        for (path, _) in self.places.iter().filter(|(_, access)| *access >= least) {
            if roots.last().is_none_or(|root| !path.starts_with(root)) {
                roots.push(path);
            }
        }
        roots.iter().map(|root| Capability::tree(kind, root.to_string_lossy())).collect()
    }
}

/// Why a command's bounds could not be worked out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfinementError {
    /// The call is not exactly one command.
    #[error("this call of `{0}` is not one command of a tool that is declared with `shell`")]
    NotACommand(String),
    /// There are too many files to go through.
    #[error("the places that the policy allows hold more than {0} files to sort out: allow narrower ones")]
    TooManyFiles(usize),
    /// A folder could not be gone through.
    #[error("cannot list {}: {cause}", folder.display())]
    #[non_exhaustive]
    Unlisted {
        /// Which one.
        folder: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The session failed.
    #[error(transparent)]
    Session(#[from] Error),
}

impl Action {
    /// Running a program with arguments, in the workspace. No tool needs to be declared for it.
    pub fn command(words: &[impl AsRef<str>]) -> Action {
        let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
        Action::new(authz_policy::COMMAND_TOOL, serde_json::json!({"command": words}))
    }
}

impl Permit {
    /// Works out the bounds of this permit's command from the files that are on disk now. It changes nothing.
    ///
    /// `provided` are absolute paths that programs need in order to run, which may be read with no `allow` rule.
    /// With `hide_labelled`, a file is hidden if it has a label, other than `untrusted`, that the call lacks.
    #[doc(hidden)]
    pub fn confinement(
        &self,
        provided: &[PathBuf],
        hide_labelled: bool,
    ) -> Result<Confinement, ConfinementError> {
        let (session, rules) = (&*self.authz.session, &self.authz.runtime().rules);
        let call = session.inspect(|state| {
            Ok(rules.understand(self.tool(), self.args(), &WrittenTexts { session, state }))
        })?;
        let (command, folder) =
            rules.command(&call).ok_or_else(|| ConfinementError::NotACommand(self.tool().into()))?;
        let mut oracle = Oracle::new(self, &call, hide_labelled)?;
        let places = survey::places(&mut oracle, rules.workspace().as_ref(), provided)?;
        Ok(Confinement {
            command,
            folder: folder.into(),
            network: oracle.network()?,
            creatable: oracle.creatable(&places)?,
            places,
            is_required: rules.requires_confinement(),
            marks: oracle.marks,
        })
    }

    /// Records that the command is about to run within these bounds. The labels of all that it could read reach
    /// the session, and all that it could write, however it ends.
    #[doc(hidden)]
    pub fn enter(&mut self, confinement: &Confinement) -> Result<(), Error> {
        let Confinement { marks, places, network, .. } = confinement;
        let writable = places.iter().filter(|(_, access)| *access == Access::Write).count();
        self.authz.session.record(|| Draft {
            agent: &self.authz.caller.agent,
            tool: self.tool(),
            label: Some(marks.iter().cloned().collect()),
            reasons: vec![format!("{writable} writable places; network: {network:?}")],
            ..Draft::of("confine", vec![Change::Observed(marks.clone())])
        })?;
        let aftermath = &mut self.leave.aftermath;
        // `finish` looks here for labels that others add meanwhile. It must not find those of hidden files.
        for root in confinement.roots(Access::Read, Kind::FileRead) {
            if stored_labels(&self.authz, &root, marks)?.is_empty() {
                aftermath.reads.push(root);
            }
        }
        aftermath.writes.extend(confinement.roots(Access::Write, Kind::FileWrite));
        aftermath.marks.extend(marks.iter().cloned());
        aftermath.marks.sort();
        aftermath.marks.dedup();
        aftermath.label_files(&self.authz, &[])
    }
}

/// The labels that what `read` can see was written under, apart from those that are `known`.
fn stored_labels(authz: &Authorizer, read: &Capability, known: &[Mark]) -> Result<Vec<Mark>, Error> {
    let mut labels = Vec::new();
    authz.runtime().shared.current(|shared| shared.add_labels(&authz.caller.realm, [read], &mut labels))?;
    Ok(labels.into_iter().map(|label| label.mark).filter(|mark| !known.contains(mark)).collect())
}
