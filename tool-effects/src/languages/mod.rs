//! The little that is read from code in languages other than shell.

pub(crate) mod awk;
pub(crate) mod jq;
pub(crate) mod literals;
pub(crate) mod patch;
pub(crate) mod sed;
pub(crate) mod sql;
