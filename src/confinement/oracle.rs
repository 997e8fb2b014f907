//! Answers for one path at a time, by the same rules and engines as a check.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use authz_policy::{Call, FactPlan, Reason, ReasonKind, Verdict};
use cap_pattern::{Capability, Extent, Kind, Match, Pattern};
use fava_graph::{Condition, Evidence, Labelling, Rules};
use ifc_lattice::Mark;
use tool_effects::Basis;

use super::{
    Access, Network,
    reach::{Reach, extent, names_a_place, outreaches_the_disk},
};
use crate::{Authorizer, Error, Permit};

/// Whether a capability needs an `allow`, or only that nothing restricts it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Leave {
    Needed,
    Presumed,
}

pub(super) struct Oracle<'a> {
    authz: &'a Authorizer,
    ring: u8,
    /// Those of tokens and of delegation. What needs an `allow` must lie within each.
    ceilings: Vec<Vec<Pattern>>,
    tool: &'a str,
    call: &'a Call<'a>,
    hide_labelled: bool,
    /// The labels of the call, and of all that it has been found able to read.
    pub(super) marks: Vec<Mark>,
    /// Labels that the program may not take on.
    barred: Vec<Mark>,
    /// What the call names, and so was permitted.
    named: Vec<Capability>,
    granted: Vec<Pattern>,
    layers: Vec<Arc<Rules>>,
    /// The places that are worth a look: the workspace, and those that an `allow` rule or the call names.
    pub(super) offered: Reach,
    /// Every pattern that bears on a verdict or a label.
    pub(super) patterns: Reach,
    /// Those of them that name a place.
    pub(super) placed: Reach,
    /// Paths that match the same patterns fare the same, so few of them are ever judged.
    verdicts: HashMap<(Kind, Leave, Vec<usize>), bool>,
}

impl<'a> Oracle<'a> {
    pub(super) fn new(permit: &'a Permit, call: &'a Call<'a>, hide_labelled: bool) -> Result<Self, Error> {
        let (authz, session) = (&permit.authz, &*permit.authz.session);
        let rules = &session.runtime.rules;
        let (layers, mut granted, mut marks, descent) = session.inspect(|state| {
            let marks: Vec<_> = state.marks(state.context).cloned().collect();
            Ok((state.graph.rules().to_vec(), state.approvals.granted.clone(), marks, state.descent.clone()))
        })?;
        let ring = authz.caller.ring.max(descent.ring);
        let ceilings = [authz.caller.ceilings.clone(), descent.ceilings].concat();
        marks.extend(permit.leave.aftermath.marks.iter().cloned());
        marks.sort();
        marks.dedup();

        let effects = call.effects().into_iter().flat_map(|effects| effects.iter());
        let named: Vec<_> = effects
            .filter(|effect| permit.verdict() == Verdict::Allow && effect.basis() != Basis::Possible)
            .filter(|effect| effect.basis() == Basis::Stated || effect.capability().kind() == Kind::Net)
            .map(|effect| effect.capability().clone())
            .collect();
        let files = named.iter().filter(|named| named.kind().is_file() && named.extent() != Extent::Unknown);
        granted.extend(files.map(Pattern::covering).collect::<Result<Vec<_>, _>>()?);

        let access = rules.access_patterns(ring);
        let workspace =
            [Kind::FileRead, Kind::FileWrite].map(|kind| Capability::tree(kind, rules.workspace()));
        let workspace = workspace.iter().map(Pattern::covering).collect::<Result<Vec<_>, _>>()?;
        let allowing = || access.allowing.iter().copied().chain(&granted);
        let offered = allowing().filter(|pattern| names_a_place(pattern)).chain(&workspace);

        let mut patterns: Vec<_> = allowing().chain(access.restricting).chain(access.qualifying).collect();
        patterns.extend(ceilings.iter().flatten());
        for layer in &layers {
            patterns.extend(layer.sources().iter().flat_map(|rule| rule.except.iter().chain([&rule.on])));
            patterns
                .extend(layer.constraints().iter().flat_map(|rule| rule.sinks.iter().chain(&rule.except)));
            patterns.extend(layer.allowances().iter().map(|allowance| &allowance.to));
        }
        Ok(Oracle {
            offered: offered.collect(),
            placed: patterns.iter().copied().filter(|pattern| names_a_place(pattern)).collect(),
            patterns: patterns.into_iter().collect(),
            authz,
            ring,
            ceilings,
            tool: permit.tool(),
            call,
            hide_labelled,
            marks,
            barred: Vec::new(),
            named,
            granted,
            layers,
            verdicts: HashMap::new(),
        })
    }

    pub(super) fn allows(&mut self, capability: &Capability, leave: Leave) -> Result<bool, Error> {
        if self.named.contains(capability) {
            return Ok(true);
        }
        let class = self.patterns.matching(capability).collect();
        let key = (capability.kind(), leave, class);
        if let Some(&known) = self.verdicts.get(&key) {
            return Ok(known);
        }
        let mut granted = self.granted.clone();
        if leave == Leave::Presumed {
            granted.push(format!("{}:**", capability.kind().as_str()).parse()?);
        }
        let allowed = (leave == Leave::Presumed || self.is_within_ceilings(capability))
            && self.objections_to(capability, &self.marks, &granted)?.is_empty();
        self.verdicts.insert(key, allowed);
        Ok(allowed)
    }

    fn is_within_ceilings(&self, capability: &Capability) -> bool {
        let covers = |pattern: &Pattern| pattern.matches(capability) == Match::Yes;
        self.ceilings.iter().all(|ceiling| ceiling.iter().any(covers))
    }

