//! The options of `hook`, which `install` passes on.

use std::{
    env,
    path::{self, Path, PathBuf},
    time::Duration,
};

use agent_authz::ir::{Extractor, ValidIr};
use agent_authz_models::{Endpoint, ModelExtractor};
use anyhow::Context;

use super::Agent;
use crate::{
    model::name_of,
    setup::{EngineName, Judging},
    state::agents::StateOption,
};

/// With the hook's own deadline, this stays within the minute that an agent waits.
const MAX_MODEL_TIME: Duration = Duration::from_secs(35);

#[derive(Debug, clap::Args)]
pub(crate) struct HookOptions {
    pub(crate) agent: Agent,
    /// The policy file. By default, the agent's preset.
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) state: StateOption,
    /// What `{workspace}` means; it can be repeated. By default, the folder in which the agent's session began.
    #[arg(long, value_name = "DIR")]
    pub(crate) workspace: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) judging: Judging,
}

impl HookOptions {
    /// The restrictions that the model finds in a prompt, if there is a model.
    pub(super) fn ask_model(&self, prompt: &str) -> anyhow::Result<Option<ValidIr>> {
        let model = &self.judging.model;
        if prompt.trim().is_empty() || env::var_os(Endpoint::COMMAND_VARIABLE).is_some() {
            return Ok(None);
        }
        let Some(endpoint) = model.endpoint()? else { return Ok(None) };
        let timeout = model.timeout().map_or(MAX_MODEL_TIME, |timeout| timeout.min(MAX_MODEL_TIME));
        Ok(Some(ModelExtractor::new(endpoint.timeout(timeout)).extract(prompt)?.restrictions()))
    }

    /// As arguments, with absolute paths only, since the agent runs the hook in other folders.
    pub(crate) fn words(&self) -> anyhow::Result<Vec<String>> {
        let state = self.state.unusual_folder()?;
        let paths = (self.policy.iter().map(|file| ("--policy", file)))
            .chain(state.iter().map(|folder| ("--state", folder)))
            .chain(self.workspace.iter().map(|folder| ("--workspace", folder)));
        let mut words = vec![self.agent.to_string()];
        for (option, path) in paths {
            words.extend([option.into(), absolute(path)?]);
        }
        if self.judging.engine != EngineName::Native {
            words.push("--engine".into());
            words.extend(name_of(&self.judging.engine));
        }
        words.extend(self.judging.model.words());
        Ok(words)
    }
}

pub(crate) fn absolute(path: &Path) -> anyhow::Result<String> {
    let text = path::absolute(path)?.into_os_string().into_string();
    text.ok().with_context(|| format!("the name of {} is not UTF-8", path.display()))
}
