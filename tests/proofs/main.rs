//! The prover, against the real authorizer.
#![cfg(test)]

mod agreement;
mod counts;
mod diff;
mod lint;
mod oracle;
mod presets;
mod properties;
mod random;
mod support;
