//! Deny-wins path rules over ten tools, and calls whose verdicts are known.

use serde_json::{Value, json};

use crate::Result;

pub const TOOLS: [&str; 10] =
    ["tool0", "tool1", "tool2", "tool3", "tool4", "tool5", "tool6", "tool7", "tool8", "tool9"];

/// It allows or denies one tool all that is in one folder.
#[derive(Clone, Debug)]
pub struct Rule {
    pub allows: bool,
    pub tool: &'static str,
    pub folder: String,
}

#[derive(Debug)]
pub struct Call {
    pub tool: &'static str,
    pub args: Value,
    is_allowed: bool,
}

impl Call {
    pub fn expect(&self, guard: &str, allowed: bool) -> Result<()> {
        match allowed == self.is_allowed {
            true => Ok(()),
            false => Err(format!("{guard} has the wrong verdict on {self:?}").into()),
        }
    }
}

#[derive(Debug)]
pub struct Workload {
    root: String,
    allows: Vec<Rule>,
    denies: Vec<Rule>,
}

impl Workload {
    /// Four rules in five allow a folder under `root`, and the fifth denies a name inside one of those.
    pub fn new(root: &str, rules: usize) -> Workload {
        let allow = |at| Rule { allows: true, tool: TOOLS[at % 10], folder: format!("{root}/d{at}") };
        let allows: Vec<_> = (0..rules / 5 * 4).map(allow).collect();
        let deny = |(at, four): (usize, &[Rule])| {
            let Rule { tool, folder, .. } = &four[at % 4];
            Rule { allows: false, tool, folder: format!("{folder}/private") }
        };
        Workload { root: root.into(), denies: allows.chunks(4).enumerate().map(deny).collect(), allows }
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> + Clone {
        self.allows.iter().chain(&self.denies)
    }

    /// Half of the calls are allowed, a quarter denied and a quarter unmatched. No two name the same file.
    pub fn call(&self, number: usize) -> Call {
        let rules = if number % 4 == 2 { &self.denies } else { &self.allows };
        let rule = &rules[fastrand::Rng::with_seed(number as u64).usize(..rules.len())];
        let (tool, folder) = match number % 8 {
            3 => (rule.tool, &format!("{}/elsewhere", self.root)),
            7 => (TOOLS[usize::from(rule.tool == TOOLS[0])], &rule.folder),
            _ => (rule.tool, &rule.folder),
        };
        let args = json!({"path": format!("{folder}/report-{number}.txt")});
        Call { tool, args, is_allowed: number % 4 < 2 }
    }

    /// One of the calls that are allowed.
    pub fn allowed_call(&self, number: usize) -> Call {
        self.call(number * 4)
    }
}

/// 1 KB of a source file, with the identifiers, paths, numbers and keywords that make a scanner look twice.
pub fn kilobyte(number: usize) -> String {
    const SOURCE: &str = include_str!("../../../examples/coding_agent.rs");
    let from = SOURCE.floor_char_boundary(number * 37 % (SOURCE.len() - 1024));
    let mut text = format!("{number}: {}", &SOURCE[from..]);
    text.truncate(text.ceil_char_boundary(1024));
    text
}
