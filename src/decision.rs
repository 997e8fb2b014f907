use std::fmt;

use aid_lifecycle::LineageId;
use authz_policy::{Reason, Verdict, eval::Assessment};
use authz_session::StoredResult;
use cap_pattern::Capability;
use fava_graph::Counterexample;
use fava_ir::{Event, IrError, ValidIr};
use ifc_lattice::Label;
use serde::{Deserialize, Serialize};

use crate::{Action, Part, Permit, Request, Seen, wording};

/// The answer to a [`check`](crate::Authorizer::check).
#[derive(Debug)]
#[must_use = "a call may run only under `Decision::Allow`"]
pub enum Decision {
    /// Run it now, then finish the permit. If it [needs a commit](Permit::needs_commit), do that instead.
    Allow(Permit),
    /// Show the request to a person, then [`resolve`](crate::Authorizer::resolve) it.
    Ask(Request),
    /// Do not run it.
    Deny(Denial),
    /// Do not run it again: it is an exact retry of an at-most-once effect that has happened.
    Done(Receipt),
}

impl Decision {
    /// `allow`, `ask`, `deny` or `done`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Decision::Allow(_) => "allow",
            Decision::Ask(_) => "ask",
            Decision::Deny(_) => "deny",
            Decision::Done(_) => "done",
        }
    }
}

/// Why a call may not run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Denial {
    #[serde(rename = "reasons", with = "as_reasons")]
    pub(crate) assessment: Assessment,
    /// What the person who answered its ask has to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
}

/// An assessment as the list of its reasons, each of which has its verdict.
pub(crate) mod as_reasons {
    use authz_policy::{Reason, eval::Assessment};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(assessment: &Assessment, to: S) -> Result<S::Ok, S::Error> {
        assessment.reasons().serialize(to)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Assessment, D::Error> {
        Vec::<Reason>::deserialize(from).map(Assessment::all)
    }
}

impl Denial {
    pub(crate) fn because(reason: impl Into<Reason>) -> Denial {
        Denial { assessment: reason.into().into(), note: None }
    }

    /// Short, actionable text to return as the tool's result. It never shows a withheld value.
    pub fn for_model(&self) -> String {
        let refusal = wording::for_model("This call was refused, and did not run.", &self.assessment);
        Vec::from_iter([refusal].into_iter().chain(self.note.clone())).join("\n")
    }

    /// Every objection, worst first. Of a call that holds a withheld value or a secret, they quote nothing.
    pub fn reasons(&self) -> &[Reason] {
        self.assessment.reasons()
    }

    /// The path through the permission graph, if a flow or an obligation is among the reasons.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        self.reasons().iter().find_map(Reason::counterexample)
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.for_model())
    }
}

impl std::error::Error for Denial {}

/// The stored result of an at-most-once effect.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub(crate) seen: Seen,
    pub(crate) effect: LineageId,
    pub(crate) action: Action,
    pub(crate) is_exact: bool,
}

impl Receipt {
    pub(crate) fn new(stored: StoredResult, action: Action) -> Receipt {
        let StoredResult { effect, label, parts, difference, .. } = stored;
        let is_exact = difference.is_none();
        let parts = difference.map(Part::Text).into_iter().chain(parts).collect();
        Receipt { seen: Seen { parts, label, handle: None }, effect, action, is_exact }
    }

    /// Whether the effect had the same arguments as this retry, and not only those that identify it. If not,
    /// [`seen`](Self::seen) starts by naming those that differ.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// What the model may be shown of it.
    pub fn seen(&self) -> &Seen {
        &self.seen
    }

    /// The effect's name in the ledger and the journal.
    pub fn effect(&self) -> LineageId {
        self.effect
    }

    /// The same call as a deliberate repeat. Checking it always asks, and an approval allows one more effect.
    pub fn repeat(&self) -> Action {
        Action { repeats: Some(self.effect), ..self.action.clone() }
    }
}

/// What [`check`](crate::Authorizer::check) would say now.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(crate) assessment: Assessment,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) label: Label,
    pub(crate) event: Option<Event>,
}

impl Explanation {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        self.assessment.verdict()
    }

    /// Every objection, worst first. These are for people: they may quote a withheld value.
    pub fn reasons(&self) -> &[Reason] {
        self.assessment.reasons()
    }

    /// What the call would do.
    pub fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    /// The label of all that would feed the call.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The call in the Permission IR, unless it was too malformed to have one.
    pub fn ir(&self) -> Option<Result<ValidIr, IrError>> {
        self.event.clone().map(Event::into_ir)
    }
}
