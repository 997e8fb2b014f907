//! The model for proofs. It admits every real sequence of calls, and more: a call has any capabilities of the kinds
//! that its tool can name, any label can turn up at any time, and what cannot be evaluated goes either way. A line
//! of commands counts as one call for each.

use std::collections::{BTreeSet, HashMap};

use authz_policy::{
    compile::{Condition, LEVELS, Number, Test, Tool, ValueTest, any_covers},
    eval::table::Requested,
};
use cap_pattern::{Capability, Kind, Match};
use fava_smt::proof::{Call, Effect, Formula, Model};
use ifc_lattice::Mark;
use tool_effects::Basis;

use crate::{
    encoding::Encoding,
    monitor::held_against,
    symbolic_policy::{SymbolicPolicy, SymbolicUse, returned_marks},
    symbols::Symbol,
    tool_shape::ToolShape,
};

const OUTSIDE: &str = "something outside any call";

pub(crate) struct AbstractModel<'a> {
    pub(crate) model: Model,
    /// The tool of each call.
    tools: HashMap<usize, &'a str>,
    /// A capability that is a breach whatever the session, if some call has it.
    suspect: Option<Capability>,
}

impl AbstractModel<'_> {
    /// What the model takes for a breach, in words.
    pub(crate) fn describe(&self, calls: &[usize]) -> String {
        let tools: Vec<_> = calls.iter().filter_map(|call| self.tools.get(call).copied()).collect();
        self.suspect.as_ref().map_or_else(|| tools.join(", then "), |capability| format!("`{capability}`"))
    }
}

pub(crate) fn model<'a>(encoding: &'a Encoding<'a>, witnesses: &'a [Capability]) -> AbstractModel<'a> {
    let mut builder = Builder {
        encoding,
        model: encoding.model(),
        of_kinds: HashMap::new(),
        calls: Vec::new(),
        suspect: None,
    };
    let (tools, others): (Vec<_>, Vec<_>) =
        witnesses.iter().partition(|witness| witness.kind() == Kind::Tool);
    for witness in others {
        for basis in [Basis::Stated, Basis::Implied] {
            let effect = builder.capability(witness, basis);
            builder.of_kinds.entry((witness.kind(), basis)).or_default().push(effect);
        }
    }
    let policy = encoding.new.policy;
    for (name, tool) in encoding.new.tools() {
        builder.tool(name, &ToolShape::of(tool, &policy.analyzer));
    }
    for name in tools.into_iter().map(Capability::target).filter(|&name| !policy.tools.contains_key(name)) {
        builder.tool(name, &ToolShape::default());
    }
    builder.finish()
}

struct Builder<'a> {
    encoding: &'a Encoding<'a>,
    model: Model,
    of_kinds: HashMap<(Kind, Basis), Vec<usize>>,
    calls: Vec<(&'a str, Call)>,
    suspect: Option<Capability>,
}

impl<'a> Builder<'a> {
    fn tool(&mut self, name: &'a str, tool: &ToolShape) {
        let mut fixed = |capabilities: &[Capability]| -> Vec<usize> {
            capabilities.iter().map(|capability| self.capability(capability, Basis::Stated)).collect()
        };
        let (always, mut named) = (fixed(&tool.always), fixed(&tool.sometimes));
        named.extend(self.of(&tool.named, Basis::Stated));
        let implied = self.of(&tool.implied, Basis::Implied);

        // Pairs of what a call has some of, and what it may have besides.
        let forms = if tool.is_shell {
            // It takes a program to imply a destination.
            let local = tool.implied.iter().copied().filter(|kind| !matches!(kind, Kind::Net | Kind::Send));
            let (programs, local) =
                (self.of(&[Kind::Exec].into(), Basis::Stated), self.of(&local.collect(), Basis::Implied));
            vec![(programs, [named.as_slice(), &implied].concat()), (Vec::new(), [named, local].concat())]
        } else if !always.is_empty() {
            vec![(Vec::new(), [named.as_slice(), &implied].concat())]
        } else {
            Vec::from_iter((!named.is_empty()).then(|| (named, implied.clone())))
        };
        for is_stale in [false].into_iter().chain(tool.runs_lines.then_some(true)) {
            let always = [always.clone(), vec![self.itself(name, tool, Basis::Implied, is_stale)]].concat();
            for (some_of, any_of) in forms.clone() {
                self.calls.push((name, Call { always: always.clone(), some_of, any_of, ..Call::default() }));
            }
        }
        // With nothing named, as for `/dev/null`, the tool itself needs an allow.
        if !tool.is_shell && tool.always.is_empty() {
            let always = vec![self.itself(name, tool, Basis::Stated, false)];
            self.calls.push((name, Call { always, any_of: implied, ..Call::default() }));
        }
    }

