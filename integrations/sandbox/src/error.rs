use std::io;

use agent_authz::{ConfinementError, Pattern};

/// Something that the policy says, and that the sandbox cannot enforce on this run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Gap {
    /// This machine has no working bubblewrap, for the reason given.
    #[error("nothing is confined, since bubblewrap does not work here: {0}")]
    Unconfined(String),
    /// The command needs the network, and gets all of it.
    #[error("the command needs the network, which cannot be limited to the hosts that are allowed")]
    AnyHost,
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
    /// The process could not be started or waited for.
    #[error("cannot run the command: {0}")]
    Process(#[source] io::Error),
}
