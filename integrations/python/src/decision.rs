use pyo3::prelude::*;
use serde_json::json;

use crate::{
    approval::Request,
    authorizer::names,
    json,
    permit::{Permit, Seen},
};

/// In Python, one of four classes.
#[derive(IntoPyObject)]
pub(crate) enum Decision {
    Allow(Permit),
    Ask(Request),
    Deny(Denial),
    Done(Receipt),
}

impl From<agent_authz::Decision> for Decision {
    fn from(decision: agent_authz::Decision) -> Decision {
        match decision {
            agent_authz::Decision::Allow(permit) => Decision::Allow(permit.into()),
            agent_authz::Decision::Ask(request) => Decision::Ask(Request(request)),
            agent_authz::Decision::Deny(denial) => Decision::Deny(Denial(denial)),
            agent_authz::Decision::Done(receipt) => Decision::Done(Receipt(receipt)),
        }
    }
}

/// Why a call may not run.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Denial(agent_authz::Denial);

#[pymethods]
impl Denial {
    /// Every objection, worst first. These are for people: they may quote a withheld value.
    #[getter]
    fn reasons(&self) -> Vec<Reason> {
        reasons(self.0.reasons())
    }

    /// The denial as plain JSON values.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::serialize(py, &self.0)
    }

    /// Reads what `to_dict` gave.
    #[staticmethod]
    fn from_dict(data: &Bound<'_, PyAny>) -> PyResult<Denial> {
        json::deserialize("a denial", data).map(Denial)
    }

    /// Short, actionable text to return as the tool's result.
    fn for_model(&self) -> String {
        self.0.for_model()
    }

    fn __bool__(&self) -> bool {
        false
    }

    fn __repr__(&self) -> String {
        format!("<Denial {:?}>", self.0.for_model())
    }
}

/// The stored result of an at-most-once effect that has happened. Do not run the call again.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Receipt(agent_authz::Receipt);

#[pymethods]
impl Receipt {
    /// The effect's name in the ledger and the journal.
    #[getter]
    fn effect(&self) -> String {
        self.0.effect().to_string()
    }

    /// Whether the effect had the same arguments as this retry. If not, `seen` starts by naming those that differ.
    #[getter]
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }

    /// What the model may be shown of it.
    #[getter]
    fn seen(&self) -> Seen {
        Seen(self.0.seen().clone())
    }

    /// Text to return as the tool's result.
    fn for_model(&self) -> String {
        self.0.seen().to_string()
    }

    fn __bool__(&self) -> bool {
        false
    }
}

/// One objection to a call. `str` gives it as a sentence.
#[pyclass(frozen, module = "agent_authz")]
#[derive(Clone)]
pub(crate) struct Reason(agent_authz::Reason);

pub(crate) fn reasons(reasons: &[agent_authz::Reason]) -> Vec<Reason> {
    reasons.iter().cloned().map(Reason).collect()
}

#[pymethods]
impl Reason {
    /// What it alone would make of the call.
    #[getter]
    fn verdict(&self) -> &'static str {
        self.0.verdict().as_str()
    }

    /// What sort of objection it is, such as 'rule', 'flow' or 'unvouched'.
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, &json!(self.0.kind()))
    }

    /// The capability or value that is objected to.
    #[getter]
    fn subject(&self) -> &str {
        self.0.subject()
    }

    /// The rule, as `file:line`.
    #[getter]
    fn rule(&self) -> Option<&str> {
        self.0.rule()
    }

    /// For the policy's author: which key would change it.
    #[getter]
    fn policy_hint(&self) -> Option<&str> {
        self.0.policy_hint()
    }

    /// The path through the permission graph, for a flow or an obligation.
    #[getter]
    fn counterexample(&self) -> Option<String> {
        self.0.counterexample().map(ToString::to_string)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Reason {:?}>", self.0.to_string())
    }
}

/// What `check` would say now.
#[pyclass(frozen, get_all, module = "agent_authz")]
pub(crate) struct Explanation {
    /// 'allow', 'ask' or 'deny'.
    verdict: &'static str,
    /// Every objection, worst first.
    reasons: Vec<Reason>,
    /// What the call would do.
    capabilities: Vec<String>,
    /// The labels of all that would feed the call.
    labels: Vec<String>,
}

impl From<agent_authz::Explanation> for Explanation {
    fn from(explained: agent_authz::Explanation) -> Explanation {
        Explanation {
            verdict: explained.verdict().as_str(),
            reasons: reasons(explained.reasons()),
            capabilities: explained.capabilities().iter().map(ToString::to_string).collect(),
            labels: names(explained.label()),
        }
    }
}
