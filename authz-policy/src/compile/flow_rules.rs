//! Compiles `[[label]]`, `[[declassify]]`, `[[forbid]]`, `[[require]]` and `tainted_writes`.

use std::sync::Arc;

use ifc_lattice::{Label, Mark, WriteRuling};

use super::{
    compiler::{Compiler, not_empty},
    fact::{FactTerms, Join, WatchedFact},
    rule::{LEVELS, Rule, RuleKind},
    tool::Tools,
};
use crate::{
    error::{Location, PolicyError, nearest},
    reason::{Citation, Verdict},
    syntax::{Require, Window},
};

impl Compiler<'_> {
    pub(super) fn flow_rules(&mut self, tools: &Tools) -> Result<(), PolicyError> {
        let returned = tools.values().flat_map(|tool| tool.returns.iter().flatten()).map(|label| &label.mark);
        let labelled = self.layers.each(|file| &file.label).flat_map(|(_, entry)| entry.labels.iter());
        let known: Vec<_> = LEVELS.iter().chain(returned).chain(labelled).cloned().collect();
        self.labels()?;
        self.declassifications(&known)?;
        self.forbidden_flows(&known)?;
        self.obligations()?;
        self.tainted_writes();
        Ok(())
    }

    fn labels(&mut self) -> Result<(), PolicyError> {
        for (location, entry) in self.layers.each(|file| &file.label) {
            for mark in spelt_right(not_empty("as", &entry.labels, &location)?, &LEVELS, &location)? {
                let rule = Rule {
                    kind: RuleKind::Label(mark.clone()),
                    patterns: self.anchor_some("on", &entry.on, &location)?,
                    except: self.anchor(&entry.except, &location)?,
                    when: self.when(entry.when.as_ref(), &location)?,
                    citation: Citation::new(&location, None),
                };
                self.rules.push(Arc::new(rule));
            }
        }
        Ok(())
    }

    fn declassifications(&mut self, known: &[Mark]) -> Result<(), PolicyError> {
        for (location, entry) in self.layers.each(|file| &file.declassify) {
            for mark in spelt_right(&entry.labels, known, &location)? {
                self.rules.push(Arc::new(Rule {
                    kind: RuleKind::Declassify(mark.clone()),
                    patterns: self.anchor_some("to", &entry.to, &location)?,
                    except: Vec::new(),
                    when: None,
                    citation: Citation::new(&location, None),
                }));
            }
        }
        Ok(())
    }

    fn forbidden_flows(&mut self, known: &[Mark]) -> Result<(), PolicyError> {
        for (location, entry) in self.layers.each(|file| &file.forbid) {
            let labels = entry.labels.as_ref().map(|labels| spelt_right(labels, known, &location));
            let rule = Rule {
                kind: RuleKind::Forbid {
                    labels: labels.transpose()?.unwrap_or_default().to_vec(),
                    verdict: entry.verdict.into(),
                    on_effects: false,
                    unless_task_allows: entry.unless_task_allows,
                },
                patterns: self.anchor_some("to", &entry.to, &location)?,
                except: self.anchor(&entry.except, &location)?,
                when: self.when(entry.when.as_ref(), &location)?,
                citation: Citation::new(&location, entry.because.as_deref()),
            };
            self.rules.push(Arc::new(rule));
        }
        Ok(())
    }

    fn obligations(&mut self) -> Result<(), PolicyError> {
        for (location, entry) in self.layers.each(|file| &file.require) {
            let fact = self.watch(WatchedFact::new(self.prerequisite(entry, &location)?));
            let rule = Rule {
                kind: RuleKind::Require { fact, verdict: entry.verdict.into() },
                patterns: self.anchor_some("before", &entry.before, &location)?,
                except: self.anchor(&entry.except, &location)?,
                when: self.when(entry.when.as_ref(), &location)?,
                citation: Citation::new(&location, entry.because.as_deref()),
            };
            self.rules.push(Arc::new(rule));
        }
        Ok(())
    }

    fn prerequisite(&self, entry: &Require, location: &Location) -> Result<FactTerms, PolicyError> {
        let join = match (entry.same_target, &entry.same_arg, &entry.passed_arg) {
            (false, None, None) => None,
            (true, None, None) => Some(Join::Target),
            (false, Some(own), earlier) => {
                Some(Join::Argument { own: own.clone(), earlier: earlier.as_ref().unwrap_or(own).clone() })
            }
            (true, Some(_), _) => {
                return Err(location.error("a rule has `same_target` or `same_arg`, not both"));
            }
            (_, None, Some(_)) => return Err(location.error("`passed_arg` needs `same_arg`")),
        };
        if entry.only_if_changed || !entry.unaffected_by.is_empty() {
            not_empty("since", &entry.since, location)?;
        }
        if join.is_some() && !entry.since.is_empty() {
            return Err(location.error("`since` does not go with `same_target` or `same_arg`; `within` does"));
        }
        if entry.only_if_changed && entry.within.is_some() {
            return Err(location.error("`only_if_changed` does not go with `within`"));
        }
        Ok(FactTerms {
            passed: self.anchor_some("passed", &entry.passed, location)?,
            since: self.anchor(&entry.since, location)?,
            unaffected_by: self.anchor(&entry.unaffected_by, location)?,
            holds_at_first: entry.only_if_changed,
            lifetime: entry.within.map(|Window(length)| length),
            join,
        })
    }

    /// navra's no write down, where every effect lands in a clean place.
    fn tainted_writes(&mut self) {
        let Some((layer, mode)) = self.layers.last(|file| file.tainted_writes.as_ref()) else { return };
        let verdict = match mode.rule(&Label::UNTRUSTED, &Label::CLEAN) {
            WriteRuling::Allowed => return,
            WriteRuling::NeedsApproval => Verdict::Ask,
            WriteRuling::Denied => Verdict::Deny,
        };
        for mark in [Mark::Untrusted, Mark::Sensitive] {
            self.rules.push(Arc::new(Rule {
                kind: RuleKind::Forbid {
                    labels: vec![mark],
                    verdict,
                    on_effects: true,
                    unless_task_allows: false,
                },
                patterns: Vec::new(),
                except: Vec::new(),
                when: None,
                citation: Citation::new(layer.location(mode), None),
            }));
        }
    }
}

/// Any word is a tag, so a misspelt label would make a rule that never fires.
fn spelt_right<'a>(
    marks: &'a [Mark],
    known: &[Mark],
    location: &Location,
) -> Result<&'a [Mark], PolicyError> {
    let names = || known.iter().map(Mark::as_str);
    match marks.iter().find(|mark| !known.contains(mark) && nearest(mark.as_str(), names()).is_some()) {
        Some(typo) => {
            Err(location.error(format!("`{typo}` is not a known label")).suggesting(typo.as_str(), names()))
        }
        None => not_empty("labels", marks, location),
    }
}
