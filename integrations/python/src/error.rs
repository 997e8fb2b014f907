use std::fmt::Display;

use agent_authz::Error;
use pyo3::{
    PyErr, create_exception,
    exceptions::{PyException, PyValueError},
};

create_exception!(agent_authz, AuthzError, PyException, "The authorizer could not do what it was asked.");
create_exception!(
    agent_authz,
    PolicyError,
    AuthzError,
    "A policy cannot be used. It names the file and line."
);

create_exception!(
    agent_authz,
    Declined,
    PyException,
    "For a provider to raise: the service has turned the attempt down for good, and nothing happened."
);

pub(crate) fn raise(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Policy(error) => PolicyError::new_err(error.to_string()),
        ref error @ Error::NotReloaded(ref cause) if matches!(**cause, Error::Policy(_)) => {
            PolicyError::new_err(error.to_string())
        }
        error => AuthzError::new_err(error.to_string()),
    }
}

/// For an argument that makes no sense.
pub(crate) fn invalid(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}
