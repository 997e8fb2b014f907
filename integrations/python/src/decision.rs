use pyo3::prelude::*;
use serde_json::json;

use crate::{
    authorizer::{answers, names},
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

/// A question for a person. Pass its id to `Authorizer.resolve`.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Request(agent_authz::Request);

#[pymethods]
impl Request {
    /// What to pass to `resolve`, once.
    #[getter]
    fn id(&self) -> &str {
        self.0.id()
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
    fn answer(&self) -> &'static str {
        answers().into_iter().find(|(_, answer)| *answer == self.0.accept()).map_or("once", |(name, _)| name)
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
