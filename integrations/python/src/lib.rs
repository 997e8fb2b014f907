//! The native half of the `agent_authz` package for Python. `_native.pyi` has its types.
//!
//! Whatever may wait for a store or a lock runs detached from the interpreter, so that other threads go on.

mod authorizer;
mod decision;
mod effects;
mod error;
mod json;
mod model;
mod permit;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::{
        authorizer::{Authorizer, Policy},
        decision::{Denial, Explanation, Offer, Reason, Receipt, Request},
        effects::{Committed, Evidence, Recovered, Service},
        error::{AuthzError, Declined, PolicyError},
        model::Model,
        permit::{Permit, Seen},
    };
}
