use std::{path::PathBuf, time::Duration};

pub(super) use agent_authz::BoxError;

/// Why a model could not be fetched, loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// A name, a URL or a number cannot be used.
    #[error("{0}")]
    Setting(String),
    /// A file could not be fetched from the hub.
    #[error("cannot fetch {url}: {cause}")]
    #[non_exhaustive]
    Download {
        /// Where it was looked for.
        url: String,
        /// What went wrong.
        cause: BoxError,
    },
    /// A file is missing or damaged, or is of a kind of model that cannot run here.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: BoxError,
    },
    /// The text is past the limit, and was not read.
    #[error("the text has {bytes} bytes, and a model reads at most {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// It took longer than its timeout.
    #[error("the model did not finish within {0:?}")]
    Timeout(Duration),
    /// The computation failed.
    #[error("the model failed: {0}")]
    Failed(BoxError),
}

impl ModelError {
    pub(super) fn file(path: impl Into<PathBuf>, cause: impl Into<BoxError>) -> ModelError {
        ModelError::File { path: path.into(), cause: cause.into() }
    }

    pub(super) fn failed(cause: candle_core::Error) -> ModelError {
        ModelError::Failed(cause.into())
    }
}
