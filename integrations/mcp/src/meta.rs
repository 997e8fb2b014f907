//! The keys of a request's `_meta` that are ours. A model writes a call's arguments, and only the client writes these.

/// To the server: the key of an at-most-once effect.
pub(crate) const IDEMPOTENCY_KEY: &str = "agent-authz/idempotency-key";
/// From the client: the user's latest words.
pub(crate) const TASK: &str = "agent-authz/task";
/// From the client: anything that tells two turns with the same words apart.
pub(crate) const TURN: &str = "agent-authz/turn";
