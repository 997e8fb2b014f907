use authz_policy::{
    Verdict,
    compile::{CompiledPolicy, Property},
};
use serde_json::{Value, json};

use crate::unmodelled;

/// What became of one claim.
#[derive(Clone, Debug)]
pub struct Answer {
    name: String,
    place: String,
    conclusion: Conclusion,
    approximated: Vec<String>,
}

/// How far a claim was settled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Conclusion {
    /// It holds for sequences of any length, by induction.
    Proved,
    /// It does not hold: the authorizer let this sequence through.
    Refuted(Example),
    /// The task can be done: the authorizer allowed this sequence.
    Possible(Example),
    /// No sequence of any length does the task without an approval.
    Impossible,
    /// No sequence of at most this many calls settles it. That is no proof.
    NothingWithin(usize),
    /// It cannot be proved, and no sequence that was tried settles it. This says what stands in the way.
    Undecided(String),
    /// A limit on work was reached. This says which.
    Exhausted(String),
}

/// Calls that were run through an `Authorizer`, in a new session.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Example {
    pub(crate) task: String,
    pub(crate) ring: u8,
    pub(crate) steps: Vec<Step>,
}

/// One call of an [`Example`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// What it returns.
    pub result: String,
    /// Whether it ends in failure.
    pub fails: bool,
    /// Its verdict; in a comparison, the new policy's. A call that asks is taken to be approved.
    pub verdict: Verdict,
    /// In a comparison, the old policy's verdict.
    pub old_verdict: Option<Verdict>,
}

impl Answer {
    pub(crate) fn of_property(
        property: &Property,
        conclusion: Conclusion,
        policy: &CompiledPolicy,
    ) -> Answer {
        let parts =
            unmodelled::parts(policy).into_iter().filter(|part| !part.is_default()).map(|part| part.name());
        let approximated = in_order(parts.chain(unmodelled::conditions(policy)));
        Answer { name: property.name.clone(), place: property.location.clone(), conclusion, approximated }
    }

    pub(crate) fn of_change(conclusion: Conclusion, old: &CompiledPolicy, new: &CompiledPolicy) -> Answer {
        let conditions = unmodelled::conditions(old).into_iter().chain(unmodelled::conditions(new));
        Answer {
            name: format!("It allows no more than {}", old.name),
            place: new.name.to_string(),
            conclusion,
            approximated: in_order(unmodelled::incomparable(old, new).into_iter().chain(conditions)),
        }
    }

    /// The claim.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it stands: a file, and for a property its line.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// How far it was settled.
    pub fn conclusion(&self) -> &Conclusion {
        &self.conclusion
    }

    /// Whether it is known to be true.
    pub fn holds(&self) -> bool {
        matches!(self.conclusion, Conclusion::Proved | Conclusion::Possible(_))
    }

    /// The parts of the policy that the model cannot express. A proof holds whichever way they decide.
    pub fn approximated(&self) -> &[String] {
        &self.approximated
    }
}

fn in_order(names: impl Iterator<Item = String>) -> Vec<String> {
    std::collections::BTreeSet::from_iter(names).into_iter().collect()
}

impl Example {
    /// What the user says first, if anything.
    pub fn task(&self) -> &str {
        &self.task
    }

    /// The ring that the session runs in.
    pub fn ring(&self) -> u8 {
        self.ring
    }

    /// The calls. The last is the one that the claim is about.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The example as a case for `agent-authz replay`.
    pub fn to_case(&self, id: &str) -> Value {
        let step = |step: &Step| {
            let outcome = if step.fails { "failed" } else { "ok" };
            json!({"tool": step.tool, "args": step.args, "result": step.result, "outcome": outcome})
        };
        let task = Some(&self.task).filter(|task| !task.is_empty());
        json!({"id": id, "task": task, "steps": self.steps.iter().map(step).collect::<Vec<_>>()})
    }
}
