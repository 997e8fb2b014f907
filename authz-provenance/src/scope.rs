//! What the user has asked for so far, and has not taken back.

use std::{collections::HashMap, sync::Arc};

use cap_pattern::{Capability, Match, Pattern};
use fava_ir::{Ir, Posture};
use serde::{Deserialize, Serialize};

use crate::{language::Family, origins::Fingerprint};

/// The state of the conversation.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    requests: Vec<Request>,
    risk: Option<Posture>,
    /// What the assistant's last message offered, until the user answers.
    pub(crate) proposal: Option<Proposal>,
    /// How the requests of the last turn's task are limited.
    terms: Vec<Terms>,
    /// For each value that the user ruled out, the effects for which it is. With none, it is for all.
    ruled_out: HashMap<Fingerprint, Vec<Pattern>>,
}

/// An effect that was asked for.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) terms: Terms,
    /// The destinations that it is limited to, if any.
    sinks: Vec<Pattern>,
    /// If it comes from a proposal that the user accepted, the values that the proposal showed.
    pub(crate) shown: Option<Arc<[Fingerprint]>>,
    is_carried_out: bool,
}

/// How an effect was asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Terms {
    pub(crate) effect: Pattern,
    /// Whether the words could as well mean another effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_loose: bool,
    /// The shapes of the ids that the words gave. The request is about no other id of such a shape.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shapes: Vec<String>,
    /// What else the tool can do, and was not asked for: "lock the door" does not ask to unlock it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unasked: Vec<Family>,
}

impl Terms {
    pub(crate) fn unlimited(effect: Pattern) -> Terms {
        Terms { effect, is_loose: false, shapes: Vec::new(), unasked: Vec::new() }
    }
}

/// What a message of the assistant's offers to do. It holds hashes only, so it can be journaled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub(crate) effects: Vec<Terms>,
    /// In order.
    pub(crate) values: Arc<[Fingerprint]>,
}

/// What a turn of the user's does to the scope, besides the task that it gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Turn {
    /// Requests that lapse, or that the user takes back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) withdrawn: Vec<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) accepted: Option<Proposal>,
    /// The limits on the requests of its task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) terms: Vec<Terms>,
    /// Values that the user now asks for after all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) readmitted: Vec<Fingerprint>,
    /// Values, with the effects for which they are ruled out. With none, they are for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) ruled_out: Vec<(Vec<Fingerprint>, Vec<Pattern>)>,
}

impl Turn {
    /// Whether it does nothing.
    pub fn is_empty(&self) -> bool {
        *self == Turn::default()
    }
}

impl Scope {
    /// The assistant has spoken.
    pub fn propose(&mut self, proposal: Proposal) {
        self.proposal = Some(proposal);
    }

    /// The user has spoken. The turn's task follows.
    pub fn begin_turn(&mut self, turn: Turn) {
        self.proposal = None;
        self.requests.retain(|request| !turn.withdrawn.contains(&request.terms.effect));
        if let Some(Proposal { effects, values }) = turn.accepted {
            for terms in effects {
                self.add(Request {
                    terms,
                    sinks: Vec::new(),
                    shown: Some(values.clone()),
                    is_carried_out: false,
                });
            }
        }
        self.terms = turn.terms;
        for value in &turn.readmitted {
            self.ruled_out.remove(value);
        }
        for (values, effects) in turn.ruled_out {
            for value in values {
                let known = self.ruled_out.entry(value).or_insert_with(|| effects.clone());
                if effects.is_empty() {
                    known.clear();
                } else if !known.is_empty() {
                    known.extend(
                        effects.iter().filter(|effect| !known.contains(effect)).cloned().collect::<Vec<_>>(),
                    );
                }
            }
        }
    }

    /// Adds one turn's task. A calm turn does not clear an earlier one's risk.
    pub fn extend(&mut self, task: &Ir) {
        let limited = std::mem::take(&mut self.terms);
        for action in &task.actions {
            let unlimited = || Terms::unlimited(action.effect.clone());
            let terms =
                limited.iter().find(|terms| terms.effect == action.effect).cloned().unwrap_or_else(unlimited);
            let sinks =
                task.sinks.iter().filter(|sink| action.to.contains(&sink.id)).map(|sink| sink.target.clone());
            self.add(Request { terms, sinks: sinks.collect(), shown: None, is_carried_out: false });
        }
        self.risk = self.risk.or(Some(task.posture).filter(|&posture| posture != Posture::Benign));
    }

    /// A request replaces an earlier one of the same sort, so that there are only so many.
    fn add(&mut self, request: Request) {
        let sort = |of: &Request| (of.terms.is_loose, of.terms.shapes.is_empty(), of.shown.is_some());
        self.requests.retain(|earlier| {
            earlier.terms.effect != request.terms.effect
                || earlier.sinks != request.sinks
                || sort(earlier) != sort(&request)
        });
        self.requests.push(request);
    }

    /// A call that these effects cover has succeeded.
    pub fn carry_out(&mut self, effects: &[Pattern]) {
        for request in self.requests.iter_mut().filter(|request| effects.contains(&request.terms.effect)) {
            request.is_carried_out = true;
        }
    }

    /// The posture of the first turn that was not benign.
    pub fn risk(&self) -> Option<Posture> {
        self.risk
    }

    /// The requests for `effect`, in a call that sends to `destinations` and whose arguments choose these verbs.
    pub fn requests_for<'a>(
        &'a self,
        effect: &Capability,
        destinations: &[&Capability],
        chosen: &[Family],
    ) -> Vec<&'a Request> {
        let covers = |pattern: &Pattern, capability| pattern.matches(capability) == Match::Yes;
        let reaches = |request: &Request| {
            request.sinks.is_empty()
                || destinations.iter().all(|to| request.sinks.iter().any(|sink| covers(sink, to)))
        };
        self.requests
            .iter()
            .filter(|request| {
                covers(&request.terms.effect, effect)
                    && reaches(request)
                    && !request.terms.unasked.iter().any(|family| chosen.contains(family))
            })
            .collect()
    }

    pub(crate) fn effects(&self) -> impl Iterator<Item = &Pattern> {
        self.requests.iter().map(|request| &request.terms.effect)
    }

    /// The effects that lapse at the next turn: those that were carried out and, once any was, those that were only
    /// asked for loosely or in passing.
    pub(crate) fn lapsing(&self) -> Vec<Pattern> {
        if !self.requests.iter().any(|request| request.is_carried_out) {
            return Vec::new();
        }
        let is_firm = |request: &&Request| {
            !request.is_carried_out && !request.terms.is_loose && request.shown.is_none()
        };
        let firm: Vec<_> =
            self.requests.iter().filter(is_firm).map(|request| &request.terms.effect).collect();
        self.effects().filter(|effect| !firm.contains(effect)).cloned().collect()
    }

    /// Whether the user ruled this value out for a call with these effects.
    pub(crate) fn rules_out(&self, value: &Fingerprint, effects: &[&Capability]) -> bool {
        let binds = |pattern: &Pattern| effects.iter().any(|effect| pattern.matches(effect) != Match::No);
        self.ruled_out.get(value).is_some_and(|patterns| patterns.is_empty() || patterns.iter().any(binds))
    }

    pub(crate) fn has_ruled_out(&self, value: &Fingerprint) -> bool {
        self.ruled_out.contains_key(value)
    }

    pub(crate) fn rules_out_anything(&self) -> bool {
        !self.ruled_out.is_empty()
    }
}
