#![doc = include_str!("../README.md")]

mod bubblewrap;
mod error;
mod host;
mod sandbox;

pub use error::{Error, Gap};
pub use sandbox::{Confined, Sandbox};
