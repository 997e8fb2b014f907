//! What one policy makes of one capability, as formulas over the session's labels and facts.

use std::{
    borrow::Cow,
    cell::RefCell,
    collections::{BTreeMap, HashMap},
};

use authz_policy::{
    Verdict,
    compile::{Atom, CompiledPolicy, Condition, LEVELS, Quota, Rule, RuleKind, RuleSet, Tool, any_covers},
    eval::{
        Call, CapabilityUse, FactPlan, Truth,
        table::{Matcher, Requested, RuleMatch, exception},
    },
};
use cap_pattern::{Capability, Match, Pattern, PatternSet};
use fava_smt::proof::{Effect, Formula};
use ifc_lattice::Mark;

use crate::{
    classes::Partition,
    symbols::{LabelSources, Symbol, Symbols},
};

/// Each use of a counted quota is one more bit of state.
const MAX_COUNTED: f64 = 16.0;

/// A capability of a real call, or any member of a class in any call.
pub(crate) struct SymbolicUse<'a> {
    pub(crate) requested: Requested<'a>,
    pub(crate) is_effectful: Formula,
    pub(crate) real: Option<RealUse<'a>>,
    /// Whether it was judged at the start of a line of commands that has since moved on.
    pub(crate) is_stale: bool,
}

pub(crate) struct RealUse<'a> {
    call: &'a Call<'a>,
    used: CapabilityUse<'a>,
    facts: &'a FactPlan,
}

/// One policy, in one ring.
pub(crate) struct SymbolicPolicy<'a> {
    pub(crate) policy: &'a CompiledPolicy,
    /// Whether some condition tests the call itself.
    pub(crate) has_tests: bool,
    symbols: &'a Symbols<'a>,
    /// Keeps its labels and facts apart from those of another policy. Without it, they are one where they mean
    /// the same.
    owner: Option<&'static str>,
    ring: u8,
    all_rules: PatternSet<&'a Rule>,
    /// The rules that select every effectful capability, and so are under no pattern.
    on_effects: Vec<&'a Rule>,
    labels: RefCell<BTreeMap<Mark, usize>>,
    /// The quotas whose counts are part of the model's state.
    counted_quotas: Vec<&'a Quota>,
}

/// When each verdict is called for.
#[derive(Default)]
struct Objections {
    asks: Vec<Formula>,
    denials: Vec<Formula>,
}

impl Objections {
    fn add(&mut self, verdict: Verdict, when: Formula) {
        match verdict {
            Verdict::Allow => {}
            Verdict::Ask => self.asks.push(when),
            Verdict::Deny => self.denials.push(when),
        }
    }
}

impl<'a> SymbolicPolicy<'a> {
    pub(crate) fn new(
        policy: &'a CompiledPolicy,
        ring: u8,
        owner: Option<&'static str>,
        symbols: &'a Symbols<'a>,
    ) -> Self {
        let rules = || policy.rules.iter().map(|rule| &**rule);
        SymbolicPolicy {
            policy,
            has_tests: rules()
                .filter_map(|rule| rule.when.as_ref())
                .any(|when| when.tests().next().is_some()),
            symbols,
            owner,
            ring,
            all_rules: rules()
                .flat_map(|rule| rule.patterns.iter().map(move |pattern| (pattern.clone(), rule)))
                .collect(),
            on_effects: rules()
                .filter(|rule| matches!(rule.kind, RuleKind::Forbid { on_effects: true, .. }))
                .collect(),
            labels: RefCell::default(),
            counted_quotas: Vec::new(),
        }
    }

    /// Keeps count of its small quotas. A count may be too low, which is safe for a property but not in a comparison.
    pub(crate) fn counting(self) -> Self {
        let is_counted = |quota: &&Quota| {
            quota.limit <= MAX_COUNTED
                && quota.when.is_none()
                && quota.amount.is_none()
                && quota.window().is_none()
        };
        SymbolicPolicy { counted_quotas: self.policy.quotas.iter().filter(is_counted).collect(), ..self }
    }

