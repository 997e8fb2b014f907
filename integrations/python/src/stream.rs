use parking_lot::Mutex;
use pyo3::{prelude::*, types::PyTuple};

use crate::{
    error::{AuthzError, raise},
    permit::{Seen, outcome_of},
};

/// A tool's output, taken in pieces. Like a permit, it records an unknown outcome if it is left unfinished.
// A push holds the lock while it waits for the store, so it is never taken while attached to the interpreter.
#[pyclass(frozen, module = "agent_authz")]
pub(crate) struct OutputStream(Mutex<Option<agent_authz::OutputStream>>);

impl From<agent_authz::OutputStream> for OutputStream {
    fn from(stream: agent_authz::OutputStream) -> OutputStream {
        OutputStream(Mutex::new(Some(stream)))
    }
}

#[pymethods]
impl OutputStream {
    /// Adds a piece, and returns what the model may now be shown: mostly the lines that this completes, redacted.
    fn push(&self, py: Python<'_>, piece: &str) -> PyResult<Seen> {
        py.detach(|| self.0.lock().as_mut().ok_or_else(finished)?.push(piece).map(Seen).map_err(raise))
    }

    /// Adds a last piece, records how the call ended, and returns the rest of what the model may see.
    #[pyo3(signature = (output="", *, failed=false, no_effect=false))]
    fn finish(&self, py: Python<'_>, output: &str, failed: bool, no_effect: bool) -> PyResult<Seen> {
        let outcome = outcome_of(output.into(), failed, no_effect);
        py.detach(|| self.0.lock().take().ok_or_else(finished)?.finish(outcome).map(Seen).map_err(raise))
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) {
        py.detach(|| drop(self.0.lock().take()));
    }
}

fn finished() -> PyErr {
    AuthzError::new_err("this stream is already finished")
}

/// Recording the unknown outcome may wait for the store, and other threads should not.
impl Drop for OutputStream {
    fn drop(&mut self) {
        if let Some(stream) = self.0.get_mut().take() {
            Python::try_attach(move |py| py.detach(move || drop(stream)));
        }
    }
}
