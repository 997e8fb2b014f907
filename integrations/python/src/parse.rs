//! Arguments that Python gives as text or as seconds.

use std::{fmt::Display, str::FromStr, time::Duration};

use agent_authz::Pattern;
use pyo3::PyResult;

use crate::error::invalid;

pub(crate) fn text<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    text.parse().map_err(invalid)
}

pub(crate) fn patterns(texts: &[String]) -> PyResult<Vec<Pattern>> {
    texts.iter().map(|pattern| text(pattern)).collect()
}

/// `what` names the argument in an error.
pub(crate) fn duration(what: &str, seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| invalid(format!("{what} is a number of seconds, not {seconds}")))
}
