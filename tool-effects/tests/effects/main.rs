//! What calls are found to do, judged through a small model of a policy.
#![cfg(test)]

mod arguments;
mod bash;
mod commands;
mod destinations;
mod limits;
mod options;
mod order;
mod paths;
mod rules;
mod scripts;
