use cap_pattern::Pattern;
use fava_ir::Phrase;
use ifc_lattice::Mark;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tool_effects::{ActionClass, ArgPath, Risk};

use super::{budget::Window, regex::Regex, shapes::List};

/// A condition. Every key that is given must hold.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct When {
    /// Each of these holds.
    pub(crate) all: Option<Vec<When>>,
    /// At least one of these holds.
    pub(crate) any: Option<Vec<When>>,
    /// This does not hold.
    pub(crate) not: Option<Box<When>>,

    /// The argument that the value tests apply to, such as `limit` or `message.to`.
    #[schemars(with = "Option<String>")]
    pub(crate) arg: Option<ArgPath>,
    /// Apply the value tests to the text that the call writes into the file, instead of an argument.
    #[serde(default)]
    pub(crate) written: bool,
    /// Apply the value tests to the capability's own target, such as the path or the words of the command.
    #[serde(default)]
    pub(crate) target: bool,
    /// Value test: the argument is given, or is not.
    pub(crate) present: Option<bool>,
    /// Value test: it equals one of these.
    pub(crate) one_of: Option<Vec<Value>>,
    /// Value test: it is a number, and at least this.
    pub(crate) min: Option<f64>,
    /// Value test: it is a number, and at most this.
    pub(crate) max: Option<f64>,
    /// Value test: all of it matches one of these globs.
    pub(crate) glob: Option<List<String>>,
    /// Value test: this regular expression matches somewhere in it.
    #[schemars(with = "Option<String>")]
    pub(crate) regex: Option<Regex>,
    /// Value test: it has at least this many characters or, for a list, entries.
    pub(crate) min_length: Option<usize>,
    /// Value test: it has at most this many characters or, for a list, entries.
    pub(crate) max_length: Option<usize>,
    /// Value test: scanning finds a secret in it, or finds none.
    pub(crate) secret: Option<bool>,

    /// The tool has one of these names.
    pub(crate) tool: Option<List<String>>,
    /// The file is already there, or is not.
    pub(crate) exists: Option<bool>,
    /// The call spells out the text that it writes into the file, or does not.
    pub(crate) text_known: Option<bool>,
    /// It removes something that the session did not make, and keeps no copy in the workspace or in git; or it does not.
    pub(crate) loses_work: Option<bool>,
    /// The command has no word such as `delete`, `deploy` or `--force`, and gives an interpreter no new code; or it does.
    pub(crate) routine: Option<bool>,
    /// The command is run by one that matches, as `python` is in `uv run python`.
    pub(crate) via: Option<List<Pattern>>,
    /// The command runs in a folder that matches one of these path globs.
    pub(crate) cwd: Option<List<String>>,
    /// The command, with these operands and options, only looks, or does not.
    pub(crate) read_only: Option<bool>,
    /// The call is of one of these action classes.
    pub(crate) class: Option<List<ActionClass>>,
    /// The call's risk is at least this.
    #[schemars(with = "Option<String>", extend("enum" = ["none", "low", "medium", "high", "critical"]))]
    pub(crate) risk: Option<Risk>,

    /// The session has seen data with all of these labels.
    pub(crate) label: Option<List<Mark>>,
    /// One of these capabilities has succeeded in the session.
    pub(crate) passed: Option<List<Pattern>>,
    /// With `passed`: and none of these has happened since.
    pub(crate) since: Option<List<Pattern>>,
    /// With `passed`: and no longer ago than this, such as `10m`.
    #[schemars(with = "Option<String>")]
    pub(crate) within: Option<Window>,
    /// The user has said one of these phrases.
    pub(crate) said: Option<List<Phrase>>,
}
