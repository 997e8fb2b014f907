use cap_pattern::{Capability, Match, Pattern};
use fava_graph::Fact;
use ifc_lattice::Mark;

use super::condition::Condition;
use crate::reason::{Citation, Verdict};

/// The labels that are built in. Any other word is a tag.
pub const LEVELS: [Mark; 4] = [Mark::Untrusted, Mark::Sensitive, Mark::Pii, Mark::Secret];

/// A rule of any kind. It selects the capabilities that match `patterns` and not `except`, under `when`.
#[derive(Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub patterns: Vec<Pattern>,
    pub except: Vec<Pattern>,
    pub when: Option<Condition>,
    pub citation: Citation,
}

/// What a rule does to the capabilities that it selects.
///
/// The evaluator and the prover both match on this with no wildcard, so neither compiles until it handles a new kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RuleKind {
    Allow,
    /// An `ask` or a `deny`, from this ring up.
    Restrict {
        ring: u8,
        verdict: Verdict,
    },
    /// They lie under the ceiling of one `[[ring]]` table, which has this position among them.
    Ceiling(usize),
    /// What they read is trusted.
    Trust,
    Label(Mark),
    Declassify(Mark),
    Forbid {
        labels: Vec<Mark>,
        verdict: Verdict,
        /// Whether it selects every effectful capability, whatever its patterns.
        on_effects: bool,
        unless_task_allows: bool,
    },
    Require {
        fact: Fact,
        verdict: Verdict,
    },
}

impl RuleKind {
    /// Whether a match can count against a call. The analyzer looks for what such rules name inside trees of
    /// files, and among the operands of programs that it does not know.
    pub fn restricts(&self) -> bool {
        match self {
            RuleKind::Restrict { .. }
            | RuleKind::Label(_)
            | RuleKind::Forbid { .. }
            | RuleKind::Require { .. } => true,
            RuleKind::Allow | RuleKind::Ceiling(_) | RuleKind::Trust | RuleKind::Declassify(_) => false,
        }
    }
}

/// Whether some pattern certainly covers all of the capability.
pub fn any_covers(patterns: &[Pattern], capability: &Capability) -> bool {
    patterns.iter().any(|pattern| pattern.matches(capability) == Match::Yes)
}
