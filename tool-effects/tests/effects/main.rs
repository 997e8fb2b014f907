//! What calls are found to do, judged through a small model of a policy.
#![cfg(test)]

mod arguments;
mod bash;
mod commands;
mod destinations;
mod everyday;
mod git;
mod infrastructure;
mod limits;
mod options;
mod order;
mod patches;
mod paths;
mod readings;
mod rules;
mod scripts;
mod syntax;
