//! The transition function. It knows no storage, clock or key, and only digests of what was approved.

use serde::{Deserialize, Serialize};

use crate::{
    LineageId, Reason,
    controls::{self, ensure},
    crypto::Digest,
    key::Signature,
    time::Millis,
};

/// The original, and one successor.
const MAX_ATTEMPTS: u8 = 2;

/// What H1 bound. It never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Terms {
    pub(crate) lineage: LineageId,
    pub(crate) request: Digest,
    pub(crate) actor: Digest,
    pub(crate) policy: Digest,
    pub(crate) epoch: u64,
    pub(crate) bound_ms: Millis,
    pub(crate) lifetime_ms: Millis,
    pub(crate) step_up: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) phase: Phase,
    pub(crate) attempt: u8,
    pub(crate) deadline_ms: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Bound,
    Reserved,
    /// The effect may have happened.
    Claimed {
        since_ms: Millis,
        resent: bool,
    },
    /// This attempt had no effect, and never will.
    Fenced,
    Done {
        result: Digest,
    },
    Released,
}

/// The trusted time and the boundary's epoch, as one transaction saw them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Now {
    pub(crate) time_ms: Millis,
    pub(crate) epoch: u64,
}

/// Signatures are checked before an event is made; they are kept in it as evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Event {
    /// H2.
    Reserve {
        actor: Digest,
        confirmation: Option<Signature>,
    },
    /// H3.
    Claim {
        attempt: u8,
        actor: Digest,
        request: Digest,
        proof: Option<Signature>,
    },
    /// The claimant sent nothing.
    Abort {
        attempt: u8,
    },
    /// Recovery is about to send the attempt again, under the same key.
    Resend {
        attempt: u8,
        key_lifetime_ms: Millis,
    },
    /// A terminal answer about the attempt that has this key: its result, or else no effect.
    Settle {
        key: String,
        result: Option<Digest>,
        witness: Witness,
    },
    Release,
    Succeed,
}

/// Whose word an outcome is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Witness {
    Claimant,
    Provider,
    Operator { name: String, note: String },
}

impl State {
    /// Quota is charged and refunded exactly when this changes.
    pub(crate) fn holds_quota(self) -> bool {
        !matches!(self.phase, Phase::Bound | Phase::Released)
    }

    pub(crate) fn is_unclaimed(self) -> bool {
        matches!(self.phase, Phase::Bound | Phase::Reserved)
    }

    pub(crate) fn is_closed(self) -> bool {
        matches!(self.phase, Phase::Done { .. } | Phase::Released)
    }
}

impl Terms {
    pub(crate) fn start(&self) -> State {
        State { phase: Phase::Bound, attempt: 1, deadline_ms: self.bound_ms.saturating_add(self.lifetime_ms) }
    }

    /// An attempt's idempotency key.
    pub(crate) fn key(&self, attempt: u8) -> String {
        format!("{}-{attempt}", self.lineage)
    }

