//! Values cross as JSON text: Python's `json` refuses cycles and foreign types, and `serde_json` bounds depth.

use pyo3::{
    exceptions::PyValueError,
    intern,
    prelude::*,
    types::{IntoPyDict, PyString},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::error::invalid;

const DIGITS_OF_I64: usize = 19;

pub(crate) fn from_python(value: &Bound<'_, PyAny>) -> PyResult<Value> {
    let py = value.py();
    let text = py.import(intern!(py, "json"))?.call_method1(intern!(py, "dumps"), (value,))?;
    let text = text.cast::<PyString>()?.to_str()?;
    if text.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= DIGITS_OF_I64) {
        let options = [("parse_int", wrap_pyfunction!(check_integer, py)?)].into_py_dict(py)?;
        py.import(intern!(py, "json"))?.call_method(intern!(py, "loads"), (text,), Some(&options))?;
    }
    serde_json::from_str(text)
        .map_err(|error| PyValueError::new_err(format!("the value cannot be written as JSON: {error}")))
}

/// `serde_json` would round a larger one.
#[pyfunction]
fn check_integer(digits: &str) -> PyResult<()> {
    let fits = digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok();
    fits.then_some(()).ok_or_else(|| PyValueError::new_err("an integer has over 64 bits: pass it as text"))
}

pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    py.import(intern!(py, "json"))?.call_method1(intern!(py, "loads"), (value.to_string(),))
}

pub(crate) fn serialize<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &serde_json::to_value(value).map_err(invalid)?)
}

/// `what` names the type in an error, as in "an answer".
pub(crate) fn deserialize<T: DeserializeOwned>(what: &str, value: &Bound<'_, PyAny>) -> PyResult<T> {
    serde_json::from_value(from_python(value)?)
        .map_err(|error| invalid(format!("this is not {what}: {error}")))
}
