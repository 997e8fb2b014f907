//! The tools that a `delivery` table names, as a provider that recovery can ask.

use std::{sync::Arc, time::Duration};

use aid_lifecycle::{self as ledger, Attestation, BoxError, Provider};
use authz_policy::compile::Delivery;
use authz_session::{Ending, text_of};
use serde_json::{Map, Value};
use tool_effects::ArgPath;

use crate::{Outcome, Part};

pub(crate) const ACCOUNT: &str = "the tool's own";

/// Takes a tool, its arguments and the idempotency key.
pub(super) type ToolRunner = dyn Fn(&str, &Value, &str) -> Outcome + Send + Sync;

pub(super) struct OwnTools {
    pub(super) delivery: Delivery,
    pub(super) run: Arc<ToolRunner>,
}

impl OwnTools {
    /// The output of a tool that succeeded.
    fn call(&self, tool: &str, mut args: Map<String, Value>, key: &str) -> Result<Vec<Part>, BoxError> {
        args.extend(self.delivery.key_argument.iter().map(|name| (name.clone(), key.into())));
        match (self.run)(tool, &args.into(), key) {
            Outcome { ending: Ending::Ok, parts, .. } => Ok(parts),
            Outcome { parts, .. } => Err(format!("`{tool}` failed: {}", text_of(&parts)).into()),
        }
    }

    /// Calls the lookup or the fence.
    fn ask(&self, tool: &str, attempt: &ledger::Delivery<'_>) -> Result<Vec<Part>, BoxError> {
        let mut args = arguments(attempt)?;
        args.retain(|name, _| self.delivery.lookup_arguments.contains(name));
        self.call(tool, args, attempt.idempotency_key())
    }
}

fn arguments(attempt: &ledger::Delivery<'_>) -> Result<Map<String, Value>, BoxError> {
    Ok(serde_json::from_value(attempt.request().args()?)?)
}

fn done(attempt: &ledger::Delivery<'_>, result: String) -> Attestation {
    Attestation::new(attempt.idempotency_key(), ledger::Outcome::Done(result))
}

/// Whether a part is a record, or a list of records, with something in the field `found`.
fn shows(part: &Part, found: &ArgPath) -> bool {
    let is_something = |value: &Value| match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => *value != false && *value != 0,
    };
    match serde_json::from_str(&part.text()) {
        Ok(Value::Array(records)) => records.iter().flat_map(|record| found.select(record)).any(is_something),
        Ok(record) => found.select(&record).any(is_something),
        Err(_) => false,
    }
}

impl Provider for OwnTools {
    fn account(&self) -> &str {
        ACCOUNT
    }

    fn key_lifetime(&self) -> Duration {
        self.delivery.key_lifetime().unwrap_or_default()
    }

    fn state(&self, _: &ledger::Request) -> Result<String, BoxError> {
        Err("only a provider has a state".into())
    }

    fn deliver(&self, attempt: &ledger::Delivery<'_>) -> Result<Attestation, BoxError> {
        let parts = self.call(attempt.request().tool(), arguments(attempt)?, attempt.idempotency_key())?;
        Ok(done(attempt, text_of(&parts).into()))
    }

    fn lookup(&self, attempt: &ledger::Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let (Some(tool), Some(found)) = (&self.delivery.lookup, &self.delivery.found) else {
            return Ok(None);
        };
        let parts = self.ask(tool, attempt)?;
        Ok(parts.iter().find(|part| shows(part, found)).map(|part| done(attempt, part.text().into())))
    }

    fn fence(&self, attempt: &ledger::Delivery<'_>) -> Result<Attestation, BoxError> {
        self.ask(self.delivery.fence.as_ref().ok_or("the policy names no `fence`")?, attempt)?;
        // The effect may have landed just before the fence. A lookup that fails may only mean that there is none.
        let landed = self.lookup(attempt).ok().flatten();
        Ok(landed.unwrap_or_else(|| Attestation::new(attempt.idempotency_key(), ledger::Outcome::NoEffect)))
    }
}
