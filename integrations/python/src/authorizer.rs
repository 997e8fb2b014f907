use std::{collections::BTreeMap, path::PathBuf};

use agent_authz::{Action, Engine, Label, Namespace, StateFolder, audit::SigningKey, lifecycle::LineageId};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyString};

use crate::{
    decision::{Decision, Explanation},
    effects::{self, Recovered},
    error::{AuthzError, raise},
    hook::PythonHook,
    json,
    model::Model,
    parse,
    permit::{Permit, Seen},
    policy::Policy,
};

/// A handle on one session. It may be used from many threads at once.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Authorizer(pub(crate) agent_authz::Authorizer, Option<StateFolder>);

#[pymethods]
impl Authorizer {
    #[new]
    #[pyo3(signature = (
        policy, *, workspace=None, state=None, session=None, unattended=false, dangerously_observe_only=false,
        model=None, engine="native", providers=None, tool_runner=None, agent=None, ask_lifetime=None, hooks=None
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
        agent: Option<String>,
        ask_lifetime: Option<f64>,
        hooks: Option<Vec<Py<PyAny>>>,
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
        let ask_lifetime =
            ask_lifetime.map(|seconds| parse::duration("`ask_lifetime`", seconds)).transpose()?;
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
            if let Some(name) = agent {
                builder = builder.agent(name);
            }
            if let Some(lifetime) = ask_lifetime {
                builder = builder.ask_lifetime(lifetime);
            }
            for hook in hooks.into_iter().flatten() {
                builder = builder.hook(PythonHook(hook));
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
        Ok(self.sibling(opened.map_err(raise)?))
    }

    /// A handle in a tenant's namespace, from which to open its sessions. `facts` are values by kind, which are
    /// vouched for there alone. This compiles the policy, so keep the handle.
    #[pyo3(signature = (name, *, facts=None, workspace=None))]
    fn namespace(
        &self,
        py: Python<'_>,
        name: &str,
        facts: Option<BTreeMap<String, Vec<String>>>,
        workspace: Option<PathBuf>,
    ) -> PyResult<Authorizer> {
        let mut namespace = Namespace::new(name);
        for (kind, values) in facts.unwrap_or_default() {
            for value in values {
                namespace = namespace.fact(&kind, value);
            }
        }
        if let Some(root) = workspace {
            namespace = namespace.workspace(root);
        }
        Ok(self.sibling(py.detach(|| self.0.namespace(namespace)).map_err(raise)?))
    }

    /// Denies every call, for all who share the store and the namespace, until `unpause`.
    fn pause(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.pause()).map_err(raise)
    }

    /// Ends a pause.
    fn unpause(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.unpause()).map_err(raise)
    }

    /// Whether calls are being denied by a pause.
    #[getter]
    fn is_paused(&self, py: Python<'_>) -> PyResult<bool> {
        py.detach(|| self.0.is_paused()).map_err(raise)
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
        let label = parse::text::<Label>(label)?;
        let text = text.to_string_lossy();
        py.detach(|| self.0.observe(label, &text)).map(Seen).map_err(raise)
    }

    /// Decides whether a call may run, and records the decision. `call_id` is the model's id for the call, and `cwd`
    /// the folder that it runs in.
    #[pyo3(signature = (tool, args, *, call_id=None, cwd=None))]
    fn check(
        &self,
        py: Python<'_>,
        tool: &str,
        args: &Bound<'_, PyAny>,
        call_id: Option<String>,
        cwd: Option<PathBuf>,
    ) -> PyResult<Decision> {
        let mut action = action(tool, args, cwd)?;
        if let Some(id) = call_id {
            action = action.id(id);
        }
        Ok(py.detach(|| self.0.check(action)).into())
    }

    /// What `check` would say now, with no side effect and no record.
    #[pyo3(signature = (tool, args, *, cwd=None))]
    fn explain(
        &self,
        py: Python<'_>,
        tool: &str,
        args: &Bound<'_, PyAny>,
        cwd: Option<PathBuf>,
    ) -> PyResult<Explanation> {
        let action = action(tool, args, cwd)?;
        Ok(py.detach(|| self.0.explain(action)).into())
    }

    /// Whether some call of `tool` might run, if need be with an approval. Hide the others from the model.
    fn could_allow(&self, py: Python<'_>, tool: &str) -> bool {
        py.detach(|| self.0.could_allow(tool))
    }

    /// Takes up a permit of this session that was detached. A ticket works once.
    fn reattach(&self, py: Python<'_>, ticket: String) -> PyResult<Permit> {
        py.detach(|| self.0.reattach(&ticket.into())).map(Permit::from).map_err(raise)
    }

    /// Settles each at-most-once effect that is open and is not running here. Call it at the start.
    fn recover(&self, py: Python<'_>) -> PyResult<Vec<Recovered>> {
        Ok(py.detach(|| self.0.recover()).map_err(raise)?.into_iter().map(Recovered::from).collect())
    }

    /// The evidence of an at-most-once effect as JSON, signed with the key of the state folder.
    fn evidence(&self, py: Python<'_>, effect: &str) -> PyResult<String> {
        let effect = parse::text::<LineageId>(effect)?;
        py.detach(|| Ok(self.0.evidence(effect, &self.signing_key()?).map_err(raise)?.to_string()))
    }

    /// The `did:key` under which its evidence verifies.
    #[getter]
    fn public_key(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| Ok(self.signing_key()?.did().to_string()))
    }
}

impl Authorizer {
    /// Another handle on the same state.
    pub(crate) fn sibling(&self, authz: agent_authz::Authorizer) -> Authorizer {
        Authorizer(authz, self.1.clone())
    }

    fn signing_key(&self) -> PyResult<SigningKey> {
        let folder = self.1.as_ref().ok_or_else(|| AuthzError::new_err("signing needs a `state` folder"))?;
        folder.signing_key().map_err(raise)
    }
}

fn action(tool: &str, args: &Bound<'_, PyAny>, cwd: Option<PathBuf>) -> PyResult<Action> {
    let action = Action::new(tool, json::from_python(args)?);
    let Some(folder) = cwd else { return Ok(action) };
    Ok(action.cwd(folder.to_str().ok_or_else(|| PyValueError::new_err("`cwd` is not valid Unicode"))?))
}

pub(crate) fn names(label: &Label) -> Vec<String> {
    label.marks().map(|mark| mark.to_string()).collect()
}
