//! Compiles `[[label]]`, `[[declassify]]`, `[[forbid]]`, `[[require]]` and `tainted_writes`.

use std::sync::Arc;

use ifc_lattice::{Label, Mark, WriteRuling};

use super::{
    compiler::{Compiler, not_empty},
    fact::WatchedFact,
    rule::{LEVELS, Rule, RuleKind},
    tool::Tools,
};
use crate::{
    error::{Location, PolicyError, nearest},
    reason::{Citation, Verdict},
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
            let rule = Rule {
                kind: RuleKind::Forbid {
                    labels: spelt_right(&entry.labels, known, &location)?.to_vec(),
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
            if entry.only_if_changed {
                not_empty("since", &entry.since, &location)?;
            }
            let passed = self.anchor_some("passed", &entry.passed, &location)?;
            let since = self.anchor(&entry.since, &location)?;
            let fact = self.watch(WatchedFact::new(passed, since, entry.only_if_changed));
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
