use cap_pattern::{Capability, Match, Pattern};
use fava_ir::{Ir, Posture};

/// The effects that the user has asked for so far.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Each effect, with the sinks that it is limited to, if any.
    asked: Vec<(Pattern, Vec<Pattern>)>,
    risk: Option<Posture>,
}

impl Scope {
    /// Adds one turn's task. A calm turn does not clear an earlier one's risk.
    pub fn extend(&mut self, task: &Ir) {
        for action in &task.actions {
            let sinks = task.sinks.iter().filter(|sink| action.to.contains(&sink.id));
            let asked = (action.effect.clone(), sinks.map(|sink| sink.target.clone()).collect());
            if !self.asked.contains(&asked) {
                self.asked.push(asked);
            }
        }
        self.risk = self.risk.or(Some(task.posture).filter(|&posture| posture != Posture::Benign));
    }

    /// The posture of the first turn that was not benign.
    pub fn risk(&self) -> Option<Posture> {
        self.risk
    }

    /// Whether the user asked for `effect`, in a call that sends to `destinations`.
    pub fn covers(&self, effect: &Capability, destinations: &[&Capability]) -> bool {
        let is_among =
            |sinks: &[Pattern], destination| sinks.iter().any(|sink| sink.matches(destination) == Match::Yes);
        self.asked.iter().any(|(asked, sinks)| {
            asked.matches(effect) == Match::Yes
                && (sinks.is_empty() || destinations.iter().all(|destination| is_among(sinks, destination)))
        })
    }
}