    /// Has the partition tell apart what the rules do. Rules that differ only in their patterns count as one.
    #[expect(clippy::mutable_key_type, reason = "a regex is hashed by its text, and not by its cache")]
    pub(crate) fn divide(&self, partition: &mut Partition) {
        let mut alike = HashMap::<_, Vec<Pattern>>::new();
        for rule in &self.policy.rules {
            if !matches!(rule.kind, RuleKind::Restrict { ring, .. } if ring > self.ring) {
                alike
                    .entry((&rule.kind, &rule.except, &rule.when))
                    .or_default()
                    .extend_from_slice(&rule.patterns);
            }
        }
        for ((_, except, _), patterns) in alike {
            partition.add(&patterns);
            partition.add(except);
        }
        for fact in &self.policy.watched_facts {
            partition.add(&fact.terms.passed);
            partition.add(&fact.terms.since);
        }
        for quota in &self.counted_quotas {
            partition.add(&quota.on);
        }
    }

    /// The tools, in order of name.
    pub(crate) fn tools(&self) -> BTreeMap<&'a str, &'a Tool> {
        self.policy.tools.iter().map(|(name, tool)| (name.as_str(), tool)).collect()
    }

    pub(crate) fn label(&self, mark: &Mark) -> usize {
        *self.labels.borrow_mut().entry(mark.clone()).or_insert_with(|| {
            self.symbols.number(match self.owner {
                Some(owner) => Symbol::OwnLabel(owner, mark.clone()),
                None => Symbol::SharedLabel(LabelSources::of(self.policy, mark)),
            })
        })
    }

    /// Every mark that has been mentioned so far.
    pub(crate) fn marks(&self) -> Vec<Mark> {
        self.labels.borrow().keys().cloned().collect()
    }

    pub(crate) fn fact(&self, name: &str) -> usize {
        self.symbols.number(Symbol::Fact(self.owner, name.into()))
    }

    /// The call has `wanted`, or a mark that implies it, and that mark `counts`.
    pub(crate) fn carries(&self, wanted: &Mark, counts: impl Fn(&Mark) -> bool) -> Formula {
        let marks = LEVELS.iter().chain([wanted]).filter(|mark| mark.implies(wanted) && counts(mark));
        Formula::any(marks.map(|mark| Formula::Carries(self.label(mark))))
    }

    /// The labels that a call keeps from the context. Ask once all marks have been mentioned.
    pub(crate) fn hidden_by(&self, tool: &str, fails: bool) -> Vec<usize> {
        let Some(tool) = self.policy.tools.get(tool) else { return Vec::new() };
        let hidden =
            self.marks().into_iter().filter(|mark| tool.withholds || !fails && tool.sanitizes.contains(mark));
        hidden.map(|mark| self.label(&mark)).collect()
    }

    /// The rules that may match a capability, and how far.
    fn matching(&self, capability: &Capability) -> Vec<(&'a Rule, Match)> {
        self.all_rules.matching(capability).map(|(&rule, matched)| (rule, matched)).collect()
    }

