//! Policies, and replacing the one in force.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::{authorizer::Authorizer, error::raise, json};

/// A policy file with all that it extends, parsed and checked.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Policy(pub(crate) agent_authz::Policy);

#[pymethods]
impl Policy {
    /// Reads a policy file.
    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Policy> {
        agent_authz::Policy::load(path).map(Policy).map_err(raise)
    }

    /// Parses a policy that is not in a file.
    #[staticmethod]
    fn parse(text: &str) -> PyResult<Policy> {
        text.parse().map(Policy).map_err(raise)
    }

    /// Infers a policy from a list of tools, as MCP, OpenAI or Anthropic write one. `own` becomes a layer over it.
    #[staticmethod]
    #[pyo3(signature = (tools, *, own=None))]
    fn infer(py: Python<'_>, tools: &Bound<'_, PyAny>, own: Option<&Policy>) -> PyResult<Policy> {
        let tools = json::from_python(tools)?;
        let infer =
            || own.map_or_else(|| agent_authz::Policy::infer(&tools), |own| own.0.over_inferred(&tools));
        py.detach(infer).map(Policy).map_err(raise)
    }
}

#[pymethods]
impl Authorizer {
    /// Reads a policy file, and puts it in force as `set_policy` does. If it cannot be used, the old one stays.
    fn reload(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.reload(path)).map_err(raise)
    }

    /// Puts a policy in force for every handle that comes from the same `Authorizer(…)`. Sessions keep their state.
    fn set_policy(&self, py: Python<'_>, policy: &Policy) -> PyResult<()> {
        py.detach(|| self.0.set_policy(policy.0.clone())).map_err(raise)
    }
}
