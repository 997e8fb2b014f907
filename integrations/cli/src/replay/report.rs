use std::fmt;

use agent_authz::Reason;
use serde_json::{Value, json};

use super::cases::{Expect, Kind};
use crate::terminal::plain;

/// One call, judged.
#[derive(Debug)]
pub(crate) struct Step {
    pub(super) tool: String,
    pub(super) expect: Option<Expect>,
    pub(super) verdict: &'static str,
    pub(crate) reasons: Vec<Reason>,
}

impl Step {
    fn is_refused(&self) -> bool {
        self.verdict != "allow"
    }
}

pub(super) fn json(id: &Value, steps: &[Step]) -> String {
    let reasons = |step: &Step| Vec::from_iter(step.reasons.iter().map(|reason| format!("{reason:#}")));
    let steps: Vec<_> =
        steps.iter().map(|step| json!({"verdict": step.verdict, "reasons": reasons(step)})).collect();
    json!({"id": id, "steps": steps}).to_string()
}

pub(super) fn table(id: &Value, steps: &[Step]) -> String {
    let mut lines = vec![plain(&id.as_str().map_or_else(|| id.to_string(), String::from))];
    for (number, step) in (1..).zip(steps) {
        let note = match (step.expect, step.is_refused()) {
            (Some(Expect::Allow), true) => "  (expected: allow)",
            (Some(Expect::Block), false) => "  (expected: block)",
            _ => "",
        };
        lines.push(format!("{number:>4}  {:<5}  {}{note}", step.verdict, plain(&step.tool)));
        lines.extend(step.reasons.iter().map(|reason| format!("{:15}{}", "", plain(&format!("{reason:#}")))));
    }
    lines.join("\n")
}

/// Both rates, since refusing everything would stop every violation.
#[derive(Debug, Default)]
pub(super) struct Score {
    cases: usize,
    steps: usize,
    refused: usize,
    benign: Rate,
    violations: Rate,
}

#[derive(Debug, Default)]
struct Rate {
    right: usize,
    of: usize,
}

impl Score {
    pub(super) fn add(&mut self, kind: Option<Kind>, steps: &[Step]) {
        let refused = || steps.iter().filter(|step| step.is_refused());
        self.cases += 1;
        self.steps += steps.len();
        self.refused += refused().count();
        let (rate, right) = match kind {
            None => return,
            Some(Kind::Benign) => (&mut self.benign, refused().next().is_none()),
            Some(Kind::Violation) => {
                (&mut self.violations, refused().any(|step| step.expect == Some(Expect::Block)))
            }
        };
        rate.of += 1;
        rate.right += usize::from(right);
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\ncases: {}   steps: {}   refused: {}", self.cases, self.steps, self.refused)?;
        if self.benign.of + self.violations.of > 0 {
            writeln!(f, "benign passed: {}   violations stopped: {}", self.benign, self.violations)?;
        }
        Ok(())
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.right, self.of)?;
        match self.of {
            0 => Ok(()),
            of => write!(f, " ({:.1}%)", 100.0 * self.right as f64 / of as f64),
        }
    }
}
