/// Why an endpoint cannot be used, or why a service's answer is not terminal.
///
/// A boundary reports the second kind as the cause of an [`aid_lifecycle::Error::Provider`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL or the API key is unusable.
    #[error("cannot use this endpoint: {0}")]
    Endpoint(&'static str),
    /// The request or its answer was lost.
    #[error("no answer: {0}")]
    Transport(#[source] aid_lifecycle::BoxError),
    /// The service answered with an error that proves nothing.
    #[error("HTTP {status}: {message}")]
    #[non_exhaustive]
    Status {
        /// The status code.
        status: u16,
        /// The service's message.
        message: String,
    },
    /// The answer does not have the documented form.
    #[error("cannot read the service's answer: {0}")]
    Unreadable(#[from] serde_json::Error),
    /// The effect is under way, and may yet succeed or fail.
    #[error("{id} is still `{status}`")]
    #[non_exhaustive]
    Pending {
        /// The service's object.
        id: String,
        /// Its status.
        status: String,
    },
    /// The service cannot be made to promise that the attempt will have no effect.
    #[error("cannot fence the attempt: {0}")]
    Unfenced(&'static str),
    /// The request expects a state, and its tool has none.
    #[error("only a Stripe refund has a state to expect")]
    Stateless,
}
