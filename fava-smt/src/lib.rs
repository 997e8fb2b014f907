#![doc = include_str!("../README.md")]

mod encoding;
mod engine;
mod history;
// The facade's prover fills this model, and the two are released together.
#[doc(hidden)]
pub mod proof;
mod query;
mod slice;
mod solver;
mod witness;

pub use engine::Z3Engine;
