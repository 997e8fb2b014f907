use std::{io, path::PathBuf};

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a gateway could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy is not valid.
    #[error(transparent)]
    Policy(#[from] agent_authz::PolicyError),
    /// The authorizer failed.
    #[error(transparent)]
    Authorizer(#[from] agent_authz::Error),
    /// A file is missing, or does not hold what it should.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: BoxError,
    },
    /// An upstream server did not start, or does not speak MCP.
    #[error("the server `{name}` did not start: {cause}")]
    #[non_exhaustive]
    Upstream {
        /// Its name.
        name: String,
        /// What went wrong.
        cause: BoxError,
    },
    /// The settings for access do not fit each other, or the address.
    #[error("{0}")]
    Access(String),
    /// The connection to the clients failed.
    #[error("cannot serve: {0}")]
    Serve(#[from] io::Error),
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, cause: impl Into<BoxError>) -> Error {
        Error::File { path: path.into(), cause: cause.into() }
    }
}
