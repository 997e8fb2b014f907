//! What a permitted command may touch, in a form that a sandbox can enforce.

use std::path::{Path, PathBuf};

use agent_authz::{Capability, ConfinementError, Error, Mark, Pattern, Permit, pattern::Kind};

use crate::{
    access::{Access, Network, Places},
    git::Repository,
    host,
    oracle::{Allow, Oracle},
    reach::NEW_NAME,
    reserved, survey,
};

/// The bounds of one permitted command: what the policy allows without a prompt in the session's present state,
/// and what the call itself was permitted.
#[derive(Debug)]
pub(crate) struct Confinement {
    /// The program that was permitted, and its arguments.
    pub(crate) command: Vec<String>,
    /// The folder that it runs in.
    pub(crate) folder: PathBuf,
    pub(crate) workspace: PathBuf,
    /// The paths that programs need, as they spell them.
    pub(crate) provided: Vec<PathBuf>,
    pub(crate) places: Places,
    /// The one that the workspace is in.
    pub(crate) repository: Option<Repository>,
    pub(crate) network: Network,
    pub(crate) hosts: Hosts,
    /// Restricted names that do not exist yet, and that the program could create in a writable place.
    pub(crate) creatable: Vec<Pattern>,
    /// Restricted folders that must exist while it runs, so that it cannot create them.
    pub(crate) reserved: Vec<PathBuf>,
    /// Whether the policy sets `require_confinement`.
    pub(crate) is_required: bool,
    /// The labels of all that it could read.
    marks: Vec<Mark>,
}

/// What the proxy needs to know beside the rules.
#[derive(Clone, Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) struct Hosts {
    /// The destinations that the call was permitted. That of `git push` is unknown.
    pub(crate) permitted: Vec<Capability>,
    /// What `allow` rules and people have allowed.
    pub(crate) allowed: Vec<Pattern>,
    /// Whether only hosts that somebody trusted has given may be reached.
    pub(crate) needs_vouching: bool,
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
        has_proxy: bool,
    ) -> Result<Confinement, ConfinementError> {
        let probe = permit.probe()?;
        let (command, folder) = probe
            .policy
            .command(&probe.call)
            .ok_or_else(|| ConfinementError::NotACommand(permit.tool().into()))?;
        let (folder, workspace) = (PathBuf::from(folder), Path::new(probe.policy.analyzer.workspace()));

        let repository = Repository::around(workspace);
        let mut provided = [provided, &host::base_interpreters(&[workspace, &folder])].concat();
        provided.extend(repository.iter().flat_map(|repository| repository.files_above(workspace)));
        let git_folder = repository.as_ref().map(|repository| repository.common_folder.as_path());
        let git_folder = git_folder.filter(|folder| !folder.starts_with(workspace));

        let mut oracle = Oracle::new(&probe, permit.verdict(), hide_labelled)?;
        for cache in host::caches() {
            let any_file = Capability::file(Kind::FileRead, cache.join(NEW_NAME).to_string_lossy());
            if oracle.offered.covers(&any_file) && oracle.allows(&any_file, Allow::Needed)? {
                provided.push(cache);
            }
        }
        let places = survey::places(&mut oracle, workspace, &provided, git_folder)?;
        let network = match has_proxy {
            true => Network::Proxied,
            false if oracle.needs_network() || oracle.allows_every_host()? => Network::Open,
            false => Network::Closed,
        };
        let hosts = Hosts {
            permitted: oracle.named.iter().filter(|named| named.kind() == Kind::Net).cloned().collect(),
            allowed: oracle.allowed_hosts(),
            needs_vouching: oracle.needs_vouching(),
        };
        let creatable = oracle.creatable(&places)?;
        // They clutter the workspace, which is worth it where the policy counts on the sandbox.
        let reserved = match probe.policy.allows_if_confined {
            true => reserved::named_by(&creatable, workspace, &mut oracle)?,
            false => Vec::new(),
        };
        Ok(Confinement {
            workspace: workspace.into(),
            reserved,
            command,
            folder,
            provided,
            creatable,
            places,
            repository,
            network,
            hosts,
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
