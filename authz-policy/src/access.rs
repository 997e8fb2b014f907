//! `allow`, `ask` and `deny`, in the policy and in its rings.

use cap_pattern::{Capability, Extent, Kind, Match};
use tool_effects::Basis;

use crate::{
    Call, Reason, ReasonKind, Situation, Verdict,
    condition::Subject,
    selector::{Selectors, any_covers},
};

#[derive(Debug)]
pub(crate) struct Access {
    pub(crate) default: Verdict,
    pub(crate) allow: Selectors,
    /// The policy's own restrictions, as ring 0, and then the rings'.
    pub(crate) rings: Vec<Ring>,
}

#[derive(Debug)]
pub(crate) struct Ring {
    pub(crate) level: u8,
    pub(crate) ceiling: Option<Selectors>,
    pub(crate) ask: Selectors,
    pub(crate) deny: Selectors,
}

impl Access {
    pub(crate) fn object(&self, call: &Call<'_>, situation: &Situation<'_>, reasons: &mut Vec<Reason>) {
        if let Some(malformed) = call.malformed() {
            reasons.push(malformed);
        }
        for doubt in call.doubts() {
            reasons.push(Reason::new(
                self.in_doubt(),
                ReasonKind::NotUnderstood,
                doubt,
                "this is not understood",
            ));
        }
        call.subjects(situation).filter(|subject| self.has_a_say(subject)).for_each(|subject| {
            if let Some(reason) = self.objection(&subject) {
                reasons.push(reason);
            }
        });
    }

    fn has_a_say(&self, subject: &Subject<'_>) -> bool {
        let restricts = |rules: &Selectors| rules.index.has_kind(subject.capability.kind());
        subject.basis == Basis::Stated
            || self.rings.iter().any(|ring| restricts(&ring.deny) || restricts(&ring.ask))
    }

    /// What cannot be understood is never allowed by a rule that might not cover it.
    fn in_doubt(&self) -> Verdict {
        self.default.max(Verdict::Ask)
    }

    /// The worst that any rule has to say about one capability: the first denial, or else the first ask.
    fn objection(&self, subject: &Subject<'_>) -> Option<Reason> {
        let (capability, needs_leave) = (subject.capability, subject.basis == Basis::Stated);
        let (mut ask, mut asked) = (None, false);
        // In a tree that was searched, each file that a rule restricts is a subject of its own.
        let is_searched = subject.effect.is_some_and(|(_, effect)| effect.is_searched());
        let applies = |&(_, matched): &(_, Match)| matched == Match::Yes || !is_searched;
        for ring in self.rings.iter().filter(|ring| ring.level <= subject.situation.ring) {
            if let Some((rule, matched)) = ring.deny.restrict(capability, subject).filter(applies)
                && let Some(reason) = self.denial(capability, subject.basis, matched)
            {
                let reason = reason.citing(&rule.citation);
                if reason.verdict() == Verdict::Deny {
                    return Some(reason);
                }
                ask = ask.or(Some(reason));
            }
            if let Some((rule, matched)) = ring.ask.restrict(capability, subject).filter(applies)
                && (matched == Match::Yes || needs_leave)
            {
                asked |= matched == Match::Yes && ring.level == 0;
                let reason = Reason::new(Verdict::Ask, ReasonKind::Rule, capability, "it needs approval");
                ask = ask.or(Some(reason.citing(&rule.citation)));
            }
            if needs_leave
                && ring.ceiling.as_ref().is_some_and(|ceiling| !ceiling.permit(capability, subject))
            {
                let objection = format!("ring {} does not allow it", ring.level);
                return Some(Reason::new(Verdict::Deny, ReasonKind::Authority, capability, objection));
            }
        }
        let so_far = if ask.is_some() { Verdict::Ask } else { Verdict::Allow };
        let matched = || {
            asked
                || self.allow.permit(capability, subject)
                || any_covers(subject.situation.granted, capability)
        };
        if needs_leave && self.default > so_far && !matched() {
            return Some(Reason::new(self.default, ReasonKind::Unmatched, capability, "no rule allows it"));
        }
        ask
    }

    fn denial(&self, capability: &Capability, basis: Basis, matched: Match) -> Option<Reason> {
        let reason = |verdict, kind, objection| Some(Reason::new(verdict, kind, capability, objection));
        match (matched, basis, capability.extent()) {
            // Words among an unknown program's operands, which it may or may not run.
            (_, Basis::Possible, _) if capability.kind() == Kind::Exec => {
                reason(self.in_doubt(), ReasonKind::NotUnderstood, "this denied command may be run")
            }
            (Match::Yes, ..) => reason(Verdict::Deny, ReasonKind::Rule, "it is denied"),
            // Which files it will write, as in unpacking an archive, is not known.
            (_, _, Extent::Tree) if capability.kind() == Kind::FileWrite => {
                reason(self.in_doubt(), ReasonKind::NotUnderstood, "it may turn out to be what is denied")
            }
            (_, _, Extent::Tree) => reason(Verdict::Deny, ReasonKind::Rule, "part of it is denied"),
            // One denied host is no reason to doubt every `git push`: an allowed program is trusted as named.
            (_, Basis::Implied, Extent::Unknown) if capability.kind() != Kind::Exec => None,
            _ => reason(self.in_doubt(), ReasonKind::NotUnderstood, "it may turn out to be what is denied"),
        }
    }
}