    fn of(&self, kinds: &BTreeSet<Kind>, basis: Basis) -> Vec<usize> {
        kinds.iter().filter_map(|&kind| self.of_kinds.get(&(kind, basis))).flatten().copied().collect()
    }

    fn capability(&mut self, capability: &Capability, basis: Basis) -> usize {
        let Encoding { symbols, new, .. } = self.encoding;
        let is_among = |policy: &SymbolicPolicy<'_>, test: fn(&Tool) -> bool| {
            Formula::any(
                policy
                    .tools()
                    .into_iter()
                    .filter(|(_, tool)| test(tool))
                    .map(|(name, _)| symbols.calls(name)),
            )
        };
        let changes = match capability.kind() {
            Kind::FileRead => Formula::FALSE,
            Kind::Exec => symbols.unknown(Symbol::Unknown("it changes something")),
            _ => Formula::TRUE,
        };
        let is_effectful = changes & !is_among(new, |tool| tool.read_only == Some(true));
        let requested = Requested { capability, basis, is_searched: false };
        self.effect(
            &SymbolicUse { requested, is_effectful, real: None, is_stale: false },
            |policy, effect| {
                if let Some(is_trusted) =
                    policy.trusts(capability).filter(|_| capability.kind() != Kind::Exec)
                {
                    let is_untrusted = !is_trusted & !is_among(policy, |tool| tool.returns.is_some());
                    effect.returns.push((policy.label(&Mark::Untrusted), is_untrusted));
                }
            },
        )
    }

    /// The effect of the `tool:` capability.
    fn itself(&mut self, name: &str, tool: &ToolShape, basis: Basis, is_stale: bool) -> usize {
        let capability = &Capability::tool(name);
        let is_effectful = match tool.read_only {
            Some(read_only) => (!read_only).into(),
            None => {
                self.encoding.symbols.unknown(Symbol::Unknown("it is not understood"))
                    | (basis == Basis::Stated).into()
            }
        };
        let requested = Requested { capability, basis, is_searched: false };
        self.effect(&SymbolicUse { requested, is_effectful, real: None, is_stale }, |side, effect| {
            let declared = side.policy.tools.get(name).and_then(returned_marks);
            if declared.iter().flatten().any(|mark| side.policy.is_above_clearance(mark)) {
                effect.denied = Formula::TRUE;
            }
            let by_default = || Vec::from_iter(side.policy.trusted.is_empty().then_some(&Mark::Untrusted));
            let returned = declared.unwrap_or_else(by_default);
            effect.returns.extend(returned.into_iter().map(|mark| (side.label(mark), Formula::TRUE)));
        })
    }

    fn effect(
        &mut self,
        used: &SymbolicUse<'_>,
        add_returns: impl Fn(&SymbolicPolicy<'_>, &mut Effect),
    ) -> usize {
        let (encoding, capability) = (self.encoding, used.requested.capability);
        let by = |side: &SymbolicPolicy<'_>| {
            let mut effect = side.effect(used);
            add_returns(side, &mut effect);
            for fact in &side.policy.watched_facts {
                let is_tested = any_covers(&fact.terms.passed, capability);
                effect.shows.extend(is_tested.then(|| (side.fact(&fact.name), Formula::TRUE)));
                // A proof lets any fact lapse at any time. A comparison needs to know when one does.
                let may_void =
                    fact.terms.since.iter().any(|pattern| pattern.matches(capability) != Match::No);
                // A failure with one value leaves the fact standing for the others.
                if may_void || is_tested && encoding.old.is_some() && fact.terms.join.is_none() {
                    effect.voids.push(side.fact(&fact.name));
                }
            }
            effect
        };
        let mut effect = by(&encoding.new);
        effect.denied = effect.denied | contradictions(encoding, capability);
        if let Some(monitor) = &encoding.monitor {
            monitor.follow(&encoding.new, used, &mut effect);
        }
        if let Some(old) = &encoding.old {
            effect = held_against(effect, by(old));
        }
        let breach =
            effect.breach_if_approved.clone() | effect.breach_if_allowed.clone() & !effect.asked.clone();
        if used.requested.basis == Basis::Stated && breach & !effect.denied.clone() == Formula::TRUE {
            self.suspect.get_or_insert_with(|| capability.clone());
        }
        self.model.effect(effect)
    }

    /// Labels from scanning, files, withheld values and whatever else reaches the model.
    fn arrivals(&mut self) -> Vec<usize> {
        let encoding = self.encoding;
        let cleared = encoding.sides().filter_map(|side| side.policy.clearance.as_ref());
        let unlisted =
            encoding.sides().any(|side| side.policy.clearance.is_some()).then(|| "unlisted".parse().ok());
        let marks: BTreeSet<_> = (encoding.sides().flat_map(SymbolicPolicy::marks).chain(LEVELS))
            .chain(cleared.flat_map(|clearance| clearance.label.marks()).chain(unlisted.flatten()))
            .collect();
        // A label can reach one policy alone: with a result that was kept from the context, or under a condition.
        let mut tools = encoding.sides().flat_map(|side| side.policy.tools.values());
        let may_differ = tools.any(|tool| tool.withholds || !tool.sanitizes.is_empty())
            || encoding.sides().any(|side| !side.policy.flows.conditional_labels.is_empty());
        let mut arrivals = Vec::new();
        for mark in &marks {
            let by = |side: &SymbolicPolicy<'_>| Effect {
                labels: vec![side.label(mark)],
                denied: encoding.symbols.unknown(Symbol::Unknown("it is read"))
                    & side.policy.is_above_clearance(mark).into(),
                ..Effect::default()
            };
            arrivals.push(encoding.old.iter().map(by).fold(by(&encoding.new), held_against));
            if let Some(old) =
                encoding.old.as_ref().filter(|old| may_differ && old.label(mark) != encoding.new.label(mark))
            {
                arrivals.extend([by(&encoding.new), held_against(Effect::default(), by(old))]);
            }
        }
        arrivals.into_iter().map(|effect| self.model.effect(effect)).collect()
    }

    /// The user's words, and writes that no capability names.
    fn events(&mut self) -> Vec<usize> {
        let encoding = self.encoding;
        let said = || {
            encoding.sides().flat_map(|side| side.policy.said_facts.iter().map(|fact| side.fact(&fact.name)))
        };
        let watched = || {
            encoding
                .sides()
                .flat_map(|side| side.policy.watched_facts.iter().map(|fact| (fact, side.fact(&fact.name))))
        };
        let mut events: Vec<_> = said()
            .map(|number| Effect { shows: vec![(number, Formula::TRUE)], ..Effect::default() })
            .collect();
        let voiding = |voids| Effect { voids, ..Effect::default() };
        if encoding.old.is_some() {
            // Each list stands for a command that leaves alone the facts which have that list.
            let excused =
                watched().map(|(fact, _)| &fact.terms.unaffected_by).filter(|list| !list.is_empty());
            for list in excused.map(Some).chain([None]) {
                let voided = watched().filter(|(fact, _)| {
                    fact.terms.is_about_files() && Some(&fact.terms.unaffected_by) != list
                });
                events.push(voiding(voided.map(|(_, number)| number).collect()));
            }
        } else {
            events.extend(
                watched().map(|(_, number)| number).chain(said()).map(|number| voiding(vec![number])),
            );
        }
        events.into_iter().map(|effect| self.model.effect(effect)).collect()
    }

    fn finish(mut self) -> AbstractModel<'a> {
        let (arrivals, events) = (self.arrivals(), self.events());
        let Builder { encoding, mut model, mut calls, suspect, .. } = self;
        calls.push((OUTSIDE, Call { any_of: events, ..Call::default() }));
        let mut tools = HashMap::new();
        for (name, call) in calls {
            for fails in [false, true] {
                let call = Call {
                    tool: encoding.symbols.number(Symbol::Tool(name.into())),
                    any_of: [call.any_of.as_slice(), &arrivals].concat(),
                    hides: encoding.sides().flat_map(|side| side.hidden_by(name, fails)).collect(),
                    fails,
                    ..call.clone()
                };
                tools.insert(model.call(call), name);
            }
        }
        AbstractModel { model, tools, suspect }
    }
}

