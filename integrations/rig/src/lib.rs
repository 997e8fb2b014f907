#![doc = include_str!("../README.md")]

mod context;
mod guard;
mod output;
mod permits;

pub use guard::Guard;