    /// The conditions of the rules that may cover a capability.
    pub(crate) fn conditions(&self, capability: &Capability) -> Vec<&'a Condition> {
        self.matching(capability).into_iter().filter_map(|(rule, _)| rule.when.as_ref()).collect()
    }

    /// One effect for each capability of a real call, each passed to `follow`, and one for the call as a whole.
    pub(crate) fn effects_of_call(
        &self,
        call: &Call<'_>,
        follow: impl Fn(&SymbolicUse<'_>, &mut Effect),
    ) -> Vec<Effect> {
        let facts = &FactPlan::new(self.policy.watched_facts.iter(), call);
        let parts = call.uses().map(|used| {
            let used = SymbolicUse {
                requested: used.requested(),
                is_effectful: call.changes_something(&used).into(),
                real: Some(RealUse { call, used, facts }),
                is_stale: false,
            };
            let mut effect = self.effect(&used);
            follow(&used, &mut effect);
            effect
        });
        let mut objections = Objections::default();
        objections.add(self.policy.access.in_doubt(), (!call.doubts().is_empty()).into());
        let declared = self.policy.tools.get(call.name()).and_then(returned_marks).unwrap_or_default();
        objections
            .add(Verdict::Deny, declared.iter().any(|mark| self.policy.is_above_clearance(mark)).into());
        let returned = self.policy.result_handling(call).labels();
        let whole = Effect {
            denied: Formula::any(objections.denials),
            asked: Formula::any(objections.asks),
            returns: returned.iter().map(|label| (self.label(&label.mark), Formula::TRUE)).collect(),
            shows: facts.tests().iter().map(|fact| (self.fact(fact), Formula::TRUE)).collect(),
            voids: facts.voids().iter().chain(facts.tests()).map(|fact| self.fact(fact)).collect(),
            ..Effect::default()
        };
        parts.chain([whole]).collect()
    }

    /// The verdict on a capability, and the labels that it brings.
    pub(crate) fn effect(&self, used: &SymbolicUse<'_>) -> Effect {
        let access = &self.policy.access;
        let mut objections = Objections::default();
        for objection in access.objections(used.requested, self.ring, &FormulaMatcher { policy: self, used })
        {
            objections.add(objection.verdict, objection.when);
        }

        let capability = &*used
            .real
            .as_ref()
            .map_or(Cow::Borrowed(used.requested.capability), |real| real.used.in_graph());
        let matching = self.matching(capability);
        let is_excused = |mark: &Mark| {
            matching.iter().any(|(rule, matched)| {
                *matched == Match::Yes && rule.kind == RuleKind::Declassify(mark.clone())
            })
        };
        let mut labels = Vec::new();
        for (rule, pattern) in
            matching.iter().copied().chain(self.on_effects.iter().map(|&rule| (rule, Match::Yes)))
        {
            let applies = || self.rule_match(rule, pattern, capability, used).restricts();
            match &rule.kind {
                // Under a condition that the model cannot settle, the label is one of those that may turn up at any time.
                RuleKind::Label(mark) if applies() != Formula::TRUE => drop(self.label(mark)),
                RuleKind::Label(mark) => {
                    labels.push(self.label(mark));
                    objections.add(Verdict::Deny, self.policy.is_above_clearance(mark).into());
                }
                RuleKind::Forbid { labels, verdict, on_effects, unless_task_allows } => {
                    let carried = labels.iter().map(|wanted| self.carries(wanted, |mark| !is_excused(mark)));
                    let is_guarded = used.is_effectful.clone() | (!on_effects).into();
                    let is_lifted = self.symbols.unknown(Symbol::Unknown("the task allows it"))
                        & (*unless_task_allows && used.real.is_none()).into();
                    let when = Formula::all(carried.chain([is_guarded, applies(), !is_lifted]));
                    objections.add(access.refusal(used.requested, *verdict), when);
                }
                RuleKind::Require { fact, verdict } => {
                    objections
                        .add(access.refusal(used.requested, *verdict), applies() & !self.holds(fact, used));
                }
                // The decision table, `trusts` and `is_excused` see to these.
                RuleKind::Allow
                | RuleKind::Restrict { .. }
                | RuleKind::Ceiling(_)
                | RuleKind::Trust
                | RuleKind::Declassify(_) => {}
            }
        }
        if self.policy.provenance.enabled {
            let is_checked = used.is_effectful.clone() & self.carries(&Mark::Untrusted, |_| true);
            objections.add(
                Verdict::Ask,
                is_checked & self.symbols.unknown(Symbol::Unknown("nobody vouches for it")),
            );
        }
        let shows = self.charge_quotas(used, &mut objections);
        Effect {
            denied: Formula::any(objections.denials),
            asked: Formula::any(objections.asks),
            labels,
            shows,
            ..Effect::default()
        }
    }

    /// Denies a capability whose quota is used up. Returns the facts by which its success counts one more.
    fn charge_quotas(&self, used: &SymbolicUse<'_>, objections: &mut Objections) -> Vec<(usize, Formula)> {
        let mut shows = Vec::new();
        for (number, quota) in self.counted_quotas.iter().enumerate() {
            if used.is_stale || !any_covers(&quota.on, used.requested.capability) {
                continue;
            }
            let counter = |uses| self.symbols.number(Symbol::QuotaUsed { quota: number, uses });
            let has_used = |uses| if uses == 0 { Formula::TRUE } else { Formula::Holds(counter(uses)) };
            let limit = quota.limit as usize;
            objections.add(Verdict::Deny, has_used(limit));
            shows.extend((0..limit).map(|uses| (counter(uses + 1), has_used(uses))));
        }
        shows
    }

    /// Whether a `trusted` rule covers a capability, unless there is no such rule at all.
    pub(crate) fn trusts(&self, capability: &Capability) -> Option<Formula> {
        let trusted = Some(&self.policy.trusted).filter(|rules| !rules.is_empty())?;
        let covering = (trusted.matching(capability))
            .filter(|&(rule, matched)| matched == Match::Yes && exception(rule, capability) == Match::No);
        Some(Formula::any(covering.map(|(rule, _)| match rule.when {
            Some(_) => self.symbols.unknown(Symbol::Trusted(LabelSources::of(self.policy, &Mark::Untrusted))),
            None => Formula::TRUE,
        })))
    }

    fn rule_match(
        &self,
        rule: &'a Rule,
        pattern: Match,
        capability: &Capability,
        used: &SymbolicUse<'_>,
    ) -> RuleMatch<'a, Formula> {
        let condition = Truth::of(rule.when.as_ref(), &|atom| self.truth(atom, used));
        RuleMatch { rule, pattern, exception: exception(rule, capability), condition }
    }

    fn holds(&self, fact: &str, used: &SymbolicUse<'_>) -> Formula {
        match used.real.as_ref().and_then(|real| real.facts.settled_for(&real.used, fact)) {
            Some(holds) => holds.into(),
            None if used.is_stale => self.symbols.unknown(Symbol::StaleFact(fact.into())),
            None if self
                .policy
                .watched_facts
                .iter()
                .any(|known| *known.name == *fact && known.is_qualified()) =>
            {
                Formula::Holds(self.fact(fact)) & self.symbols.unknown(Symbol::FactApplies(fact.into()))
            }
            None => Formula::Holds(self.fact(fact)),
        }
    }

    fn truth(&self, atom: &'a Atom, used: &SymbolicUse<'_>) -> Truth<Formula> {
        match (atom, &used.real) {
            (Atom::Label(mark), _) => Truth::decided(self.carries(mark, |_| true)),
            (Atom::Fact(fact), _) => Truth::decided(self.holds(fact, used)),
            (Atom::Tool(names), Some(real)) => Some(names.iter().any(|name| name == real.call.name())).into(),
            (Atom::Tool(names), None) => {
                Truth::decided(Formula::any(names.iter().map(|name| self.symbols.calls(name))))
            }
            (Atom::Test(test), Some(real)) => test.passed_by(real.call, &real.used).into(),
            (Atom::Test(test), None) => self.symbols.test(test),
        }
    }
}

/// Matches patterns as a check does, and leaves the conditions as formulas.
struct FormulaMatcher<'m, 'a> {
    policy: &'m SymbolicPolicy<'a>,
    used: &'m SymbolicUse<'m>,
}

impl<'a> Matcher<'a> for FormulaMatcher<'_, 'a> {
    type Bool = Formula;

    fn matches(&self, rules: &'a RuleSet) -> impl Iterator<Item = RuleMatch<'a, Formula>> {
        let capability = self.used.requested.capability;
        rules
            .matching(capability)
            .map(move |(rule, pattern)| self.policy.rule_match(rule, pattern, capability, self.used))
    }
}

/// The marks that a tool declares for its results. `None` leaves it to the `trusted` rules.
pub(crate) fn returned_marks(tool: &Tool) -> Option<Vec<&Mark>> {
    Some(tool.returns.as_ref()?.iter().map(|label| &label.mark).collect())
}
