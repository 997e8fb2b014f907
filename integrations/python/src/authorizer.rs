use std::{collections::BTreeMap, path::PathBuf};

use agent_authz::{Action, Answer, Engine, Label, StateFolder, audit::SigningKey, lifecycle::LineageId};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyString};

use crate::{
    decision::{Decision, Explanation},
    effects::{self, Recovered},
    error::{AuthzError, raise},
    json,
    model::Model,
    permit::Seen,
};

/// A policy file with all that it extends, parsed and checked.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Policy(agent_authz::Policy);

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

/// A handle on one session. It may be used from many threads at once.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Authorizer(agent_authz::Authorizer, Option<StateFolder>);

#[pymethods]
impl Authorizer {
    #[new]
    #[pyo3(signature = (
        policy, *, workspace=None, state=None, session=None, unattended=false, dangerously_observe_only=false,
        model=None, engine="native", providers=None, tool_runner=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        py: Python<'_>,
        policy: &Policy,
        workspace: Option<PathBuf>,
        state: Option<PathBuf>,
        session: Option<String>,
        unattended: bool,
        dangerously_observe_only: bool,
        model: Option<&Model>,
        engine: &str,
        providers: Option<BTreeMap<String, Bound<'_, PyAny>>>,
        tool_runner: Option<Py<PyAny>>,
    ) -> PyResult<Authorizer> {
        let engine = match engine {
            "native" => Engine::Native,
            "z3" => Engine::Z3,
            "both" => Engine::Both,
            other => {
                return Err(PyValueError::new_err(format!(
                    "an engine is 'native', 'z3' or 'both', not {other:?}"
                )));
            }
        };
        let providers =
            providers.iter().flatten().map(|(name, object)| Ok((name, effects::provider(object)?)));
        let providers = providers.collect::<PyResult<Vec<_>>>()?;
        py.detach(|| {
            let mut builder = agent_authz::Authorizer::builder(policy.0.clone()).engine(engine);
            if let Some(model) = model {
                builder = builder.narrow_with(model.extractor(&policy.0));
            }
            if let Some(root) = workspace {
                builder = builder.workspace(root);
            }
            let folder = state.map(StateFolder::open).transpose().map_err(raise)?;
            if let Some(folder) = &folder {
                builder = builder.state(folder).map_err(raise)?;
            }
            for (name, provider) in providers {
                builder = builder.provider(name, provider);
            }
            if let Some(run) = tool_runner {
                builder = builder.tool_runner(effects::tool_runner(run));
            }
            if let Some(id) = session {
                builder = builder.session(id);
            }
            if unattended {
                builder = builder.unattended();
            }
            if dangerously_observe_only {
                builder = builder.dangerously_observe_only();
            }
            Ok(Authorizer(builder.build().map_err(raise)?, folder))
        })
    }

    /// Opens another session, or resumes it. An isolated one shares no file labels with the others.
    #[pyo3(signature = (id, *, isolated=false))]
    fn session(&self, py: Python<'_>, id: &str, isolated: bool) -> PyResult<Authorizer> {
        let opened = py.detach(|| if isolated { self.0.isolated_session(id) } else { self.0.session(id) });
        Ok(Authorizer(opened.map_err(raise)?, self.1.clone()))
    }

    /// The session's id.
    #[getter]
    fn session_id(&self) -> &str {
        self.0.session_id()
    }

    /// The labels of all that the model has seen.
    #[getter]
    fn labels(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        py.detach(|| self.0.label()).map(|label| names(&label)).map_err(raise)
    }

    /// Records a turn of the user's. These words are trusted: never pass text that someone else could have written.
    fn user_said(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        py.detach(|| self.0.user_said(text)).map_err(raise)
    }

    /// Records a message of the assistant's that the user was shown, so that they can say yes to it.
    fn assistant_said(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        py.detach(|| self.0.assistant_said(text)).map_err(raise)
    }

    /// Records text that reaches the model outside a tool call, and returns what the model may see of it.
    /// Several labels are separated by commas.
    #[pyo3(signature = (text, label="untrusted"))]
    fn observe(&self, py: Python<'_>, text: &Bound<'_, PyString>, label: &str) -> PyResult<Seen> {
        let label = label.parse::<Label>().map_err(|error| PyValueError::new_err(error.to_string()))?;
        let text = text.to_string_lossy();
        py.detach(|| self.0.observe(label, &text)).map(Seen).map_err(raise)
    }

    /// Decides whether a call may run, and records the decision.
    fn check(&self, py: Python<'_>, tool: &str, args: &Bound<'_, PyAny>) -> PyResult<Decision> {
        let action = Action::new(tool, json::from_python(args)?);
        Ok(py.detach(|| self.0.check(action)).into())
    }

    /// Answers an ask, and checks its call again.
    #[pyo3(signature = (request_id, answer, *, by=None))]
    fn resolve(
        &self,
        py: Python<'_>,
        request_id: &str,
        answer: &str,
        by: Option<String>,
    ) -> PyResult<Decision> {
        let Some((_, answer)) = answers().into_iter().find(|&(name, _)| name == answer) else {
            let known = "'refuse', 'once', 'for_session', 'as_rule' or 'trust_source'";
            return Err(PyValueError::new_err(format!("an answer is {known}, not {answer:?}")));
        };
        let answer = by.into_iter().fold(answer, Answer::by);
        Ok(py.detach(|| self.0.resolve(request_id, answer)).into())
    }

    /// What `check` would say now, with no side effect and no record.
    fn explain(&self, py: Python<'_>, tool: &str, args: &Bound<'_, PyAny>) -> PyResult<Explanation> {
        let action = Action::new(tool, json::from_python(args)?);
        Ok(py.detach(|| self.0.explain(action)).into())
    }

    /// Settles each at-most-once effect that is open and is not running here. Call it at the start.
    fn recover(&self, py: Python<'_>) -> PyResult<Vec<Recovered>> {
        Ok(py.detach(|| self.0.recover()).map_err(raise)?.into_iter().map(Recovered::from).collect())
    }

    /// The evidence of an at-most-once effect as JSON, signed with the key of the state folder.
    fn evidence(&self, py: Python<'_>, effect: &str) -> PyResult<String> {
        let effect = effect.parse::<LineageId>().map_err(|error| PyValueError::new_err(error.to_string()))?;
        py.detach(|| Ok(self.0.evidence(effect, &self.signing_key()?).map_err(raise)?.to_string()))
    }

    /// The `did:key` under which its evidence verifies.
    #[getter]
    fn public_key(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| Ok(self.signing_key()?.did().to_string()))
    }
}

impl Authorizer {
    fn signing_key(&self) -> PyResult<SigningKey> {
        let folder = self.1.as_ref().ok_or_else(|| AuthzError::new_err("signing needs a `state` folder"))?;
        folder.signing_key().map_err(raise)
    }
}

/// Each answer, under its name in Python.
pub(crate) fn answers() -> [(&'static str, Answer); 5] {
    [
        ("refuse", Answer::refuse()),
        ("once", Answer::once()),
        ("for_session", Answer::for_session()),
        ("as_rule", Answer::as_rule()),
        ("trust_source", Answer::trust_source()),
    ]
}

pub(crate) fn names(label: &Label) -> Vec<String> {
    label.marks().map(|mark| mark.to_string()).collect()
}
