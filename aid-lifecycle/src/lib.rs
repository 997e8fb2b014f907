#![doc = include_str!("../README.md")]

mod atomic;
mod attempt;
mod authority;
mod books;
mod boundary;
mod bundle;
mod controls;
mod crypto;
mod error;
mod intent;
mod key;
mod ledger;
mod lineage;
mod liveness;
mod machine;
mod messages;
#[cfg(test)]
mod model;
mod provider;
mod recovery;
mod request;
mod store;
mod time;

pub use atomic::{AtomicProvider, Records};
pub use authority::{Authority, Constraint, Frontier};
pub use boundary::Boundary;
pub use bundle::{Bundle, Evidence};
pub use crypto::LineageId;
pub use error::{BoxError, Error, Reason, Refusal, Stage};
pub use intent::{Intent, Once, Quota};
pub use key::{PublicKey, SigningKey};
pub use ledger::{Admission, Claim, Ledger, Reservation};
pub use lineage::{Lineage, Outcome, Receipt, Status};
pub use messages::{Bound, Capability, Confirmation, Invocation};
pub use provider::{Attestation, Delivery, Provider};
pub use request::{Actor, Request};
#[cfg(feature = "postgres")]
pub use store::PostgresStore;
#[cfg(feature = "sqlite")]
pub use store::SqliteStore;
pub use store::{Changes, MemoryStore, Store, View, Work};
// For `agent-authz`, whose permits take the boundary's steps in one process.
#[doc(hidden)]
pub use {attempt::Attempt, liveness::Liveness};

/// The version of the stored and signed formats.
const VERSION: u32 = 1;
