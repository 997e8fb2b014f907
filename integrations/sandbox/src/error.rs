use std::io;

use agent_authz::{ConfinementError, Pattern};

/// Something that the policy says, and that the sandbox cannot enforce on this run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Gap {
    /// This machine has no working bubblewrap, for the reason given.
    #[error("nothing is confined, since bubblewrap does not work here: {0}")]
    Unconfined(String),
    /// The command gets the whole network, since this machine has no `python3` to connect it to the proxy.
    #[error("the network cannot be limited to the hosts that are allowed, since the system has no python3")]
    AnyHost,
    /// The command names a URL on this host, of which only some paths are allowed. HTTPS hides paths from the proxy.
    #[error("any path on {0} can be reached over HTTPS, though only some are allowed")]
    AnyPath(String),
    /// What exists is protected, but a new file could be given this restricted name.
    #[error("a new file could be created that matches `{0}`")]
    NewFile(Pattern),
}

/// Why a command was not run, or why its output must not be shown.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy demands what this machine cannot do.
    #[error("the policy sets `require_confinement`, but {0}")]
    Required(Gap),
    /// The command was allowed only to run confined, which this machine cannot do.
    #[error("the command is allowed only if it runs confined, but {0}")]
    Needed(Gap),
    /// bubblewrap takes only so many mounts.
    #[error(
        "the policy singles out {places} files and folders, and the limit is {limit}: name whole folders"
    )]
    #[non_exhaustive]
    TooManyPlaces {
        /// How many mounts it would take.
        places: usize,
        /// How many there can be.
        limit: usize,
    },
    /// The command's bounds could not be worked out.
    #[error(transparent)]
    Bounds(#[from] ConfinementError),
    /// The run, or its outcome, could not be recorded.
    #[error(transparent)]
    Record(#[from] agent_authz::Error),
    /// The proxy, or the files that git needs in the sandbox, could not be set up.
    #[error("cannot set up the sandbox: {0}")]
    Setup(#[source] io::Error),
    /// The process could not be started or waited for.
    #[error("cannot run the command: {0}")]
    Process(#[source] io::Error),
}
