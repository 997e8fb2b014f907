#![doc = include_str!("../README.md")]

mod access;
mod bubblewrap;
mod confined;
mod confinement;
mod error;
mod git;
mod host;
mod listing;
mod oracle;
mod process;
#[cfg(target_os = "linux")]
mod proxy;
mod reach;
mod reserved;
mod sandbox;
mod setup;
mod survey;

pub use confined::{Confined, Output};
pub use error::{Error, Gap};
pub use sandbox::Sandbox;
