use agent_authz_models::{ChatError, Endpoint, ModelExtractor, Protocol};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::parse;

/// A chat model that reads the user's turns. What it finds can only narrow what the policy allows.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Model(Endpoint);

#[pymethods]
impl Model {
    /// A program and its arguments. It reads the request on standard input, and prints the answer.
    #[staticmethod]
    #[pyo3(signature = (words, *, timeout=60.0))]
    fn command(words: Vec<String>, timeout: f64) -> PyResult<Model> {
        Model::new(Endpoint::command(words), timeout)
    }

    /// A model by its name, behind the base URL of an OpenAI or an Anthropic interface.
    #[staticmethod]
    #[pyo3(signature = (url, name, *, protocol="openai", api_key=None, timeout=60.0))]
    fn endpoint(
        url: &str,
        name: &str,
        protocol: &str,
        api_key: Option<&str>,
        timeout: f64,
    ) -> PyResult<Model> {
        let protocol = match protocol {
            "openai" => Protocol::OpenAi,
            "anthropic" => Protocol::Anthropic,
            other => {
                return Err(PyValueError::new_err(format!(
                    "a protocol is 'openai' or 'anthropic', not {other:?}"
                )));
            }
        };
        let endpoint = Endpoint::new(protocol, url, name);
        Model::new(
            endpoint.and_then(|endpoint| api_key.into_iter().try_fold(endpoint, Endpoint::api_key)),
            timeout,
        )
    }
}

impl Model {
    fn new(endpoint: Result<Endpoint, ChatError>, seconds: f64) -> PyResult<Model> {
        let timeout = parse::duration("a timeout", seconds)?;
        Ok(Model(endpoint.map_err(|error| PyValueError::new_err(error.to_string()))?.timeout(timeout)))
    }

    pub(crate) fn extractor(&self, policy: &agent_authz::Policy) -> ModelExtractor {
        let with_tool = |extractor: ModelExtractor, name| extractor.tool(name, &serde_json::json!({}));
        policy.tool_names().into_iter().fold(ModelExtractor::new(self.0.clone()), with_tool)
    }
}
