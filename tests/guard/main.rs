//! The facade, used as a framework would use it.
#![cfg(test)]

mod approvals;
mod attacks;
mod bad_input;
mod budgets;
mod coding_agents;
mod commands;
mod conditions;
mod conversation;
mod delegation;
mod directives;
mod durable_forms;
mod evaluator;
#[path = "../common/expect.rs"]
mod expect;
mod facts;
mod field_cases;
mod flows;
mod hooks;
mod inference;
mod joins;
mod lasting;
mod limits;
mod listing;
mod manual;
mod meaning;
mod messages;
mod modes;
mod namespaces;
mod presets;
mod processes;
mod provenance;
mod quick_resume;
mod reloading;
mod resuming;
mod rings;
mod scanning;
mod streams;
mod support;
mod tickets;
mod tokens;
mod traces;
mod wording;
