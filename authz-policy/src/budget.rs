//! Quotas and at-most-once effects: what a call must reserve in the ledger.

use std::collections::{BTreeSet, HashSet};

use aid_lifecycle::{self as ledger, Actor, Intent, LineageId, Refusal, Request};
use audit_chain::DigestKey;
use cap_pattern::{Capability, Match, Pattern};
use serde_json::{Map, Value, json};
use tool_effects::ArgPath;

use crate::{
    Call, Fingerprint, Reason, ReasonKind, Rulebook, Situation, Verdict,
    condition::Condition,
    format::{Once, Sharers, Window},
    reason::Citation,
    scalar::scalars,
};

/// The ledger counts in whole numbers, so an amount is charged in millionths.
const PARTS: f64 = 1e6;
/// The largest limit whose millionths are exact.
pub(crate) const MAX_LIMIT: f64 = 9e12;

#[derive(Debug)]
pub(crate) struct Quota {
    /// It says what is counted and not where the rule stands, so that editing the policy forgives nothing.
    pub(crate) name: String,
    pub(crate) on: Vec<Pattern>,
    pub(crate) when: Option<Condition>,
    pub(crate) limit: f64,
    pub(crate) amount: Option<ArgPath>,
    pub(crate) per: Option<Window>,
    pub(crate) scope: Sharers,
    pub(crate) citation: Citation,
}

/// Whose budget a call draws on.
#[derive(Clone, Copy, Debug)]
pub struct Spender<'a> {
    /// Spenders in different realms share nothing.
    pub realm: &'a str,
    /// The agent at the top of the delegation.
    pub agent: &'a str,
    /// The session at the top of the delegation.
    pub session: &'a str,
}

/// What a call must reserve.
#[derive(Debug)]
#[non_exhaustive]
pub struct Budget {
    /// To give to the ledger. It holds a keyed hash in place of the arguments.
    pub intent: Intent,
    /// Whether the effect may happen at most once.
    pub is_once: bool,
    /// Whether a stored result can be another session's.
    is_shared: bool,
}

impl Budget {
    /// Whether the caller may have the result of an earlier, identical effect. Its own needs no second approval.
    pub fn may_be_told_despite(&self, reasons: &[Reason]) -> bool {
        let wants_approval =
            |reason: &Reason| reason.verdict() == Verdict::Ask || reason.kind() == ReasonKind::NotApproved;
        reasons.iter().all(|reason| !self.is_shared && wants_approval(reason))
    }
}

impl Spender<'_> {
    fn within(&self, scope: Sharers) -> String {
        match scope {
            Sharers::Session => json!([self.realm, "session", self.session]),
            Sharers::Agent => json!([self.realm, "agent", self.agent]),
            Sharers::All => json!([self.realm]),
        }
        .to_string()
    }
}

impl Rulebook {
    /// Whether some call could need a ledger.
    pub fn has_budgets(&self) -> bool {
        !self.quotas.is_empty() || self.tools.values().any(|tool| tool.once.is_some())
    }

    /// What the call must reserve, if anything. `repeats` is the finished effect that it deliberately repeats.
    pub fn budget(
        &self,
        call: &Call<'_>,
        situation: &Situation<'_>,
        spender: Spender<'_>,
        key: &DigestKey,
        repeats: Option<LineageId>,
    ) -> Result<Option<Box<Budget>>, Box<Reason>> {
        let once = call.tool.and_then(|tool| tool.once.as_ref());
        if once.is_none() && self.quotas.is_empty() {
            return Ok(None);
        }
        let quotas: Vec<_> = self
            .quotas
            .iter()
            .map(|quota| (quota, quota.uses(call, situation)))
            .filter(|&(_, uses)| uses > 0)
            .collect();
        if once.is_none() && quotas.is_empty() {
            return Ok(None);
        }
        let identity = once.map(|once| identity(once, call)).transpose()?;
        let identity =
            identity.map(|identity| Fingerprint::of(key, &["effect", &identity.to_string()]).to_string());
        let request = Request::new(call.itself.target(), json!({"effect": identity}));
        let mut intent = Intent::new(Actor::new(spender.agent, spender.session), request);
        if let Some(once) = once {
            let same = ledger::Once::in_scope(spender.within(once.scope));
            let same = once.window.into_iter().fold(same, |same, Window(window)| same.within(window));
            intent = intent.once(repeats.into_iter().fold(same, ledger::Once::repeating));
        }
        for (quota, uses) in quotas {
            let name = format!("{}{}", quota.name, spender.within(quota.scope));
            let limit = ledger::Quota::new(name, (quota.limit * PARTS).round() as u64);
            let limit = quota.per.into_iter().fold(limit, |limit, Window(window)| limit.per(window));
            intent = intent.charge(limit, (quota.charge(call, uses)? * PARTS).round() as u64);
        }
        let is_shared = once.is_some_and(|once| once.scope != Sharers::Session);
        Ok(Some(Box::new(Budget { intent, is_once: once.is_some(), is_shared })))
    }

