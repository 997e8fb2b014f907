//! Questions for a person, their answers, and the approvals that last.

use std::time::SystemTime;

use agent_authz::Answer;
use pyo3::{exceptions::PyValueError, prelude::*, types::PyString};
use serde_json::json;

use crate::{
    authorizer::Authorizer,
    decision::{Decision, Reason, reasons},
    error::raise,
    json,
};

#[pymethods]
impl Authorizer {
    /// Answers an ask, and checks its call again.
    #[pyo3(signature = (request_id, answer, *, by=None))]
    fn resolve(
        &self,
        py: Python<'_>,
        request_id: &str,
        answer: &Bound<'_, PyAny>,
        by: Option<String>,
    ) -> PyResult<Decision> {
        let answer = read_answer(answer, by)?;
        Ok(py.detach(|| self.0.resolve(request_id, answer)).into())
    }

    /// Answers an ask without running its call, as from another process. After a yes, the same call passes when it
    /// is next checked.
    #[pyo3(signature = (request_id, answer, *, by=None))]
    fn answer(
        &self,
        py: Python<'_>,
        request_id: &str,
        answer: &Bound<'_, PyAny>,
        by: Option<String>,
    ) -> PyResult<()> {
        let answer = read_answer(answer, by)?;
        py.detach(|| self.0.answer(request_id, answer)).map_err(raise)
    }

    /// The asks of this session that wait for an answer, oldest first.
    fn open_requests(&self, py: Python<'_>) -> PyResult<Vec<Request>> {
        Ok(py.detach(|| self.0.open_requests()).map_err(raise)?.into_iter().map(Request).collect())
    }

    /// The rules that people have adopted for this workspace, and then those for this session.
    fn lasting_approvals(&self, py: Python<'_>) -> PyResult<Vec<LastingApproval>> {
        Ok(py
            .detach(|| self.0.lasting_approvals())
            .map_err(raise)?
            .into_iter()
            .map(LastingApproval)
            .collect())
    }

    /// Ends a lasting approval, on the word of the person `by`.
    #[pyo3(signature = (approval_id, *, by))]
    fn withdraw(&self, py: Python<'_>, approval_id: &str, by: &str) -> PyResult<()> {
        py.detach(|| self.0.withdraw(approval_id, by)).map_err(raise)
    }
}

/// An answer is the name of a choice, or a dict in the JSON form of an [`Answer`].
fn read_answer(answer: &Bound<'_, PyAny>, by: Option<String>) -> PyResult<Answer> {
    let answer: Answer = match answer.cast::<PyString>() {
        Ok(name) => {
            let name = name.to_str()?;
            serde_json::from_value(json!({"choice": name})).map_err(|_| {
                let known = "'refuse', 'once', 'for_session', 'as_rule' or 'trust_source'";
                PyValueError::new_err(format!("an answer is {known}, not {name:?}"))
            })?
        }
        Err(_) => json::deserialize("an answer", answer)?,
    };
    Ok(match by {
        Some(person) => answer.by(person),
        None => answer,
    })
}

/// A question for a person. Pass its id to `Authorizer.resolve`.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Request(pub(crate) agent_authz::Request);

#[pymethods]
impl Request {
    /// What to pass to `resolve`, once.
    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    /// The session in which to answer it.
    #[getter]
    fn session_id(&self) -> &str {
        self.0.session_id()
    }

    /// The `call_id` of the call that asked.
    #[getter]
    fn call_id(&self) -> Option<&str> {
        self.0.call_id()
    }

    /// When it can no longer be answered.
    #[getter]
    fn expires_at(&self) -> SystemTime {
        self.0.expires()
    }

    /// The question, for a terminal or a dialog.
    #[getter]
    fn prompt(&self) -> String {
        self.0.to_string()
    }

    /// The tool.
    #[getter]
    fn tool(&self) -> &str {
        self.0.tool()
    }

    /// The arguments, as the model gave them.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, self.0.args())
    }

    /// What an approval would waive. These are for people: they may quote a withheld value.
    #[getter]
    fn reasons(&self) -> Vec<Reason> {
        reasons(self.0.reasons())
    }

    /// The `allow` rules that the answer 'as_rule' would adopt.
    #[getter]
    fn suggested_rules(&self) -> Vec<String> {
        self.0.suggested_rules().iter().map(ToString::to_string).collect()
    }

    /// The ways to approve it so that the same question does not come again, the most useful first.
    #[getter]
    fn offers(&self) -> Vec<Offer> {
        self.0.offers().iter().cloned().map(Offer).collect()
    }

    /// The request as plain JSON values.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::serialize(py, &self.0)
    }

    /// Reads what `to_dict` gave. It is for display: `resolve` loads the call from the store.
    #[staticmethod]
    fn from_dict(data: &Bound<'_, PyAny>) -> PyResult<Request> {
        json::deserialize("a request", data).map(Request)
    }

    /// Text to return as the tool's result if nobody can be asked now.
    fn for_model(&self) -> String {
        self.0.for_model()
    }

    /// A truth test would take a refusal for leave to run.
    fn __bool__(&self) -> bool {
        false
    }

    fn __repr__(&self) -> String {
        format!("<Request {:?}>", self.0.for_model())
    }
}

/// A lasting approval. `str` says what it allows.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Offer(agent_authz::Offer);

#[pymethods]
impl Offer {
    /// What to pass to `resolve` to accept it.
    #[getter]
    fn answer<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let answer = json::serialize(py, &self.0.accept())?;
        let choice = answer.get_item("choice")?;
        Ok(if choice.is_instance_of::<PyString>() { choice } else { answer })
    }

    /// How long it lasts: for the 'session' or the 'workspace'.
    #[getter]
    fn scope(&self) -> String {
        self.0.scope().to_string()
    }

    /// The protection that accepting it gives up.
    #[getter]
    fn gives_up(&self) -> &str {
        self.0.gives_up()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

/// A rule that a person has adopted. `str` says what it allows.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct LastingApproval(agent_authz::LastingApproval);

#[pymethods]
impl LastingApproval {
    /// What to pass to `withdraw`.
    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    /// How long it lasts: for the 'session' or the 'workspace'.
    #[getter]
    fn scope(&self) -> String {
        self.0.scope().to_string()
    }

    /// An entry for a policy's `allow` list that does the same or, if none can, a comment.
    #[getter]
    fn policy_line(&self) -> String {
        self.0.policy_line()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
