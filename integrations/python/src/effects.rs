//! At-most-once effects: providers and tools that are written in Python, and what comes of a commit or a recovery.

use std::{sync::Arc, time::Duration};

use agent_authz::{
    Outcome, Part,
    audit::Did,
    lifecycle::{self, Attestation, BoxError, Bundle, Delivery, Request},
};
use agent_authz_providers::{Endpoint, Resend, Stripe};
use pyo3::{exceptions::PyValueError, prelude::*};
use serde_json::Value;

use crate::{
    error::{Declined, raise},
    json,
    permit::{Seen, part_of},
};

/// A built-in provider. It holds the API key, and does not give it back.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Service(Arc<dyn lifecycle::Provider>);

#[pymethods]
impl Service {
    /// Stripe, with the tools `payment` and `refund`. `account` is your lasting name for the key's account.
    #[staticmethod]
    fn stripe(url: &str, account: &str, api_key: &str) -> PyResult<Service> {
        Ok(Service(Arc::new(Stripe::new(endpoint(url, account, api_key)?))))
    }

    /// Resend, with the tool `send_email`.
    #[staticmethod]
    fn resend(url: &str, account: &str, api_key: &str) -> PyResult<Service> {
        Ok(Service(Arc::new(Resend::new(endpoint(url, account, api_key)?))))
    }
}

fn endpoint(url: &str, account: &str, api_key: &str) -> PyResult<Endpoint> {
    Endpoint::new(url, account, api_key).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// A `Service`, or an instance of a subclass of `Provider`.
pub(crate) fn provider(object: &Bound<'_, PyAny>) -> PyResult<Arc<dyn lifecycle::Provider>> {
    if let Ok(service) = object.cast::<Service>() {
        return Ok(service.get().0.clone());
    }
    let key_lifetime = Duration::try_from_secs_f64(object.getattr("key_lifetime")?.extract()?)
        .map_err(|_| PyValueError::new_err("`key_lifetime` is a number of seconds"))?;
    let account = object.getattr("account")?.extract()?;
    Ok(Arc::new(PythonProvider { object: object.clone().unbind(), account, key_lifetime }))
}

struct PythonProvider {
    object: Py<PyAny>,
    account: String,
    key_lifetime: Duration,
}

impl PythonProvider {
    /// The method returns the result, returns `None`, or raises `Declined`.
    fn ask(&self, method: &str, attempt: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let (request, key) = (attempt.request(), attempt.idempotency_key());
        let args = request.args()?;
        Ok(Python::attach(|py| {
            match self
                .object
                .bind(py)
                .call_method1(method, (request.tool(), json::to_python(py, &args)?, key))
            {
                Ok(result) if result.is_none() => Ok(None),
                Ok(result) => Ok(Some(done(key, &part_of(&result)?))),
                Err(error) if error.is_instance_of::<Declined>(py) => {
                    Ok(Some(Attestation::declined(key, error.value(py).to_string())))
                }
                Err(error) => Err(error),
            }
        })?)
    }
}

fn done(key: &str, result: &Part) -> Attestation {
    Attestation::new(key, lifecycle::Outcome::Done(result.text().into()))
}

impl lifecycle::Provider for PythonProvider {
    fn account(&self) -> &str {
        &self.account
    }

    fn key_lifetime(&self) -> Duration {
        self.key_lifetime
    }

    fn state(&self, request: &Request) -> Result<String, BoxError> {
        let args = request.args()?;
        Ok(Python::attach(|py| {
            let state =
                self.object.bind(py).call_method1("state", (request.tool(), json::to_python(py, &args)?))?;
            PyResult::Ok(part_of(&state)?.text().into())
        })?)
    }

    fn deliver(&self, attempt: &Delivery<'_>) -> Result<Attestation, BoxError> {
        Ok(self.ask("deliver", attempt)?.unwrap_or_else(|| done(attempt.idempotency_key(), &"".into())))
    }

    fn lookup(&self, attempt: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        self.ask("lookup", attempt)
    }

    fn fence(&self, attempt: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let fenced = || Attestation::new(attempt.idempotency_key(), lifecycle::Outcome::NoEffect);
        Ok(self.ask("fence", attempt)?.unwrap_or_else(fenced))
    }
}

/// A function of a tool, its arguments and the key. What it returns is the output, and an exception is a failure.
pub(crate) fn tool_runner(run: Py<PyAny>) -> impl Fn(&str, &Value, &str) -> Outcome {
    move |tool, args, key| {
        let output =
            Python::attach(|py| part_of(&run.bind(py).call1((tool, json::to_python(py, args)?, key))?));
        output.map_or_else(|error| Outcome::failed(error.to_string()), Outcome::ok)
    }
}

/// How a commit ended. `str` gives what the model may be shown.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Committed(pub(crate) agent_authz::Committed);

#[pymethods]
impl Committed {
    /// 'done', 'no effect' or 'unknown'.
    #[getter]
    fn status(&self) -> &'static str {
        self.0.status().as_str()
    }

    /// What the model may be shown: the provider's result, or why there is none.
    #[getter]
    fn seen(&self) -> Seen {
        Seen(self.0.seen().clone())
    }

    fn __str__(&self) -> String {
        self.0.seen().to_string()
    }
}

/// What recovery made of one effect.
#[pyclass(frozen, get_all, module = "agent_authz")]
pub(crate) struct Recovered {
    /// The effect's name in the ledger and the journal.
    effect: String,
    /// Its tool.
    tool: String,
    /// 'done', 'no effect' or 'unknown'.
    status: &'static str,
    /// The step that settled it, or why none did. It is not for the model.
    note: String,
}

impl From<agent_authz::Recovered> for Recovered {
    fn from(recovered: agent_authz::Recovered) -> Recovered {
        Recovered {
            effect: recovered.effect().to_string(),
            tool: recovered.tool().into(),
            status: recovered.status().as_str(),
            note: recovered.note().into(),
        }
    }
}

/// The evidence of an effect, verified.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct Evidence(agent_authz::Evidence);

#[pymethods]
impl Evidence {
    /// Checks a bundle against the `did:key` that must have signed it. It needs no state.
    #[staticmethod]
    fn verify(bundle: &str, key: &str) -> PyResult<Evidence> {
        let (bundle, key) = (bundle.parse::<Bundle>().map_err(raise)?, key.parse::<Did>().map_err(raise)?);
        agent_authz::Evidence::verify(bundle, key).map(Evidence).map_err(raise)
    }

    /// The effect's name in the ledger and the journal.
    #[getter]
    fn effect(&self) -> String {
        self.0.effect().to_string()
    }

    /// 'done', 'no effect' or 'unknown', when the bundle was signed.
    #[getter]
    fn status(&self) -> &'static str {
        self.0.status().as_str()
    }

    /// The journal entry that permitted it, and then those that say how it ended, as in an export.
    #[getter]
    fn entries<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, &serde_json::json!(self.0.entries()))
    }
}