    /// The objection that the ledger's refusal of `tool` amounts to.
    pub fn over_budget(&self, tool: &str, refusal: &Refusal) -> Reason {
        let reason = |kind, objection| Reason::new(Verdict::Deny, kind, Capability::tool(tool), objection);
        let ledger::Reason::QuotaExhausted { quota: name, limit, left, .. } = refusal.reason() else {
            return reason(ReasonKind::Duplicate, refusal.to_string())
                .advising("Do not retry it: tell the user.");
        };
        let (limit, left) = (*limit as f64 / PARTS, *left as f64 / PARTS);
        let rule = self.quotas.iter().find(|quota| name.starts_with(&quota.name) && quota.limit == limit);
        let per = rule
            .and_then(|rule| rule.per)
            .map(|Window(per)| format!(" in {}", humantime::format_duration(per)));
        let reason = reason(
            ReasonKind::Quota,
            format!("it is over the quota of {limit}{}, of which {left} is left", per.unwrap_or_default()),
        );
        rule.into_iter().fold(reason, |reason, rule| reason.citing(&rule.citation))
    }
}

impl Quota {
    /// Each command, recipient, host or file counts, but one thing that is used in two ways counts once.
    fn uses(&self, call: &Call<'_>, situation: &Situation<'_>) -> usize {
        let charged = call.subjects(situation).filter(|subject| {
            self.on.iter().any(|pattern| pattern.matches(subject.capability) != Match::No)
                && self.when.as_ref().is_none_or(|when| when.holds(subject) != Some(false))
        });
        let uses: HashSet<_> =
            charged.map(|subject| Some((subject.effect?.0, subject.capability.target()))).collect();
        uses.iter().flatten().count().max(uses.len().min(1))
    }

    fn charge(&self, call: &Call<'_>, uses: usize) -> Result<f64, Box<Reason>> {
        let Some(argument) = &self.amount else { return Ok(uses as f64) };
        let amount = |value: &Value| {
            value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n| *n >= 0.0)
        };
        let amounts: Option<Vec<f64>> = argument.select(call.args()).map(amount).collect();
        let amounts = amounts.filter(|amounts| !amounts.is_empty() && argument.fits(call.args()));
        let unreadable = || malformed(call, format!("`{argument}` must be a number, and not negative"));
        amounts.map(|amounts| amounts.iter().sum()).ok_or_else(|| unreadable().citing(&self.citation).into())
    }
}

fn malformed(call: &Call<'_>, objection: String) -> Reason {
    Reason::new(Verdict::Deny, ReasonKind::Malformed, &call.itself, objection)
}

fn identity(once: &Once, call: &Call<'_>) -> Result<Value, Box<Reason>> {
    let args = with_plain_recipients(call);
    let chosen = |argument: &ArgPath| match argument.select(&args).map(one_spelling).collect::<Vec<_>>() {
        values if values.is_empty() => {
            Err(malformed(call, format!("it needs `{argument}`, which identifies its effect")).into())
        }
        values => Ok((argument.to_string(), Value::from(values))),
    };
    let mut identity = if once.by.is_empty() {
        one_spelling(&args)
    } else {
        once.by.iter().map(chosen).collect::<Result<Map<_, _>, Box<Reason>>>()?.into()
    };
    identity.sort_all_objects();
    Ok(identity)
}

/// A model that retries may write `900` as `"900.0"`, one value as a list of one, or spell out what it left out.
fn one_spelling(value: &Value) -> Value {
    match value {
        Value::Number(number) => one_spelling(&number.to_string().into()),
        Value::String(text) => match text.split_once('.') {
            Some((whole, fraction))
                if whole.parse::<i64>().is_ok() && fraction.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                text.trim_end_matches('0').trim_end_matches('.').into()
            }
            _ if text.is_empty() => Value::Null,
            _ => value.clone(),
        },
        Value::Array(items) => match items.as_slice() {
            [] => Value::Null,
            [only] => one_spelling(only),
            _ => items.iter().map(one_spelling).collect(),
        },
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name.clone(), one_spelling(field)));
            fields.filter(|(_, field)| !field.is_null()).collect()
        }
        Value::Null | Value::Bool(_) => value.clone(),
    }
}

/// The arguments, with each list of recipients in one case and order.
fn with_plain_recipients(call: &Call<'_>) -> Value {
    let mut args = call.args().clone();
    for name in call.tool.iter().flat_map(|tool| &tool.addressing) {
        let Some(recipients) = args.get_mut(name) else { continue };
        let plain = |one: &str| if one.contains('@') { one.trim().to_lowercase() } else { one.trim().into() };
        let each: BTreeSet<_> = scalars(recipients)
            .flat_map(|text| text.split([',', ';']).map(plain).collect::<Vec<_>>())
            .collect();
        *recipients = each.into_iter().filter(|one| !one.is_empty()).collect();
    }
    args
}