/// Outcomes of tests that no arguments can have, such as at most 10 but not at most 20.
fn contradictions(encoding: &Encoding<'_>, capability: &Capability) -> Formula {
    let conditions = encoding.sides().flat_map(|side| side.conditions(capability));
    let tests: Vec<_> = conditions.flat_map(Condition::tests).collect();
    let pairs = tests.iter().flat_map(|&inner| tests.iter().map(move |&outer| (inner, outer)));
    Formula::any(pairs.filter(|&(inner, outer)| inner != outer && is_within(inner, outer)).map(
        |(inner, outer)| {
            let (inner, outer) = (encoding.symbols.test(inner), encoding.symbols.test(outer));
            inner.is_true & !outer.is_true | outer.is_false & !inner.is_false
        },
    ))
}

/// Whether whatever passes `inner` passes `outer`, and whatever fails `outer` fails `inner`.
fn is_within(inner: &Test, outer: &Test) -> bool {
    use ValueTest::{Length, OneOf, Range};
    let (Test::Argument(path, inner), Test::Argument(same, outer)) = (inner, outer) else { return false };
    path == same
        && match (inner, outer) {
            (Range(Number(low), Number(high)), Range(Number(lower), Number(higher))) => {
                lower <= low && high <= higher
            }
            (Length(low, high), Length(lower, higher)) => lower <= low && high <= higher,
            (OneOf(few), OneOf(more)) => few.iter().all(|choice| more.contains(choice)),
            _ => false,
        }
}
