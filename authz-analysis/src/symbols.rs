//! Gives each label, fact, tool and unknown its number in the model. Equal values get one number.

use std::{cell::RefCell, collections::HashMap};

use authz_policy::{
    compile::{Atom, CompiledPolicy, Condition, RuleKind, Test},
    eval::Truth,
};
use cap_pattern::Pattern;
use fava_smt::proof::Formula;
use ifc_lattice::Mark;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol<'a> {
    /// A label that one policy has to itself.
    OwnLabel(&'static str, Mark),
    /// A label that is the same in every policy in which it arises in the same way.
    SharedLabel(LabelSources<'a>),
    /// With the policy that has it to itself, if any. A fact's name says all that it means.
    Fact(Option<&'static str>, String),
    Tool(String),
    MonitorAfter,
    MonitorPassed,
    MonitorStage(usize),
    /// Something that the model cannot express, in words.
    Unknown(&'static str),
    /// A fact as it was at the start of a line of commands that has since moved on.
    StaleFact(String),
    /// A fact that was established has not expired, and is about this call's value.
    FactApplies(String),
    /// The quota with this number has been used at least this often.
    QuotaUsed {
        quota: usize,
        uses: usize,
    },
    TestPasses(&'a Test),
    TestIsDecided(&'a Test),
    /// Whether a `trusted` rule's condition holds.
    Trusted(LabelSources<'a>),
}

#[derive(Debug, Default)]
pub(crate) struct Symbols<'a>(RefCell<HashMap<Symbol<'a>, usize>>);

impl<'a> Symbols<'a> {
    pub(crate) fn number(&self, symbol: Symbol<'a>) -> usize {
        let mut numbers = self.0.borrow_mut();
        let next = numbers.len();
        *numbers.entry(symbol).or_insert(next)
    }

    pub(crate) fn unknown(&self, symbol: Symbol<'a>) -> Formula {
        Formula::Unknown(self.number(symbol))
    }

    pub(crate) fn calls(&self, tool: &str) -> Formula {
        Formula::Calls(self.number(Symbol::Tool(tool.into())))
    }

    /// A test that the model cannot evaluate. It may pass, fail, or be undecided.
    pub(crate) fn test(&self, test: &'a Test) -> Truth<Formula> {
        let passes = self.unknown(Symbol::TestPasses(test));
        Truth { is_false: !passes.clone() & self.unknown(Symbol::TestIsDecided(test)), is_true: passes }
    }
}

/// All that decides where a mark arises and how far it gets.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelSources<'a> {
    mark: Mark,
    rules: Vec<RuleMeaning<'a>>,
    tools: Vec<ToolLabels<'a>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct RuleMeaning<'a> {
    kind: &'a RuleKind,
    patterns: &'a [Pattern],
    except: &'a [Pattern],
    when: Option<&'a Condition>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ToolLabels<'a> {
    name: &'a str,
    /// `None` leaves it to the `trusted` rules.
    returns: Option<Vec<&'a Mark>>,
    withholds: bool,
    sanitizes: Vec<&'a Mark>,
}

impl<'a> LabelSources<'a> {
    pub(crate) fn of(policy: &'a CompiledPolicy, mark: &Mark) -> LabelSources<'a> {
        // A label that is given under a condition on labels depends on where those arise too.
        let conditions = policy.rules.iter().filter(|rule| rule.kind == RuleKind::Label(mark.clone()));
        let mut atoms = conditions.filter_map(|rule| rule.when.as_ref()).flat_map(Condition::atoms);
        let depends_on_all = atoms.any(|atom| matches!(atom, Atom::Label(_)));
        let bears = |other: &Mark| depends_on_all || other == mark;

        let rules = policy.rules.iter().filter(|rule| match &rule.kind {
            RuleKind::Label(given) => bears(given),
            other => *other == RuleKind::Trust && bears(&Mark::Untrusted),
        });
        let rules = rules.map(|rule| RuleMeaning {
            kind: &rule.kind,
            patterns: &rule.patterns,
            except: &rule.except,
            when: rule.when.as_ref(),
        });
        let tools = policy.tools.iter().map(|(name, tool)| ToolLabels {
            name,
            returns: match &tool.returns {
                Some(labels) => {
                    Some(labels.iter().map(|label| &label.mark).filter(|mark| bears(mark)).collect())
                }
                None => (!bears(&Mark::Untrusted)).then(Vec::new),
            },
            withholds: tool.withholds,
            sanitizes: tool.sanitizes.iter().filter(|mark| bears(mark)).collect(),
        });
        let mut tools: Vec<_> = tools.collect();
        tools.sort();
        LabelSources { mark: mark.clone(), rules: rules.collect(), tools }
    }
}
