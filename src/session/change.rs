//! The stored format of a session's state. Changes are derived: they hold labels, facts and keyed hashes,
//! never a call's raw values. A call is named by the position of its entry.

use std::sync::Arc;

use authz_policy::{Fingerprint, Lesson};
use cap_pattern::Pattern;
use fava_graph::{Fact, Labelling, Op};
use fava_ir::Ir;
use ifc_lattice::Mark;
use serde::{Deserialize, Serialize};

use super::Pending;
use crate::outcome::Ending;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Change {
    /// The policy now watches these facts. Those marked `true` hold until something voids them.
    Watching(Vec<(Fact, bool)>),
    /// The user spoke.
    Heard {
        lesson: Lesson,
        facts: Vec<Fact>,
    },
    /// A task was validated, and its patterns anchored.
    Tasked(Box<Ir>),
    /// Something reached the model outside a tool call.
    Observed(Vec<Mark>),
    Called(Called),
    Finished(Finished),
    /// The operator says that no earlier call is still running.
    Settled,
    Asked(Pending),
    /// The ask is used up.
    Closed(String),
    /// For the rest of the session, each of these reasons is waived for one exact call.
    Approved(Vec<Fingerprint>),
    /// For the rest of the session, these count as `allow` rules.
    Granted(Vec<Pattern>),
    /// The session is a sub-agent's. A second delegation only narrows it further.
    Delegated(Descent),
    /// A parent or a child has supplied these values unvouched.
    Supplied(Lesson),
    /// A sub-agent has written over these.
    Disturbed {
        facts: Vec<Fact>,
        files: Vec<Place>,
    },
    /// The message with this id is in the mailbox.
    Delivered(String),
    Taken(String),
}

/// Where a call writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    File(Fingerprint),
    /// Any file in this folder.
    Tree(Fingerprint),
    /// It may replace the text of any file.
    Anywhere,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Descent {
    /// The sessions that delegated to it, from the top down.
    pub(crate) ancestors: Vec<String>,
    /// The agent at the top.
    pub(crate) agent: Option<String>,
    pub(crate) ring: u8,
    /// A call must lie within each of these.
    pub(crate) ceilings: Vec<Vec<Pattern>>,
    /// How many of its parent's turns and tasks it has been given.
    pub(crate) inherited: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Called {
    pub(crate) tool: Arc<str>,
    pub(crate) op: Op,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) labels: Vec<Labelling>,
    /// The withheld values that it uses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) uses: Vec<usize>,
    /// Whether its labels stay out of the context until it ends: its result is withheld or sanitized.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) sealed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) voids: Vec<Fact>,
    /// What it writes, if that voids a fact, so that a retry can settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) writes: Option<Fingerprint>,
    /// The files that it writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<Place>,
    #[serde(default, skip_serializing_if = "Lesson::is_empty")]
    pub(crate) lesson: Lesson,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Finished {
    pub(crate) call: u64,
    pub(crate) ending: Ending,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) labels: Vec<Labelling>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sanitizes: Vec<Mark>,
    /// The facts that it set out to show: established if it succeeded, and voided if not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tested: Vec<Fact>,
    /// Whether the result is kept from the model, as the next `var://`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) withheld: bool,
    /// The files whose whole text is now kept as a raw value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) texts: Vec<Fingerprint>,
    #[serde(default, skip_serializing_if = "Lesson::is_empty")]
    pub(crate) lesson: Lesson,
}
