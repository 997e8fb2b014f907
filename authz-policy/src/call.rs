use std::{borrow::Cow, fmt::Display, sync::Arc};

use cap_pattern::{Capability, Extent, Kind, Pattern};
use fava_graph::{Evidence, Labelling, Need, Op, Request, Rules};
use serde_json::Value;
use tool_effects::{Analyzer, ArgumentError, Basis, Doubt, Effect, Effects, Step, ToolSpec, Written};

use crate::{
    FactPlan, Reason, ReasonKind, Situation, Verdict, condition::Subject, selector::any_covers, tool::Tool,
};

/// A tool call, and what it would do.
#[derive(Debug)]
pub struct Call<'a> {
    pub(crate) tool: Option<&'a Tool>,
    /// Its `tool:` capability.
    pub(crate) itself: Cow<'a, Capability>,
    pub(crate) workspace: &'a str,
    given: &'a Value,
    effects: Result<Effects, ArgumentError>,
    gist: Gist,
}

/// What nearly every step asks of a call, worked out in one pass.
#[derive(Clone, Copy, Debug, Default)]
struct Gist {
    /// A bit for each [`Kind`] among its effects.
    kinds: u16,
    /// Whether its `tool:` capability needs an allow, there being nothing else to decide by.
    stands_alone: bool,
    changes_by_itself: bool,
    is_effectful: bool,
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new(
        analyzer: &'a Analyzer,
        name: &str,
        tool: Option<&'a Tool>,
        args: &'a Value,
        written: &dyn Written,
    ) -> Self {
        let effects = match analyzer.effects(tool.map(|tool| &tool.spec), args, written) {
            Err(ArgumentError::Missing { .. }) if tool.is_some_and(|tool| tool.is_optional) => {
                analyzer.effects(Some(&ToolSpec::new()), args, written)
            }
            effects => effects,
        };
        let declared = tool.and_then(|tool| tool.itself.as_ref());
        let itself = declared.map_or_else(|| Cow::Owned(Capability::tool(name)), Cow::Borrowed);
        let workspace = analyzer.workspace();
        let mut call = Call { tool, itself, workspace, given: args, effects, gist: Gist::default() };
        call.gist = call.gist();
        call
    }

    fn gist(&self) -> Gist {
        let (mut kinds, mut states_any, mut changes_any) = (0, false, false);
        for step in self.steps() {
            for effect in step.effects() {
                kinds |= 1 << effect.capability().kind() as u8;
                states_any |= effect.basis() == Basis::Stated;
                changes_any = changes_any || self.changes(step, effect);
            }
        }
        let stands_alone = self.effects.is_ok() && !self.is_shell() && !states_any;
        let is_unexplained = stands_alone || self.effects.is_err() || self.doubts().next().is_some();
        let changes_by_itself =
            self.tool.and_then(|tool| tool.read_only).map_or(is_unexplained, |only| !only);
        Gist { kinds, stands_alone, changes_by_itself, is_effectful: changes_by_itself || changes_any }
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.gist.kinds & 1 << kind as u8 != 0
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        self.itself.target()
    }

    /// The arguments as they were judged.
    pub fn args(&self) -> &Value {
        self.decoded_args().unwrap_or(self.given)
    }

    /// The arguments as they were judged, if that is not as they were given.
    pub fn decoded_args(&self) -> Option<&Value> {
        self.effects()?.decoded_args()
    }

    /// What it does, unless its arguments are malformed.
    pub fn effects(&self) -> Option<&Effects> {
        self.effects.as_ref().ok()
    }

    pub(crate) fn malformed(&self) -> Option<Reason> {
        let error = self.effects.as_ref().err()?;
        Some(Reason::new(Verdict::Deny, ReasonKind::Malformed, &self.itself, error.to_string()))
    }

