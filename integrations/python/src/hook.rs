//! Hooks that are written in Python. Each works on a copy, which replaces the original once the hook has returned.

use agent_authz::{BoxError, Part, Verdict};
use pyo3::{exceptions::PyTypeError, prelude::*};

use crate::{authorizer::names, json, parse};

/// An instance of a subclass of `Hook`.
#[derive(Debug)]
pub(crate) struct PythonHook(pub(crate) Py<PyAny>);

impl PythonHook {
    /// A hook that returns `False` or a coroutine has not done what its author meant, so that fails closed.
    fn call(&self, method: &str, subject: &Bound<'_, PyAny>) -> PyResult<()> {
        if self.0.bind(subject.py()).call_method1(method, (subject,))?.is_none() {
            return Ok(());
        }
        Err(PyTypeError::new_err(format!("a hook's `{method}` returns None, and is not async")))
    }
}

impl agent_authz::Hook for PythonHook {
    fn before(&self, call: &mut agent_authz::Proposal) -> Result<(), BoxError> {
        Python::attach(|py| {
            let args = json::to_python(py, call.args())?.unbind();
            let proposal = Bound::new(py, Proposal { call: call.clone(), args })?;
            self.call("before", proposal.as_any())?;
            let proposal = proposal.try_borrow().map_err(PyErr::from)?;
            call.clone_from(&proposal.call);
            *call.args_mut() = json::from_python(proposal.args.bind(py))?;
            Ok(())
        })
    }

    fn after(&self, result: &mut agent_authz::Returned) -> Result<(), BoxError> {
        Python::attach(|py| {
            let returned = Bound::new(py, Returned(result.clone()))?;
            self.call("after", returned.as_any())?;
            result.clone_from(&returned.try_borrow().map_err(PyErr::from)?.0);
            Ok(())
        })
    }
}

/// A call that is about to be judged, with its withheld values filled in.
#[pyclass(module = "agent_authz")]
pub(crate) struct Proposal {
    call: agent_authz::Proposal,
    /// The arguments. Change or replace them: the rules judge what the last hook leaves.
    #[pyo3(get, set)]
    args: Py<PyAny>,
}

#[pymethods]
impl Proposal {
    /// The tool.
    #[getter]
    fn tool(&self) -> &str {
        self.call.tool()
    }

    /// The labels of all that the model has seen.
    #[getter]
    fn labels(&self) -> Vec<String> {
        names(self.call.label())
    }

    /// Whether the call is only being explained, so that the hook should have no side effect.
    #[getter]
    fn is_hypothetical(&self) -> bool {
        self.call.is_hypothetical()
    }

    /// Puts a label on the call.
    fn add_label(&mut self, label: &str) -> PyResult<()> {
        self.call.raise(parse::text(label)?);
        Ok(())
    }

    /// Makes the call need an approval. The model is shown `why`.
    fn ask(&mut self, why: &str) {
        self.call.object(Verdict::Ask, why);
    }

    /// Denies the call. The model is shown `why`.
    fn deny(&mut self, why: &str) {
        self.call.object(Verdict::Deny, why);
    }
}

/// A result on its way to the model, after redaction.
#[pyclass(module = "agent_authz")]
pub(crate) struct Returned(agent_authz::Returned);

#[pymethods]
impl Returned {
    /// The tool.
    #[getter]
    fn tool(&self) -> &str {
        self.0.tool()
    }

    /// The output. Replacing it lowers no label.
    #[getter]
    fn text(&self) -> String {
        self.0.parts().iter().map(Part::text).collect::<Vec<_>>().join("\n")
    }

    #[setter]
    fn set_text(&mut self, text: String) {
        *self.0.parts_mut() = vec![Part::Text(text)];
    }

    /// The output's labels, before any hook added one.
    #[getter]
    fn labels(&self) -> Vec<String> {
        names(self.0.label())
    }

    /// Puts a label on the result.
    fn add_label(&mut self, label: &str) -> PyResult<()> {
        self.0.raise(parse::text(label)?);
        Ok(())
    }
}
