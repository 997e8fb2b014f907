#![doc = include_str!("../README.md")]

mod chain;
mod checkpoint;
mod digest;
mod entry;
mod error;
mod key;
mod lines;
mod notary;
mod record;
mod store;
mod text;
mod verify;

pub use chain::{Chain, Head};
pub use checkpoint::Checkpoint;
pub use digest::{Digest, DigestKey};
pub use entry::{Entry, Frame};
pub use error::{Broken, Error, Fault};
pub use key::{Did, SigningKey};
pub use notary::Notary;
pub use record::{Excerpt, Record};
#[cfg(feature = "postgres")]
pub use store::PostgresStore;
#[cfg(feature = "sqlite")]
pub use store::SqliteStore;
pub use store::{Durability, FileStore, MemoryStore, Premise, Storage, Store, Vault};
pub use verify::{Report, Verifier};
