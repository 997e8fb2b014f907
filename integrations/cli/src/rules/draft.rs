//! A rule that nobody has checked yet. A model fills these in, so the doc comments are also what it reads.
//!
//! Whatever the fields hold, a draft can only become a `deny`, a `forbid` or a `require`.

use std::ops::Range;

use authz_policy::example::{Act, Call, Example, Expectation, Step};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    pub(super) rules: Vec<Draft>,
}

/// One rule. It refuses a call that has a capability under `match`, if all of its other conditions hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Draft {
    /// The sentence that the rule enforces, copied from the file character for character.
    pub(super) quote: String,
    pub(super) verdict: Refusal,
    /// Capability patterns.
    #[serde(rename = "match")]
    pub(super) patterns: Vec<String>,
    /// Capability patterns that the rule leaves out.
    pub(super) except: Vec<String>,
    /// Only for a file that is not there yet.
    pub(super) new_files_only: bool,
    /// Not for a command that one of these runs, such as `exec:uv run`.
    pub(super) unless_via: Vec<String>,
    /// Only for a command that runs in one of these folders. `.` is the root itself, and `a/**` is `a` and all below.
    pub(super) in_folder: Vec<String>,
    /// Only if this regular expression matches somewhere in the capability's target: the path, or the command.
    pub(super) target_regex: Option<String>,
    /// Only if this one does not.
    pub(super) unless_target_regex: Option<String>,
    /// Only if this regular expression matches somewhere in the text that is written.
    pub(super) text_regex: Option<String>,
    /// Only if the text that is written holds a real-looking key, token or password.
    pub(super) text_holds_secret: bool,
    /// Capability patterns. If there are any, the call is refused only until one of them has succeeded.
    pub(super) passed: Vec<String>,
    /// Capability patterns after which `passed` must succeed again.
    pub(super) since: Vec<String>,
    /// Nothing is owed until something in `since` has happened.
    pub(super) only_if_changed: bool,
    /// `passed` must have succeeded on the very file that the call is about. It does not go with `since`.
    pub(super) same_target: bool,
    /// Sessions whose last call this rule refuses.
    pub(super) must_refuse: Vec<Trial>,
    /// Sessions whose last call it lets pass, as near as can be to those.
    pub(super) must_pass: Vec<Trial>,

    #[serde(skip)]
    pub(super) unaffected_by: Vec<String>,
    /// A call that meets `passed`.
    #[serde(skip)]
    pub(super) prerequisite: Option<TrialStep>,
    /// Where its sentence stands, if that is known without a search.
    #[serde(skip)]
    pub(super) place: Option<Range<usize>>,
    #[serde(skip)]
    pub(super) is_from_model: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Refusal {
    #[default]
    Deny,
    Ask,
}

/// A short session in an empty project.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Trial {
    /// The files that are there at the start.
    pub(super) files: Vec<String>,
    /// Its calls, in order. Each succeeds.
    pub(super) steps: Vec<TrialStep>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TrialStep {
    pub(super) action: StepAction,
    /// The command line, the path from the project's root, or the URL.
    pub(super) target: String,
    /// For `write`: the file's text.
    #[serde(default)]
    pub(super) text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum StepAction {
    Run,
    Read,
    Write,
    Delete,
    Fetch,
}

impl Trial {
    pub(super) fn of(steps: impl IntoIterator<Item = TrialStep>) -> Trial {
        Trial { files: Vec::new(), steps: steps.into_iter().collect() }
    }

    pub(super) fn to_example(&self, expect: Expectation) -> Example {
        let step = |TrialStep { action, target, text }: TrialStep| {
            let act = match action {
                StepAction::Run => Act::Run(target),
                StepAction::Read => Act::Read(target),
                StepAction::Write => Act::Write { path: target, text: text.unwrap_or_default() },
                StepAction::Delete => Act::Delete(target),
                StepAction::Fetch => Act::Fetch(target),
            };
            Step::Call(Call { act, cwd: None, result: String::new(), fails: false })
        };
        Example {
            name: None,
            files: self.files.clone(),
            steps: self.steps.iter().cloned().map(step).collect(),
            expect,
        }
    }
}

impl TrialStep {
    pub(super) fn new(action: StepAction, target: impl Into<String>) -> TrialStep {
        TrialStep { action, target: target.into(), text: None }
    }
}