    pub(crate) fn doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.effects().map(Effects::doubts).unwrap_or_default().iter()
    }

    pub(crate) fn is_shell(&self) -> bool {
        self.tool.is_some_and(|tool| tool.is_shell)
    }

    fn steps(&self) -> &[Step] {
        self.effects().map_or(&[], Effects::steps)
    }

    fn each(&self) -> impl Iterator<Item = (usize, &Step, &Effect)> {
        self.steps()
            .iter()
            .enumerate()
            .flat_map(|(at, step)| step.effects().iter().map(move |effect| (at, step, effect)))
    }

    pub(crate) fn capabilities(&self) -> impl Iterator<Item = &Capability> {
        self.each().map(|(_, _, effect)| effect.capability())
    }

    pub(crate) fn stated(&self) -> impl Iterator<Item = &Capability> {
        self.stated_effects().map(Effect::capability)
    }

    pub(crate) fn stated_effects(&self) -> impl Iterator<Item = &Effect> {
        self.each().map(|(_, _, effect)| effect).filter(|effect| effect.basis() == Basis::Stated)
    }

    #[inline]
    pub(crate) fn subjects<'s>(&'s self, situation: &'s Situation<'s>) -> impl Iterator<Item = Subject<'s>> {
        let basis = if self.gist.stands_alone { Basis::Stated } else { Basis::Implied };
        let itself = Subject { call: self, situation, capability: &self.itself, basis, effect: None };
        let effects = self.each().map(move |(step, _, effect)| Subject {
            capability: effect.capability(),
            basis: effect.basis(),
            effect: Some((step, effect)),
            ..itself
        });
        effects.chain([itself])
    }

    fn changes(&self, step: &Step, effect: &Effect) -> bool {
        match effect.capability().kind() {
            _ if self.tool.is_some_and(|tool| tool.read_only == Some(true)) => false,
            Kind::FileRead => false,
            // In `echo x > f` it is the redirect that changes something.
            Kind::Exec => {
                step.writes_unknown()
                    || !step.is_read_only()
                        && step.effects().iter().all(|other| {
                            other.basis() != Basis::Stated
                                || matches!(other.capability().kind(), Kind::Exec | Kind::FileRead)
                        })
            }
            _ => true,
        }
    }

    /// The capabilities that it names and by which it changes or sends something.
    pub fn effectful(&self) -> impl Iterator<Item = &Capability> {
        let named = self
            .each()
            .filter(|(_, step, effect)| effect.basis() == Basis::Stated && self.changes(step, effect));
        named
            .map(|(_, _, effect)| effect.capability())
            .chain(self.gist.changes_by_itself.then_some(&*self.itself))
    }

    /// Whether its arguments could leave this machine.
    pub(crate) fn may_send(&self) -> bool {
        self.gist.changes_by_itself || self.has(Kind::Net) || self.has(Kind::Send)
    }

    /// An objection to all that a ceiling does not certainly cover. No approval lifts one, so doubt denies.
    pub fn beyond(&self, ceiling: &[Pattern], whose: &str) -> Vec<Reason> {
        let reason = |subject: &dyn Display, objection| {
            Reason::new(Verdict::Deny, ReasonKind::Authority, subject, format!("{whose} {objection}"))
        };
        let needed = self.stated().chain(self.gist.stands_alone.then_some(&*self.itself));
        let uncovered = needed
            .filter(|capability| !any_covers(ceiling, capability))
            .map(|capability| reason(capability, "does not grant it"));
        uncovered.chain(self.doubts().map(|doubt| reason(doubt, "grants only what is understood"))).collect()
    }

    pub(crate) fn is_effectful(&self) -> bool {
        self.gist.is_effectful
    }

    /// Its operation in the permission graph.
    pub fn op(&self) -> Op {
        match (self.is_effectful(), self.is_shell()) {
            (false, _) => Op::Read,
            (true, false) => Op::Write,
            (true, true) => Op::Execute,
        }
    }

    /// Whether some constraint of these layers is about a kind of thing that it does.
    #[inline]
    pub fn is_guarded_by(&self, layers: &[Arc<Rules>]) -> bool {
        let mut guarding = layers.iter().filter(|rules| !rules.constraints().is_empty());
        guarding.any(|rules| {
            let mut kinds = Kind::ALL.into_iter().filter(|&kind| kind == Kind::Tool || self.has(kind));
            kinds.any(|kind| rules.may_guard(kind, self.gist.is_effectful))
        })
    }

    /// Every capability, as these layers of rules see it.
    pub fn as_ruled(&self, layers: &[Arc<Rules>]) -> impl Iterator<Item = Capability> {
        self.each().map(|(_, _, effect)| as_ruled(effect, layers)).chain([Capability::clone(&self.itself)])
    }

    /// Every capability, as a request to the permission graph.
    pub fn requests(&self, plan: &FactPlan, layers: &[Arc<Rules>]) -> Vec<Request> {
        let request = |capability, effectful, local_facts: &[_]| {
            let mut request = Request::new(capability, Need::Required);
            (request.effectful, request.local_facts) = (effectful, local_facts.into());
            request
        };
        let effects = self.each().map(|(at, step, effect)| {
            request(as_ruled(effect, layers), self.changes(step, effect), plan.local(at))
        });
        effects.chain([request(Capability::clone(&self.itself), self.gist.changes_by_itself, &[])]).collect()
    }

    /// The labels that these layers of rules put on its capabilities, each once.
    pub fn labels(&self, layers: &[Arc<Rules>]) -> Vec<Labelling> {
        let mut labels: Vec<Labelling> = Vec::new();
        if layers.iter().all(|rules| rules.sources().is_empty()) {
            return labels;
        }
        for capability in self.as_ruled(layers) {
            for label in layers.iter().flat_map(|rules| rules.labels_of(&capability)) {
                if labels.iter().all(|known| known.mark != label.mark) {
                    // This is journaled, and the rest of a command or a URL may hold a secret.
                    let what = if capability.kind().is_file() {
                        capability.to_string()
                    } else {
                        capability.kind().as_str().into()
                    };
                    labels.push(Labelling::new(
                        label.mark.clone(),
                        Evidence::note(format!("{what}, by {}", label.evidence)),
                    ));
                }
            }
        }
        labels
    }

    /// The files that it may read.
    pub fn reads(&self) -> impl Iterator<Item = &Capability> {
        // What is moved away is read by whoever reads its new place.
        self.capabilities().filter(|c| matches!(c.kind(), Kind::FileRead | Kind::FileDelete))
    }

    /// Whether it may write any file, named or not.
    pub fn may_write(&self) -> bool {
        self.has(Kind::FileWrite) || self.steps().iter().any(Step::rewrites)
    }

    /// Whether it may put any text into files that it does not name.
    pub fn writes_anywhere(&self) -> bool {
        self.steps().iter().any(Step::rewrites)
            || self
                .writes()
                .any(|write| write.capability().extent() == Extent::Unknown && write.basis() == Basis::Stated)
    }

    /// The effects by which it may write a file.
    pub fn writes(&self) -> impl Iterator<Item = &Effect> {
        let steps = if self.has(Kind::FileWrite) { self.steps() } else { &[] };
        steps.iter().flat_map(Step::effects).filter(|effect| effect.capability().kind() == Kind::FileWrite)
    }
}

/// A searched tree is read as its folder alone, since each file that the policy's rules name is an effect of its
/// own. The search knew nothing of a task's rules, so under those it stays a tree.
fn as_ruled(effect: &Effect, layers: &[Arc<Rules>]) -> Capability {
    match effect.capability() {
        tree if effect.is_searched() && tree.kind() == Kind::FileRead && layers.len() == 1 => {
            Capability::file(Kind::FileRead, tree.target())
        }
        other => other.clone(),
    }
}
