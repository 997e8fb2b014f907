//! Answers for one path at a time, by the same rules and engines as a check.

use std::{collections::HashMap, path::Path};

use agent_authz::{
    Error, Mark, PermitProbe, Reason, ReasonKind, Verdict,
    effects::Basis,
    graph::Condition,
    pattern::{Capability, Extent, Kind, Match, NameClasses, Pattern},
};
use authz_policy::{
    compile::{Rule, RuleKind},
    eval::Authority,
};

use crate::{
    access::{Access, Places},
    reach::{Reach, extent, names_a_place, opens_tmp, outreaches_the_disk},
};

/// Whether a capability needs an `allow`, or only that nothing restricts it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Allow {
    Needed,
    Presumed,
}

pub(crate) struct Oracle<'a> {
    probe: &'a PermitProbe<'a>,
    hide_labelled: bool,
    /// The labels of the call, and of all that it has been found able to read.
    pub(crate) marks: Vec<Mark>,
    /// Labels that the program may not take on.
    barred: Vec<Mark>,
    /// What the call names, and so was permitted.
    pub(crate) named: Vec<Capability>,
    /// What people have allowed for the session, and the files that the call names.
    granted: Vec<Pattern>,
    /// The places that are worth a look: the workspace, and those that an `allow` rule or the call names.
    pub(crate) offered: Reach,
    /// Every pattern that bears on a verdict or a label.
    pub(crate) patterns: Reach,
    /// Those of them that name a place.
    pub(crate) placed: Reach,
    /// The names that all of these can tell apart.
    pub(crate) names: NameClasses,
    /// Paths that match the same patterns fare the same, so few of them are ever judged.
    verdicts: HashMap<(Kind, Allow, Vec<usize>), bool>,
}

impl<'a> Oracle<'a> {
    /// In observe mode, a call whose `verdict` was not to allow it is granted nothing for naming it.
    pub(crate) fn new(
        probe: &'a PermitProbe<'a>,
        verdict: Verdict,
        hide_labelled: bool,
    ) -> Result<Self, Error> {
        let effects = probe.call.effects().into_iter().flat_map(|effects| effects.iter());
        let named: Vec<_> = effects
            .filter(|effect| verdict == Verdict::Allow && effect.basis() != Basis::Possible)
            .filter(|effect| effect.basis() == Basis::Stated || effect.capability().kind() == Kind::Net)
            .map(|effect| effect.capability().clone())
            .collect();
        let mut granted = probe.granted.clone();
        for file in named.iter().filter(|named| named.kind().is_file() && named.extent() != Extent::Unknown) {
            granted.push(Pattern::covering(file)?);
        }

        let workspace = [Kind::FileRead, Kind::FileWrite]
            .map(|kind| Capability::tree(kind, probe.policy.analyzer.workspace()));
        let workspace = workspace.iter().map(Pattern::covering).collect::<Result<Vec<_>, _>>()?;
        let allowing =
            rules(probe).filter(|rule| rule.kind == RuleKind::Allow).flat_map(|rule| &rule.patterns);
        // The machine's `/tmp` is large, and full of other programs' files that come and go.
        let names_tmp = probe.call.uses().map(|used| used.capability).any(|file| {
            let path = Path::new(file.target());
            file.kind().is_file()
                && path.starts_with("/tmp")
                && !path.starts_with(probe.policy.analyzer.workspace())
        });
        let is_offered = |pattern: &&Pattern| names_a_place(pattern) && (names_tmp || !opens_tmp(pattern));
        let offered = allowing.chain(&granted).filter(is_offered).chain(&workspace);

        let mut patterns: Vec<_> =
            rules(probe).flat_map(|rule| rule.patterns.iter().chain(&rule.except)).collect();
        patterns.extend(granted.iter().chain(probe.ceilings.iter().flatten()));
        for task in probe.layers.iter().skip(1) {
            patterns.extend(task.sources().iter().flat_map(|rule| rule.except.iter().chain([&rule.on])));
            patterns.extend(task.constraints().iter().flat_map(|rule| rule.sinks.iter().chain(&rule.except)));
            patterns.extend(task.allowances().iter().map(|allowance| &allowance.to));
        }
        Ok(Oracle {
            offered: offered.collect(),
            names: patterns.iter().copied().chain(&workspace).collect(),
            placed: patterns.iter().copied().filter(|pattern| names_a_place(pattern)).collect(),
            patterns: patterns.into_iter().collect(),
            probe,
            hide_labelled,
            marks: probe.marks.clone(),
            barred: Vec::new(),
            named,
            granted,
            verdicts: HashMap::new(),
        })
    }

    pub(crate) fn allows(&mut self, capability: &Capability, allow: Allow) -> Result<bool, Error> {
        if self.named.contains(capability) {
            return Ok(true);
        }
        let key = (capability.kind(), allow, self.patterns.matching(capability).collect());
        if let Some(&known) = self.verdicts.get(&key) {
            return Ok(known);
        }
        let everything = [format!("{}:**", capability.kind().as_str()).parse()?];
        let authority = match allow {
            Allow::Needed => self.authority(),
            Allow::Presumed => {
                Authority { ring: self.probe.ring, granted: &everything, ..Authority::default() }
            }
        };
        let allowed = self.objections_to(capability, &self.marks, authority)?.is_empty();
        self.verdicts.insert(key, allowed);
        Ok(allowed)
    }

