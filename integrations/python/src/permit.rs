use agent_authz::{Outcome, Part};
use parking_lot::Mutex;
use pyo3::{
    prelude::*,
    types::{PyString, PyTuple},
};
use serde_json::Value;

use crate::{
    authorizer::names,
    decision::{Reason, reasons},
    effects::Committed,
    error::{AuthzError, raise},
    json,
    stream::OutputStream,
};

/// Leave to run one call. Run exactly `tool` with `args`, at once, then `finish`.
///
/// A permit that is unfinished at the end of its `with` block, or when it is collected, records that the outcome
/// is unknown.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Permit {
    /// The tool to run.
    #[pyo3(get)]
    tool: String,
    args: Value,
    /// For an at-most-once effect, the key to send with it, so that the service drops copies of the request.
    #[pyo3(get)]
    idempotency_key: Option<String>,
    /// For an at-most-once effect, its name in the ledger and the journal.
    #[pyo3(get)]
    effect: Option<String>,
    /// Whether the policy sends this tool through a provider. Then `commit`, and run nothing yourself.
    #[pyo3(get)]
    needs_commit: bool,
    /// What the verdict would have been. Outside observe mode it is always 'allow'.
    #[pyo3(get)]
    verdict: &'static str,
    /// In observe mode, why the call would have been refused.
    #[pyo3(get)]
    reasons: Vec<Reason>,
    unfinished: Mutex<Option<agent_authz::Permit>>,
}

impl From<agent_authz::Permit> for Permit {
    fn from(permit: agent_authz::Permit) -> Permit {
        Permit {
            tool: permit.tool().into(),
            args: permit.args().clone(),
            idempotency_key: permit.idempotency_key().map(String::from),
            effect: permit.effect().map(|effect| effect.to_string()),
            needs_commit: permit.needs_commit(),
            verdict: permit.verdict().as_str(),
            reasons: reasons(permit.reasons()),
            unfinished: Mutex::new(Some(permit)),
        }
    }
}

#[pymethods]
impl Permit {
    /// The arguments that were judged. They may differ from those given, and may hold withheld values.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, &self.args)
    }

    /// Labels and records the output, which is text or a JSON value, and returns what the model may see of it.
    /// `no_effect` is a failure that certainly changed nothing. If this raises, the model must see none of it.
    #[pyo3(signature = (output, *, failed=false, no_effect=false))]
    fn finish(
        &self,
        py: Python<'_>,
        output: &Bound<'_, PyAny>,
        failed: bool,
        no_effect: bool,
    ) -> PyResult<Seen> {
        let outcome = outcome_of(part_of(output)?, failed, no_effect);
        let permit = self.use_up()?;
        py.detach(|| permit.finish(outcome)).map(Seen).map_err(raise)
    }

    /// Checks everything again, has the tool's provider carry out the call, and records the outcome.
    fn commit(&self, py: Python<'_>) -> PyResult<Committed> {
        let permit = self.use_up()?;
        py.detach(|| permit.commit()).map(Committed).map_err(raise)
    }

    /// Takes the output in pieces, in place of `finish`.
    fn stream(&self, py: Python<'_>) -> PyResult<OutputStream> {
        let permit = self.use_up()?;
        Ok(py.detach(|| permit.stream()).into())
    }

    /// Puts the permit aside in the store, and returns the ticket with which any process can `reattach` it. Whoever
    /// has the ticket can say how the call ended, so keep it from the model.
    fn detach(&self, py: Python<'_>) -> PyResult<String> {
        let permit = self.use_up()?;
        Ok(py.detach(|| permit.detach()).map_err(raise)?.as_str().into())
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) {
        py.detach(|| drop(self.take()));
    }

    fn __repr__(&self) -> String {
        format!("<Permit {:?}>", self.tool)
    }
}

impl Permit {
    fn take(&self) -> Option<agent_authz::Permit> {
        self.unfinished.lock().take()
    }

    fn use_up(&self) -> PyResult<agent_authz::Permit> {
        self.take().ok_or_else(|| AuthzError::new_err("this permit is already finished"))
    }
}

pub(crate) fn outcome_of(output: Part, failed: bool, no_effect: bool) -> Outcome {
    match (no_effect, failed) {
        (true, _) => Outcome::no_effect(output),
        (false, true) => Outcome::failed(output),
        (false, false) => Outcome::ok(output),
    }
}

/// An output, which is text or a JSON value.
pub(crate) fn part_of(output: &Bound<'_, PyAny>) -> PyResult<Part> {
    Ok(match output.cast::<PyString>() {
        Ok(text) => Part::Text(text.to_string_lossy().into()),
        Err(_) => Part::Json(json::from_python(output)?),
    })
}

/// Recording the unknown outcome may wait for the store, and other threads should not.
impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(permit) = self.take() {
            Python::try_attach(move |py| py.detach(move || drop(permit)));
        }
    }
}

/// What the model may be shown of a tool's output. `str` gives it as text.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Seen(pub(crate) agent_authz::Seen);

#[pymethods]
impl Seen {
    /// The output's labels.
    #[getter]
    fn labels(&self) -> Vec<String> {
        names(self.0.label())
    }

    /// The `var://` handle, if the output was withheld.
    #[getter]
    fn handle(&self) -> Option<&str> {
        self.0.handle()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}
