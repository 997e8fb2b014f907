#![doc = include_str!("../README.md")]

mod authority;
mod cache;
mod envelope;
mod error;
mod grant;
mod key;
mod key_file;
mod link;
mod narrowing;
mod patterns;
mod proof;
mod replay;
mod revocation;
mod time;
mod token;
mod verifier;

pub use authority::{Authority, Verified};
pub use error::{BoxError, Error, Limit, Malformed, Violation};
pub use grant::Grant;
pub use key::{Did, SigningKey};
pub use link::{Link, LinkId};
pub use proof::Call;
pub use replay::{MemoryReplayGuard, ReplayGuard};
pub use revocation::{MemoryRevocations, Revocations};
pub use token::Token;
pub use verifier::{Verifier, VerifierBuilder};
