//! The best verdict that any call of a tool could get, so that a framework can hide the tools that can never run.

use std::ops::{BitAnd, BitOr, Not};

use cap_pattern::{Capability, Kind, Match, Pattern, Word};
use tool_effects::{Basis, Role};

use super::{
    logic::Truth,
    table::{Matcher, Requested, RuleMatch, any_permits, exception},
    view::Authority,
};
use crate::{
    compile::{CompiledPolicy, RuleSet},
    reason::Verdict,
};

impl CompiledPolicy {
    /// A verdict that no call of `tool` can better, whatever its arguments and the session's past. Where that
    /// is unclear, it errs toward [`Verdict::Allow`].
    pub fn upper_bound(&self, tool: &str, authority: &Authority<'_>) -> Verdict {
        let best = |capability: &Capability| self.best_verdict(capability, Basis::Stated, authority);
        let itself = Capability::tool(tool);
        let Some(declared) = self.tools.get(tool).filter(|tool| tool.spec.has_effects()) else {
            return best(&itself);
        };
        let kinds = declared.spec.arguments().into_iter().filter_map(|(role, _)| kind_of(role));
        let by_targets = kinds.map(|kind| best(&any_target(kind)));
        let by_arguments = match by_targets.chain(declared.is_optional.then(|| best(&itself))).min() {
            Some(verdict) if declared.always.is_empty() && !declared.has_choices() => verdict,
            _ => Verdict::Allow,
        };
        let by_name = self.best_verdict(&itself, Basis::Implied, authority);
        declared.always.iter().map(best).fold(by_arguments.max(by_name), Verdict::max)
    }

    /// The worst objection that stands for every target that `capability` may turn out to have.
    fn best_verdict(&self, capability: &Capability, basis: Basis, authority: &Authority<'_>) -> Verdict {
        let excludes =
            |ceiling: &Vec<Pattern>| ceiling.iter().all(|pattern| pattern.matches(capability) == Match::No);
        if basis == Basis::Stated
            && authority.token_ceilings.iter().chain(authority.delegation_ceilings).any(excludes)
        {
            return Verdict::Deny;
        }
        let requested = Requested { capability, basis, is_searched: false };
        let objections = self.access.objections(requested, authority.ring, &AnyCall(capability));
        let certain = objections.into_iter().filter(|objection| objection.when == Calls::All);
        // With no `allow`, each call meets an `ask` rule or the default, though neither meets all.
        let lacks_allow =
            basis == Basis::Stated && any_permits(&AnyCall(capability), &self.access.allow) == Calls::None;
        let least = if lacks_allow { self.access.default.min(Verdict::Ask) } else { Verdict::Allow };
        certain.map(|objection| objection.verdict).fold(least, Verdict::max)
    }
}

fn any_target(kind: Kind) -> Capability {
    match kind {
        // Any program, with any operands.
        Kind::Exec => Capability::exec([Word::computed(""), Word::computed("")]),
        _ => Capability::unknown(kind),
    }
}

fn kind_of(role: Role) -> Option<Kind> {
    Some(match role {
        Role::Shell => Kind::Exec,
        Role::Read | Role::ReadTree => Kind::FileRead,
        Role::Write | Role::Patch => Kind::FileWrite,
        Role::Delete => Kind::FileDelete,
        Role::Url | Role::Host => Kind::Net,
        Role::Recipients => Kind::Send,
        Role::Credential => Kind::Credential,
        _ => return None,
    })
}

/// Matches rules against all calls at once that have this capability.
struct AnyCall<'a>(&'a Capability);

impl<'p> Matcher<'p> for AnyCall<'_> {
    type Bool = Calls;

    fn matches(&self, rules: &'p RuleSet) -> impl Iterator<Item = RuleMatch<'p, Calls>> {
        rules.matching(self.0).map(|(rule, pattern)| {
            let is_certain =
                pattern == Match::Yes && rule.when.is_none() && exception(rule, self.0) == Match::No;
            let condition = Truth::decided(if is_certain { Calls::All } else { Calls::Some });
            RuleMatch { rule, pattern: Match::Yes, exception: Match::No, condition }
        })
    }
}

/// Of which calls something is true: Kleene's three values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    None,
    Some,
    All,
}

impl From<bool> for Calls {
    fn from(is_true: bool) -> Calls {
        if is_true { Calls::All } else { Calls::None }
    }
}

impl Not for Calls {
    type Output = Calls;

    fn not(self) -> Calls {
        match self {
            Calls::None => Calls::All,
            Calls::Some => Calls::Some,
            Calls::All => Calls::None,
        }
    }
}

impl BitAnd for Calls {
    type Output = Calls;

    fn bitand(self, other: Calls) -> Calls {
        self.min(other)
    }
}

impl BitOr for Calls {
    type Output = Calls;

    fn bitor(self, other: Calls) -> Calls {
        self.max(other)
    }
}
