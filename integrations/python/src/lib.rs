//! The native half of the `agent_authz` package for Python. `_native.pyi` has its types.
//!
//! Whatever may wait for a store or a lock runs detached from the interpreter, so that other threads go on.

mod approval;
mod authorizer;
mod decision;
mod delegation;
mod effects;
mod error;
mod hook;
mod json;
mod model;
mod parse;
mod permit;
mod policy;
mod stream;
mod token;
mod vetting;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        approval::{LastingApproval, Offer, Request},
        authorizer::Authorizer,
        decision::{Denial, Explanation, Reason, Receipt},
        effects::{Committed, Evidence, Recovered, Service},
        error::{AuthzError, Declined, PolicyError},
        hook::{Proposal, Returned},
        model::Model,
        permit::{Permit, Seen},
        policy::Policy,
        stream::OutputStream,
        token::{Key, Token, Verified, Verifier},
        vetting::VettedTool,
    };
}
