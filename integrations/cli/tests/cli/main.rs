//! The `agent-authz` command, run as people run it.
#![cfg(test)]

mod agent;
mod approvals;
mod audit;
mod authoring;
mod effects;
mod extract;
mod gateway;
mod hook;
mod install;
mod mcp_client;
mod model;
mod proofs;
mod replay;
mod report;
mod rules;
mod run;
mod scan;
mod support;
mod token;