    /// The labels that rules put on reading a file.
    pub(super) fn ruled_labels(&self, read: &Capability) -> Vec<Mark> {
        self.layers.iter().flat_map(|layer| layer.labels_of(read)).map(|label| label.mark.clone()).collect()
    }

    /// The labels that files were written under, as far as the program does not have them yet.
    pub(super) fn stored_labels(&self, read: &Capability) -> Result<Vec<Mark>, Error> {
        super::stored_labels(self.authz, read, &self.marks)
    }

    /// Takes on the labels of a file, unless they would have had the call refused. Then the file must be hidden.
    pub(super) fn take_on(&mut self, mut labels: Vec<Mark>) -> Result<bool, Error> {
        labels.retain(|mark| !self.marks.contains(mark));
        if labels.is_empty() {
            return Ok(true);
        }
        if labels
            .iter()
            .any(|mark| self.barred.contains(mark) || self.hide_labelled && *mark != Mark::Untrusted)
        {
            return Ok(false);
        }
        let mut marks = [self.marks.as_slice(), &labels].concat();
        marks.sort();
        marks.dedup();
        let before = self.objections_to_call(&self.marks)?;
        let is_old = |reason: &Reason| {
            before
                .iter()
                .any(|old| (old.subject(), old.objection()) == (reason.subject(), reason.objection()))
        };
        if !self.objections_to_call(&marks)?.iter().all(is_old) {
            // Of several, it may be only one that is at fault.
            if labels.len() == 1 {
                self.barred.append(&mut labels);
            }
            return Ok(false);
        }
        self.marks = marks;
        self.verdicts.clear();
        Ok(true)
    }

    pub(super) fn network(&self) -> Result<Network, Error> {
        let unvouched =
            self.authz.runtime().rules.demands_vouching() && self.marks.contains(&Mark::Untrusted);
        let anywhere = Capability::unknown(Kind::Net);
        let objections = self.objections_to(&anywhere, &self.marks, &self.granted)?;
        Ok(match objections.is_empty() && self.is_within_ceilings(&anywhere) && !unvouched {
            true => Network::Open,
            false if self.needs_network() => Network::SomeHosts,
            false => Network::Closed,
        })
    }

    fn needs_network(&self) -> bool {
        self.named.iter().any(|capability| matches!(capability.kind(), Kind::Net | Kind::Send))
    }

    /// The restrictions on writing that reach into a writable place, and are about more than what exists.
    pub(super) fn creatable(&self, places: &[(PathBuf, Access)]) -> Result<Vec<Pattern>, Error> {
        let runtime = self.authz.runtime();
        let mut patterns: Vec<_> =
            runtime.rules.access_patterns(self.ring).restricting.into_iter().cloned().collect();
        self.authz.session.inspect(|state| {
            let constraints = state.graph.rules().iter().flat_map(|layer| layer.constraints());
            let binding = constraints.filter(|constraint| match &constraint.condition {
                Condition::Carries(all) => {
                    all.iter().all(|one| self.marks.iter().any(|mark| mark.implies(one)))
                }
                Condition::Lacks(fact) => !state.engines.native.seen(fact),
            });
            patterns.extend(binding.flat_map(|constraint| constraint.sinks.iter().cloned()));
            Ok(())
        })?;
        let writable = places.iter().filter(|(path, access)| *access == Access::Write && path.is_dir());
        let writable: Vec<_> =
            writable.map(|(path, _)| Capability::tree(Kind::FileWrite, path.to_string_lossy())).collect();
        patterns.retain(|pattern| {
            writable.iter().any(|folder| extent(pattern, folder) == Match::Maybe)
                && outreaches_the_disk(pattern)
        });
        Ok(patterns)
    }

    /// A sandbox gives all of the network or none, so a call that needs some could reach any host.
    fn objections_to_call(&self, marks: &[Mark]) -> Result<Vec<Reason>, Error> {
        let mut reasons = self.objections(self.call, marks, &labellings(marks), &self.granted)?;
        if self.needs_network() {
            reasons.extend(self.objections_to(&Capability::unknown(Kind::Net), marks, &self.granted)?);
        }
        Ok(reasons)
    }

    fn objections_to(
        &self,
        capability: &Capability,
        marks: &[Mark],
        granted: &[Pattern],
    ) -> Result<Vec<Reason>, Error> {
        let rules = &self.authz.runtime().rules;
        let mut reasons =
            rules.suppose(self.call, capability, |call| self.objections(call, marks, &[], granted))?;
        // The tool itself has its permit.
        let itself = Capability::tool(self.tool).to_string();
        reasons.retain(|reason| reason.subject() != itself || reason.kind() == ReasonKind::Malformed);
        Ok(reasons)
    }

    /// `brought` are the labels that the session's clearance bears on.
    fn objections(
        &self,
        call: &Call<'_>,
        marks: &[Mark],
        brought: &[Labelling],
        granted: &[Pattern],
    ) -> Result<Vec<Reason>, Error> {
        let (plan, mut reasons) = (FactPlan::default(), Vec::new());
        self.authz.session.inspect(|state| {
            let refused = state.refusals(call, &plan, &labellings(marks), &[])?;
            let situation = state.situation(marks, &plan, self.ring, granted);
            self.authz.runtime().rules.object(call, &situation, brought, refused, &mut reasons);
            Ok(reasons)
        })
    }
}

fn labellings(marks: &[Mark]) -> Vec<Labelling> {
    marks
        .iter()
        .map(|mark| Labelling::new(mark.clone(), Evidence::note("the program could read it")))
        .collect()
}