    pub(crate) fn step(&self, state: State, event: &Event, now: Now) -> Result<State, Reason> {
        let enter = |phase| State { phase, ..state };
        let reserve = |attempt| State {
            phase: Phase::Reserved,
            attempt,
            deadline_ms: now.time_ms.saturating_add(self.lifetime_ms),
        };
        match *event {
            Event::Reserve { actor, confirmation } => {
                controls::identity_continuity(self, actor)?;
                self.check_current(state, now)?;
                ensure(state.phase == Phase::Bound, Reason::Spent)?;
                ensure(confirmation.is_some() || !self.step_up, Reason::Unconfirmed)?;
                Ok(reserve(state.attempt))
            }
            Event::Claim { attempt, actor, request, .. } => {
                controls::identity_continuity(self, actor)?;
                controls::commit_time_binding(self, request)?;
                controls::single_use_authority(state, attempt)?;
                self.check_current(state, now)?;
                Ok(enter(Phase::Claimed { since_ms: now.time_ms, resent: false }))
            }
            Event::Abort { attempt } => {
                // Once recovery has sent the attempt, its claimant's word is not enough.
                let unsent =
                    matches!(state.phase, Phase::Claimed { resent: false, .. }) && attempt == state.attempt;
                ensure(unsent, Reason::NotFenced)?;
                Ok(enter(Phase::Released))
            }
            Event::Resend { attempt, key_lifetime_ms } => {
                let since_ms = self.check_sendable(state, attempt, key_lifetime_ms, now)?;
                Ok(enter(Phase::Claimed { since_ms, resent: true }))
            }
            Event::Settle { ref key, result, .. } => self.settle(state, key, result).map(enter),
            Event::Release if state.is_unclaimed() || state.phase == Phase::Released => {
                Ok(enter(Phase::Released))
            }
            Event::Release => controls::durable_recovery_fence(state).map(|()| enter(Phase::Released)),
            Event::Succeed => {
                controls::durable_recovery_fence(state)?;
                ensure(state.attempt < MAX_ATTEMPTS, Reason::SuccessorUsed)?;
                ensure(now.epoch == self.epoch, Reason::EpochChanged)?;
                Ok(reserve(state.attempt + 1))
            }
        }
    }

    /// The ledger's half of D2: may the claimant send `request` now?
    pub(crate) fn revalidate(
        &self,
        state: State,
        attempt: u8,
        request: Digest,
        key_lifetime_ms: Millis,
        now: Now,
    ) -> Result<(), Reason> {
        controls::commit_time_binding(self, request)?;
        self.check_sendable(state, attempt, key_lifetime_ms, now)?;
        self.check_current(state, now)
    }

    fn settle(&self, state: State, key: &str, result: Option<Digest>) -> Result<Phase, Reason> {
        if (1..state.attempt).any(|predecessor| key == self.key(predecessor)) {
            return ensure(result.is_none(), Reason::Contradiction).map(|()| state.phase);
        }
        controls::outcome_binding(self, state, key)?;
        match (state.phase, result) {
            (Phase::Claimed { .. }, Some(result)) => Ok(Phase::Done { result }),
            (Phase::Claimed { .. }, None) => Ok(Phase::Fenced),
            // The same news, from a second messenger.
            (Phase::Done { .. }, Some(_)) | (Phase::Fenced | Phase::Released, None) => Ok(state.phase),
            (Phase::Done { .. }, None) | (Phase::Fenced | Phase::Released, Some(_)) => {
                Err(Reason::Contradiction)
            }
            (Phase::Bound | Phase::Reserved, _) => Err(Reason::OutOfOrder),
        }
    }

    fn check_current(&self, state: State, now: Now) -> Result<(), Reason> {
        ensure(now.epoch == self.epoch, Reason::EpochChanged)?;
        ensure(now.time_ms < state.deadline_ms, Reason::Expired)
    }

    /// Returns when the attempt was claimed, before which no provider can have seen its key.
    fn check_sendable(
        &self,
        state: State,
        attempt: u8,
        key_lifetime_ms: Millis,
        now: Now,
    ) -> Result<Millis, Reason> {
        let Phase::Claimed { since_ms, .. } = state.phase else { return Err(Reason::Spent) };
        ensure(attempt == state.attempt, Reason::Spent)?;
        ensure(now.epoch == self.epoch, Reason::EpochChanged)?;
        ensure(key_is_live(since_ms, key_lifetime_ms, now), Reason::KeyExpired)?;
        Ok(since_ms)
    }
}

/// The last tenth of a key's lifetime is left for transit and for the difference between clocks.
pub(crate) fn key_is_live(claimed_ms: Millis, lifetime_ms: Millis, now: Now) -> bool {
    now.time_ms.saturating_sub(claimed_ms) < lifetime_ms - lifetime_ms / 10
}
