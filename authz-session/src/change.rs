//! The stored format of a session's state. Changes are derived: they hold labels, facts and keyed hashes,
//! never a call's raw values. A call is named by the position of its entry.

use std::{sync::Arc, time::SystemTime};

use aid_lifecycle::LineageId;
use authz_provenance::{Fingerprint, Lift, Proposal, ProvenanceDelta, Turn};
use cap_pattern::Pattern;
use fava_graph::{Fact, Labelling, Op};
use fava_ir::Ir;
use ifc_lattice::Mark;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    /// The policy now watches these facts. Those marked `true` hold until something voids them.
    Watching(Vec<(Fact, bool)>),
    /// The user spoke.
    Heard {
        #[serde(rename = "lesson")]
        provenance: ProvenanceDelta,
        facts: Vec<Fact>,
        #[serde(default, skip_serializing_if = "Turn::is_empty")]
        turn: Turn,
    },
    /// The assistant spoke.
    Proposed(Proposal),
    /// A task was validated, and its patterns anchored.
    Tasked(Box<Ir>),
    /// The user has taken back some of what the tasks so far forbid or demand.
    Lifted(Vec<Lift>),
    /// Something reached the model outside a tool call.
    Observed(Vec<Mark>),
    Called(CallStart),
    Finished(CallEnd),
    /// The operator says that no earlier call is still running.
    Settled,
    Asked(OpenAsk),
    /// The ask is used up.
    Closed(String),
    /// For the rest of the session, each of these reasons is waived for one exact call.
    Approved(Vec<Fingerprint>),
    /// For the rest of the session, these count as `allow` rules.
    Granted(Vec<Pattern>),
    /// For the rest of the session, these count as `allow` rules for routine uses.
    Adopted(Vec<Pattern>),
    /// For the rest of the session, these commands may reach their usual hosts although it has read a secret.
    LetThrough(Vec<Pattern>),
    /// Such a rule no longer counts.
    Withdrawn(Pattern),
    /// Each of these reasons is waived for the next call that has it.
    ApprovedOnce(Vec<Fingerprint>),
    /// That call has come.
    Spent(Vec<Fingerprint>),
    /// A process has taken up the detached permit of a call, so this ticket is used up.
    Reattached {
        call: u64,
        ticket: Fingerprint,
    },
    /// The session is a sub-agent's. A second delegation only narrows it further.
    Delegated(DelegationChain),
    /// A parent or a child has supplied these values unvouched.
    Supplied(ProvenanceDelta),
    /// A sub-agent has written over these.
    Disturbed {
        facts: Vec<Fact>,
        files: Vec<WriteTarget>,
    },
    /// The message with this id is in the mailbox.
    Delivered(String),
    Taken(String),
}

/// An ask that waits for its answer. Its arguments are a raw value, under its id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenAsk {
    pub id: String,
    pub tool: Arc<str>,
    /// Each reason that was shown, bound to the tool and arguments.
    pub shown: Vec<Fingerprint>,
    pub expires: SystemTime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<LineageId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The framework's id for the call that first asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Ok,
    Failed,
    Unknown,
}

impl Ending {
    pub fn as_str(self) -> &'static str {
        match self {
            Ending::Ok => "ok",
            Ending::Failed => "failed",
            Ending::Unknown => "unknown",
        }
    }
}

/// Where a call writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriteTarget {
    File(Fingerprint),
    /// Any file in this folder.
    Tree(Fingerprint),
    /// It may replace the text of any file.
    Anywhere,
}

/// What a sub-agent has from the sessions above it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DelegationChain {
    /// The sessions that delegated to it, from the top down.
    pub ancestors: Vec<String>,
    /// The agent at the top.
    pub agent: Option<String>,
    pub ring: u8,
    /// A call must lie within each of these.
    pub ceilings: Vec<Vec<Pattern>>,
    /// How many of its parent's turns and tasks it has been given.
    pub inherited: usize,
    /// The tokens that it was delegated under. Nothing runs once one of them has lapsed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tokens: Vec<TokenTerms>,
}

/// What keeps a token live.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenTerms {
    /// Its links, in hexadecimal. None may be revoked.
    pub links: Vec<String>,
    pub expires: SystemTime,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallStart {
    pub tool: Arc<str>,
    pub op: Op,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Labelling>,
    /// The withheld values that it uses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<usize>,
    /// Whether its labels stay out of the context until it ends: its result is withheld or sanitized.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sealed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub voids: Vec<Fact>,
    /// What it writes, if that voids a fact, so that a retry can settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writes: Option<Fingerprint>,
    /// The files that it writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<WriteTarget>,
    /// The files and folders that it makes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made: Vec<Fingerprint>,
    /// The places that it moves older files into, and the folders above them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub filled: Vec<Fingerprint>,
    #[serde(rename = "lesson", default, skip_serializing_if = "ProvenanceDelta::is_empty")]
    pub provenance: ProvenanceDelta,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallEnd {
    pub call: u64,
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Labelling>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sanitizes: Vec<Mark>,
    /// The facts that it set out to show: established if it succeeded, and voided if not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tested: Vec<Fact>,
    /// Of facts that expire or hold for one value, those that it has established, and when it was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successes: Option<(Vec<Fingerprint>, SystemTime)>,
    /// Whether the result is kept from the model, as the next `var://`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// The files whose whole text is now kept as a raw value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<Fingerprint>,
    #[serde(rename = "lesson", default, skip_serializing_if = "ProvenanceDelta::is_empty")]
    pub provenance: ProvenanceDelta,
}
