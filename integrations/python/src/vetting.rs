//! Scanning and pinning tool definitions.

use pyo3::prelude::*;

use crate::{authorizer::Authorizer, error::raise, json};

#[pymethods]
impl Authorizer {
    /// Scans a server's MCP `tools/list` result, in order, and pins each clean tool that is new. `others` names the
    /// tools of the agent's other servers.
    #[pyo3(signature = (server, tools, *, others=None))]
    fn vet_tools(
        &self,
        py: Python<'_>,
        server: &str,
        tools: &Bound<'_, PyAny>,
        others: Option<Vec<String>>,
    ) -> PyResult<Vec<VettedTool>> {
        let tools = json::from_python(tools)?;
        let others: Vec<_> = others.iter().flatten().map(String::as_str).collect();
        let vetted = py.detach(|| self.0.vet_tools(server, &tools, &others)).map_err(raise)?;
        Ok(vetted.into_iter().map(|tool| VettedTool { server: server.into(), tool }).collect())
    }

    /// Pins a definition that the person `by` has read, in place of any earlier one.
    #[pyo3(signature = (tool, *, by))]
    fn approve_tool(&self, py: Python<'_>, tool: &VettedTool, by: &str) -> PyResult<()> {
        py.detach(|| self.0.approve_tool(&tool.server, &tool.tool, by)).map_err(raise)
    }
}

/// One tool definition, scanned and compared with its pin.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct VettedTool {
    server: String,
    tool: agent_authz::VettedTool,
}

#[pymethods]
impl VettedTool {
    /// The tool's name, exactly as the server gave it.
    #[getter]
    fn name(&self) -> &str {
        self.tool.report().name()
    }

    /// Whether this very definition was clean when it was first seen, or has been approved. Hide the others.
    #[getter]
    fn is_trusted(&self) -> bool {
        self.tool.is_trusted()
    }

    /// The reasons to distrust it. They quote the server, so show them to people and never to the model.
    #[getter]
    fn findings(&self) -> Vec<String> {
        self.tool.report().findings().iter().map(ToString::to_string).collect()
    }
}
