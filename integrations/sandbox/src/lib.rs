#![doc = include_str!("../README.md")]

mod access;
mod bubblewrap;
mod confinement;
mod error;
mod host;
mod oracle;
mod reach;
mod sandbox;
mod survey;

pub use error::{Error, Gap};
pub use sandbox::{Confined, Sandbox};
