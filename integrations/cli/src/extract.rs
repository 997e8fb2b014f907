use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use agent_authz::{
    Policy,
    ir::{ExtractError, Extractor, ValidIr},
};
use agent_authz_models::{Endpoint, ModelExtractor};
use anyhow::{Context, ensure};
use authz_policy::ToolDefinition;
use authz_policy::compile::Setting;
use serde::Serialize;

use crate::{
    input,
    model::ModelOptions,
    terminal::{as_json_escapes, plain, say},
    tool_list,
};

#[derive(Debug, clap::Args)]
#[command(mut_arg("model_timeout", |timeout| timeout.visible_alias("timeout")))]
pub(crate) struct Extract {
    /// What the user said.
    #[arg(required_unless_present = "task_file")]
    task: Option<String>,
    /// Read what the user said from a file. `-` is standard input.
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,
    /// Read the task as this policy does, and ask no model.
    #[arg(long, value_name = "FILE", required_unless_present = "backend", conflicts_with = "backend")]
    policy: Option<PathBuf>,
    /// What `{workspace}` and relative paths mean in the policy.
    #[arg(long, value_name = "DIR", default_value = ".", conflicts_with = "backend")]
    workspace: PathBuf,
    #[command(flatten)]
    model: ModelOptions,
    /// For the model: trusted standing rules, such as AGENTS.md. Repeat this for each file.
    #[arg(long, value_name = "FILE", conflicts_with = "policy")]
    rules: Vec<PathBuf>,
    /// For the model: an MCP `tools/list` result. Repeat this for each server.
    #[arg(long, value_name = "FILE", conflicts_with = "policy")]
    tools: Vec<PathBuf>,
    /// Print the request to the model, without the API key, and send nothing.
    #[arg(long, conflicts_with = "policy")]
    print_request: bool,
}

impl Extract {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let task = match &self.task_file {
            Some(path) => input::read(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
            None => self.task.clone().unwrap_or_default(),
        };
        ensure!(!task.trim().is_empty(), "the task is blank");
        let extracted = match self.model.endpoint()? {
            Some(model) if self.print_request => return print(&self.extractor(model)?.request(&task)),
            Some(model) => self.extractor(model)?.extract(&task),
            None => without_a_model(&self.policy.unwrap_or_default(), self.workspace, &task)?,
        };
        match extracted {
            Ok(ir) => print(&*ir),
            Err(error) => {
                eprintln!("error: {}", plain(&error.to_string()));
                Ok(ExitCode::FAILURE)
            }
        }
    }

    fn extractor(&self, model: Endpoint) -> anyhow::Result<ModelExtractor> {
        let mut extractor = ModelExtractor::new(model);
        for path in &self.rules {
            extractor = extractor.rules(&input::read(path)?);
        }
        for path in &self.tools {
            for tool in ToolDefinition::all_in(&tool_list::load(path)?).into_iter().flatten() {
                extractor = extractor.tool(tool.name, tool.input);
            }
        }
        Ok(extractor)
    }
}

fn without_a_model(
    policy: &Path,
    workspace: PathBuf,
    task: &str,
) -> anyhow::Result<Result<ValidIr, ExtractError>> {
    let rules = Policy::load(policy)?.compile(&Setting { workspace, ..Setting::default() })?;
    let extractor = rules.extractor().with_context(|| {
        format!("{} reads no tasks: turn on [provenance] in it, or give --endpoint", policy.display())
    })?;
    Ok(extractor.extract(task))
}

fn print(value: &impl Serialize) -> anyhow::Result<ExitCode> {
    say(as_json_escapes(&serde_json::to_string_pretty(value)?))?;
    Ok(ExitCode::SUCCESS)
}
