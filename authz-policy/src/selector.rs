use cap_pattern::{Capability, Match, Pattern, PatternSet};

use crate::{
    condition::{Condition, Subject},
    reason::Citation,
};

/// One rule, apart from the patterns under which it is indexed.
#[derive(Debug)]
pub(crate) struct Selector {
    pub(crate) except: Vec<Pattern>,
    pub(crate) when: Option<Condition>,
    pub(crate) citation: Citation,
}

/// Whether a rule is one that permits or one that restricts. Doubt counts against the call either way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaning {
    Permits,
    Restricts,
}

/// A list of rules, such as `allow` or `deny`.
#[derive(Debug, Default)]
pub(crate) struct Selectors {
    pub(crate) index: PatternSet<usize>,
    pub(crate) rules: Vec<Selector>,
}

impl FromIterator<(Vec<Pattern>, Selector)> for Selectors {
    fn from_iter<I: IntoIterator<Item = (Vec<Pattern>, Selector)>>(rules: I) -> Selectors {
        let (patterns, rules): (Vec<_>, Vec<_>) = rules.into_iter().unzip();
        let numbered = patterns.into_iter().enumerate();
        Selectors {
            index: numbered.flat_map(|(at, all)| all.into_iter().map(move |one| (one, at))).collect(),
            rules,
        }
    }
}

impl Selectors {
    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.index.iter().map(|(pattern, _)| pattern)
    }

    pub(crate) fn exceptions(&self) -> impl Iterator<Item = &Pattern> {
        self.rules.iter().flat_map(|rule| &rule.except)
    }

    /// Whether some rule covers all of the capability, whatever the call and the session.
    pub(crate) fn always_cover(&self, capability: &Capability) -> bool {
        let rules = self.index.matching(capability).filter(|&(_, matched)| matched == Match::Yes);
        rules.filter_map(|(&at, _)| self.rules.get(at)).any(|rule| {
            rule.when.is_none() && !rule.except.iter().any(|pattern| pattern.matches(capability) != Match::No)
        })
    }

    /// Whether some rule certainly covers all of the capability.
    pub(crate) fn permit(&self, capability: &Capability, subject: &Subject<'_>) -> bool {
        self.index.has_kind(capability.kind())
            && self.index.matching(capability).any(|(&at, matched)| {
                matched == Match::Yes && self.selected(at, capability, subject, Leaning::Permits).is_some()
            })
    }

    /// The first rule that certainly covers the capability or, failing that, the first that might.
    #[inline]
    pub(crate) fn restrict(
        &self,
        capability: &Capability,
        subject: &Subject<'_>,
    ) -> Option<(&Selector, Match)> {
        self.index.has_kind(capability.kind()).then(|| self.likeliest(capability, subject))?
    }

    fn likeliest(&self, capability: &Capability, subject: &Subject<'_>) -> Option<(&Selector, Match)> {
        let mut possible = None;
        for (&at, matched) in self.index.matching(capability) {
            match self.selected(at, capability, subject, Leaning::Restricts) {
                Some(rule) if matched == Match::Yes => return Some((rule, matched)),
                rule => possible = possible.or(rule),
            }
        }
        possible.map(|rule| (rule, Match::Maybe))
    }

    /// The rule of this number, unless an exception or its condition rules it out.
    fn selected(
        &self,
        at: usize,
        capability: &Capability,
        subject: &Subject<'_>,
        leaning: Leaning,
    ) -> Option<&Selector> {
        let excepted_at = if leaning == Leaning::Permits { Match::Maybe } else { Match::Yes };
        self.rules.get(at).filter(|rule| {
            rule.except.iter().all(|pattern| pattern.matches(capability) < excepted_at)
                && (rule.when.as_ref())
                    .is_none_or(|when| when.holds(subject).unwrap_or(leaning == Leaning::Restricts))
        })
    }
}

pub(crate) fn any_covers(patterns: &[Pattern], capability: &Capability) -> bool {
    patterns.iter().any(|pattern| pattern.matches(capability) == Match::Yes)
}