    fn authority(&self) -> Authority<'_> {
        let PermitProbe { ring, ceilings, .. } = self.probe;
        Authority {
            ring: *ring,
            token_ceilings: ceilings,
            delegation_ceilings: &[],
            granted: &self.granted,
            lasting: &[],
        }
    }

    /// The labels that rules put on reading a file.
    pub(crate) fn ruled_labels(&self, read: &Capability) -> Result<Vec<Mark>, Error> {
        // Only a condition needs the evaluator, which would be slow for each of many files.
        if self.probe.policy.flows.conditional_labels.matching(read).next().is_none() {
            let labels = self.probe.layers.iter().flat_map(|layer| layer.labels_of(read));
            return Ok(labels.map(|label| label.mark.clone()).collect());
        }
        let evaluation = self.probe.evaluate(&self.probe.call.supposing(read), &[], self.authority())?;
        Ok(evaluation.own_labels().iter().map(|label| label.mark.clone()).collect())
    }

    /// The labels that files were written under, as far as the program does not have them yet.
    pub(crate) fn stored_labels(&self, read: &Capability) -> Result<Vec<Mark>, Error> {
        let mut marks = self.probe.stored_labels(read)?;
        marks.retain(|mark| !self.marks.contains(mark));
        Ok(marks)
    }

    /// Takes on the labels of a file, unless they would have had the call refused. Then the file must be hidden.
    pub(crate) fn take_on(&mut self, mut labels: Vec<Mark>) -> Result<bool, Error> {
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

    /// Whether only hosts that somebody trusted has given may be reached.
    pub(crate) fn needs_vouching(&self) -> bool {
        self.probe.policy.provenance.enabled && self.marks.contains(&Mark::Untrusted)
    }

    pub(crate) fn allows_every_host(&self) -> Result<bool, Error> {
        let objections =
            self.objections_to(&Capability::unknown(Kind::Net), &self.marks, self.authority())?;
        Ok(objections.is_empty() && !self.needs_vouching())
    }

    /// What `allow` rules and people have allowed of the network.
    pub(crate) fn allowed_hosts(&self) -> Vec<Pattern> {
        let allowing =
            rules(self.probe).filter(|rule| rule.kind == RuleKind::Allow).flat_map(|rule| &rule.patterns);
        allowing.chain(&self.granted).filter(|pattern| pattern.kinds() == [Kind::Net]).cloned().collect()
    }

    pub(crate) fn runs_git(&self) -> bool {
        self.named.iter().any(|run| run.words().first().is_some_and(|program| program.text() == "git"))
    }

    pub(crate) fn needs_network(&self) -> bool {
        self.named.iter().any(|capability| matches!(capability.kind(), Kind::Net | Kind::Send))
    }

    /// The restrictions on writing that reach into a writable place, and are about more than what exists.
    pub(crate) fn creatable(&self, places: &Places) -> Result<Vec<Pattern>, Error> {
        let restrictions = rules(self.probe).filter(|rule| matches!(rule.kind, RuleKind::Restrict { .. }));
        let mut patterns: Vec<_> = restrictions.flat_map(|rule| &rule.patterns).cloned().collect();
        for constraint in self.probe.layers.iter().flat_map(|layer| layer.constraints()) {
            let binds = match &constraint.condition {
                Condition::Carries(all) => {
                    all.iter().all(|one| self.marks.iter().any(|mark| mark.implies(one)))
                }
                Condition::Lacks(fact) => !self.probe.holds(fact)?,
            };
            patterns.extend(constraint.sinks.iter().filter(|_| binds).cloned());
        }
        let writable = places.iter().filter(|(path, access)| *access == Access::Write && path.is_dir());
        let writable: Vec<_> =
            writable.map(|(path, _)| Capability::tree(Kind::FileWrite, path.to_string_lossy())).collect();
        patterns.retain(|pattern| {
            writable.iter().any(|folder| extent(pattern, folder) == Match::Maybe)
                && outreaches_the_disk(pattern)
        });
        Ok(patterns)
    }

    /// A call that needs the network may need more hosts than it names, so no label may close any to it.
    fn objections_to_call(&self, marks: &[Mark]) -> Result<Vec<Reason>, Error> {
        let evaluation = self.probe.evaluate(&self.probe.call, marks, self.authority())?;
        let mut reasons = evaluation.assessment().reasons().to_vec();
        if self.needs_network() {
            reasons.extend(self.objections_to(&Capability::unknown(Kind::Net), marks, self.authority())?);
        }
        Ok(reasons)
    }

    fn objections_to(
        &self,
        capability: &Capability,
        marks: &[Mark],
        authority: Authority<'_>,
    ) -> Result<Vec<Reason>, Error> {
        let evaluation = self.probe.evaluate(&self.probe.call.supposing(capability), marks, authority)?;
        // The tool itself has its permit, and `take_on` sees to the clearance, whose reasons also name the tool.
        let itself = Capability::tool(self.probe.call.name()).to_string();
        let stands = |reason: &&Reason| reason.subject() != itself || reason.kind() == ReasonKind::Malformed;
        Ok(evaluation.assessment().reasons().iter().filter(stands).cloned().collect())
    }
}

/// The policy's rules that can bear on what the caller may touch.
fn rules<'a>(probe: &'a PermitProbe<'_>) -> impl Iterator<Item = &'a Rule> {
    probe.policy.rules.iter().map(|rule| &**rule).filter(|rule| match rule.kind {
        RuleKind::Restrict { ring, .. } => ring <= probe.ring,
        RuleKind::Trust => false,
        _ => true,
    })
}
