use fava_graph::GraphError;

/// Why a session could not be read or changed. The facade's error has a variant for each.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] audit_chain::Error),
    #[error(transparent)]
    Ledger(#[from] aid_lifecycle::Error),
    #[error("entry {entry} cannot be read: {cause}")]
    Unreadable { entry: u64, cause: String },
    #[error("an entry cannot be encoded: {0}")]
    Unwritable(String),
    #[error("{0} is gone from the vault")]
    Erased(&'static str),
    #[error("other writers keep winning the race to the chain")]
    Contended,
    #[error(transparent)]
    Graph(#[from] GraphError),
}
