//! `[[example]]`: a policy's unit tests.
#![expect(missing_docs, reason = "only the command line uses it, and `StepKeys` describes each step")]

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::budget::Window;

/// A short session in a made-up workspace, and how its last call must fare.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    /// What it shows.
    pub name: Option<String>,
    /// The files that are in the workspace at the start.
    #[serde(default)]
    pub files: Vec<String>,
    /// What happens, in order. The last is a call. Each call before it runs, whatever its verdict.
    #[schemars(with = "Vec<StepKeys>")]
    pub steps: Vec<Step>,
    /// How the last call must fare.
    pub expect: Expectation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expectation {
    /// The whole policy allows it.
    Allow,
    /// The whole policy asks about it.
    Ask,
    /// The whole policy denies it.
    Deny,
    /// This file alone, over a policy that allows everything, allows it.
    Passes,
    /// This file alone asks about it or denies it.
    Refused,
}

/// One thing that happens.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StepKeys")]
pub enum Step {
    User(String),
    Wait(Duration),
    Call(Call),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub act: Act,
    pub cwd: Option<String>,
    pub result: String,
    pub fails: bool,
}

/// What a call does. All but the last need no declared tool.
#[derive(Clone, Debug)]
pub enum Act {
    Run(String),
    Read(String),
    Write { path: String, text: String },
    Delete(String),
    Fetch(String),
    Tool { name: String, args: Value },
}

/// One thing that happens. It has one of `run`, `read`, `write`, `delete`, `fetch`, `tool`, `user` and `wait`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StepKeys {
    /// A command line that is run.
    run: Option<String>,
    /// A file that is read.
    read: Option<String>,
    /// A file that is written.
    write: Option<String>,
    /// With `write`: what the file then holds.
    text: Option<String>,
    /// A file that is deleted.
    delete: Option<String>,
    /// A URL that is fetched.
    fetch: Option<String>,
    /// A tool that is called.
    tool: Option<String>,
    /// With `tool`: its arguments.
    args: Option<serde_json::Map<String, Value>>,
    /// The folder that the call runs in.
    cwd: Option<String>,
    /// What the call returns.
    result: Option<String>,
    /// Whether the call ends in failure.
    #[serde(default)]
    fails: bool,
    /// What the user says.
    user: Option<String>,
    /// How much time passes, such as `10m`.
    #[schemars(with = "Option<String>")]
    wait: Option<Window>,
}

impl TryFrom<StepKeys> for Step {
    type Error = &'static str;

    fn try_from(keys: StepKeys) -> Result<Step, &'static str> {
        let StepKeys { run, read, write, text, delete, fetch, tool, args, cwd, result, fails, user, wait } =
            keys;
        if text.is_some() && write.is_none() || args.is_some() && tool.is_none() {
            return Err("`text` goes with `write`, and `args` with `tool`");
        }
        let acts = [
            run.map(Act::Run),
            read.map(Act::Read),
            write.map(|path| Act::Write { path, text: text.unwrap_or_default() }),
            delete.map(Act::Delete),
            fetch.map(Act::Fetch),
            tool.map(|name| Act::Tool { name, args: args.unwrap_or_default().into() }),
        ];
        let call = |act| {
            Step::Call(Call { act, cwd: cwd.clone(), result: result.clone().unwrap_or_default(), fails })
        };
        let others = [user.map(Step::User), wait.map(|Window(length)| Step::Wait(length))];
        let steps: Vec<_> =
            acts.into_iter().flatten().map(call).chain(others.into_iter().flatten()).collect();
        let one_of = "a step has one of `run`, `read`, `write`, `delete`, `fetch`, `tool`, `user` and `wait`";
        <[Step; 1]>::try_from(steps).map(|[step]| step).map_err(|_| one_of)
    }
}
