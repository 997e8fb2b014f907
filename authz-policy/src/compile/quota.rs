use std::time::Duration;

use cap_pattern::Pattern;
use tool_effects::ArgPath;

use super::{compiler::Compiler, condition::Condition};
use crate::{
    error::PolicyError,
    reason::Citation,
    syntax::{Sharers, Window},
};

/// The ledger counts in millionths, and this is the largest limit whose millionths are exact.
const MAX_LIMIT: f64 = 9e12;

/// A `[[quota]]`.
#[derive(Debug)]
pub struct Quota {
    /// It says what is counted and not where the rule stands, so that editing the policy forgives nothing.
    pub(crate) name: String,
    pub on: Vec<Pattern>,
    pub when: Option<Condition>,
    pub limit: f64,
    pub amount: Option<ArgPath>,
    pub(crate) per: Option<Window>,
    pub(crate) scope: Sharers,
    pub citation: Citation,
}

impl Quota {
    /// The length of its sliding window, if it has one.
    pub fn window(&self) -> Option<Duration> {
        self.per.map(|Window(length)| length)
    }

    /// Whether it counts the same things as `other`, and lets no more of them through.
    pub fn is_within(&self, other: &Quota) -> bool {
        let Quota { name: _, on, when, limit, amount, per, scope, citation: _ } = self;
        (on, when, amount, per, scope) == (&other.on, &other.when, &other.amount, &other.per, &other.scope)
            && *limit <= other.limit
    }
}

impl Compiler<'_> {
    pub(super) fn quotas(&mut self) -> Result<Vec<Quota>, PolicyError> {
        let mut quotas: Vec<Quota> = Vec::new();
        for (location, rule) in self.layers.each(|file| &file.quota) {
            if !(0.0..=MAX_LIMIT).contains(&rule.limit) {
                return Err(location.error(format!("`limit` must be from 0 to {MAX_LIMIT}")));
            }
            let on: Vec<_> = rule.on.iter().map(Pattern::as_str).collect();
            let counted = serde_json::json!([on, rule.amount, rule.per.map(|per| per.0)]).to_string();
            // Rules that differ only in their conditions or limits still keep counts of their own.
            let alike = quotas.iter().filter(|quota| quota.name.starts_with(&counted)).count();
            quotas.push(Quota {
                name: format!("{counted}{alike}#"),
                on: self.anchor_some("on", &rule.on, &location)?,
                when: self.when(rule.when.as_ref(), &location)?,
                limit: rule.limit,
                amount: rule.amount.clone(),
                per: rule.per,
                scope: rule.scope,
                citation: Citation::new(&location, rule.because.as_deref()),
            });
        }
        Ok(quotas)
    }
}
