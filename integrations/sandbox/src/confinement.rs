//! What a permitted command may touch, in a form that a sandbox can enforce.

use std::path::{Path, PathBuf};

use agent_authz::{Capability, ConfinementError, Error, Mark, Pattern, Permit, pattern::Kind};

use crate::{
    access::{Access, Network},
    oracle::Oracle,
    survey,
};

/// The bounds of one permitted command: what the policy allows without a prompt in the session's present state,
/// and what the call itself was permitted.
#[derive(Debug)]
pub(crate) struct Confinement {
    /// The program that was permitted, and its arguments.
    pub(crate) command: Vec<String>,
    /// The folder that it runs in.
    pub(crate) folder: PathBuf,
    /// Each place whose access differs from that of the folder that holds it, outermost first. The rest is hidden.
    pub(crate) places: Vec<(PathBuf, Access)>,
    pub(crate) network: Network,
    /// Restricted names that do not exist yet, and that the program could create in a writable place.
    pub(crate) creatable: Vec<Pattern>,
    /// Whether the policy sets `require_confinement`.
    pub(crate) is_required: bool,
    /// The labels of all that it could read.
    marks: Vec<Mark>,
}

impl Confinement {
    /// Works out the bounds of the permit's command from the files that are on disk now. It changes nothing.
    ///
    /// `provided` are absolute paths that programs need in order to run, which may be read with no `allow` rule.
    /// With `hide_labelled`, a file is hidden if it has a label, other than `untrusted`, that the call lacks.
    pub(crate) fn of(
        permit: &Permit,
        provided: &[PathBuf],
        hide_labelled: bool,
    ) -> Result<Confinement, ConfinementError> {
        let probe = permit.probe()?;
        let (command, folder) = probe
            .policy
            .command(&probe.call)
            .ok_or_else(|| ConfinementError::NotACommand(permit.tool().into()))?;
        let mut oracle = Oracle::new(&probe, permit.verdict(), hide_labelled)?;
        let places = survey::places(&mut oracle, probe.policy.analyzer.workspace().as_ref(), provided)?;
        Ok(Confinement {
            command,
            folder: folder.into(),
            network: oracle.network()?,
            creatable: oracle.creatable(&places)?,
            places,
            is_required: probe.policy.requires_confinement,
            marks: oracle.marks,
        })
    }

    /// Records that the permit's command is about to run within these bounds.
    pub(crate) fn enter(&self, permit: &mut Permit) -> Result<(), Error> {
        let probe = permit.probe()?;
        let mut reads = Vec::new();
        // `finish` looks here for labels that others add meanwhile. It must not find those of hidden files.
        for root in self.roots(Access::Read, Kind::FileRead) {
            if probe.stored_labels(&root)?.iter().all(|mark| self.marks.contains(mark)) {
                reads.push(root);
            }
        }
        let writable = self.places.iter().filter(|(_, access)| *access == Access::Write).count();
        let description = format!("{writable} writable places; network: {:?}", self.network);
        permit.enter_sandbox(&self.marks, reads, self.roots(Access::Write, Kind::FileWrite), description)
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
