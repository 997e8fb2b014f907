//! `evaluate`, with no authorizer around it.
#![cfg(test)]

mod cases;
mod fixture;
mod generate;
mod properties;
