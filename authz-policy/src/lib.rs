#![doc = include_str!("../README.md")]

mod access;
mod bind;
mod budget;
mod call;
mod condition;
mod confinement;
mod draft;
mod error;
mod flows;
mod format;
mod hopeless;
#[doc(hidden)]
pub mod outline;
mod policy;
mod presets;
mod provenance;
mod reason;
mod review;
mod rulebook;
mod scalar;
mod screen;
mod selector;
mod tool;
mod watch;

pub use error::PolicyError;
pub use policy::Policy;
pub use reason::{Reason, ReasonKind, Verdict};
pub use review::Review;

// The steps that `agent-authz` puts in order. They may change in any release, so it pins this crate's version.
#[doc(hidden)]
pub use self::{
    bind::Setting,
    budget::{Budget, Spender},
    call::Call,
    condition::Situation,
    confinement::{AccessPatterns, COMMAND_TOOL},
    flows::{Returns, result_name},
    provenance::{Fingerprint, Lesson, Origins, Outlook, Scope, Vouching},
    rulebook::Rulebook,
    screen::{Screen, Screening},
    tool::MODEL_TOOL,
    watch::{FactPlan, Watch},
};
