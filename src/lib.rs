#![doc = include_str!("../README.md")]

mod action;
mod aftermath;
mod approval;
mod authorizer;
mod builder;
mod caller;
mod case;
mod check;
mod confinement;
mod context;
mod decision;
mod delegation;
mod engines;
mod error;
mod finish;
mod hook;
mod journal;
mod judge;
mod messages;
mod operator;
mod outcome;
mod permit;
mod pins;
#[cfg(feature = "z3")]
pub mod proofs;
mod reservation;
mod runtime;
mod screening;
mod session;
mod shared;
mod snapshot;
#[cfg(feature = "sqlite")]
mod state_folder;
mod withheld;
mod written;

pub use action::Action;
pub use approval::{Answer, Request};
pub use authorizer::Authorizer;
pub use authz_policy::{Policy, PolicyError, Reason, ReasonKind, Review, Verdict};
pub use builder::Builder;
pub use cap_pattern::{Capability, Pattern, PatternError};
pub use confinement::ConfinementError;
pub use decision::{Decision, Denial, Explanation, Receipt};
pub use delegation::Delegation;
pub use engines::Engine;
pub use error::Error;
pub use fava_graph::Counterexample;
pub use hook::{BoxError, Deadline, Hook, Proposal, Returned};
pub use ifc_lattice::{Label, Mark};
pub use outcome::{Outcome, Part, Seen};
pub use permit::Permit;
pub use pins::VettedTool;
pub use snapshot::snapshot;
#[cfg(feature = "sqlite")]
pub use state_folder::StateFolder;
pub use {
    aid_lifecycle as lifecycle, audit_chain as audit, cap_pattern as pattern, captoken as token,
    content_scan as scan, fava_graph as graph, fava_ir as ir, ifc_lattice as label, tool_effects as effects,
};

// For `agent-authz-sandbox`, which pins this crate's version.
#[doc(hidden)]
pub use confinement::{Access, Confinement, Network};
