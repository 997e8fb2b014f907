use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

use agent_authz::{
    Policy,
    ir::{ExtractError, Extractor, ValidIr},
};
use agent_authz_models::{Endpoint, ModelExtractor, Protocol};
use anyhow::{Context, ensure};
use authz_policy::ToolDefinition;
use authz_policy::compile::Setting;
use serde::Serialize;

use crate::{
    input,
    terminal::{plain, say},
    tool_list,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Extract {
    /// What the user said.
    #[arg(required_unless_present = "task_file")]
    task: Option<String>,
    /// Read what the user said from a file. `-` is standard input.
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    task_file: Option<PathBuf>,
    /// Read the task with the phrases that this policy declares.
    #[arg(long, value_name = "FILE", required_unless_present = "endpoint", conflicts_with = "Model")]
    policy: Option<PathBuf>,
    /// What `{workspace}` and relative paths mean in the policy.
    #[arg(long, value_name = "DIR", default_value = ".", conflicts_with = "Model")]
    workspace: PathBuf,
    #[command(flatten)]
    model: Option<Model>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "With a model, in place of --policy")]
#[group(requires_all = ["endpoint", "name"])]
struct Model {
    /// The base URL of a chat model.
    #[arg(long, value_name = "URL", required = false)]
    endpoint: String,
    /// The model's name there.
    #[arg(long = "model", value_name = "NAME", required = false)]
    name: String,
    /// The interface that the endpoint offers.
    #[arg(long, value_enum, default_value = "openai")]
    protocol: Interface,
    /// The environment variable that holds the API key. By default, no key is sent.
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// Trusted standing rules, such as AGENTS.md. Repeat this for each file.
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// An MCP `tools/list` result. Repeat this for each server.
    #[arg(long, value_name = "FILE")]
    tools: Vec<PathBuf>,
    /// How long to wait for the answer, such as `90s`.
    #[arg(long, value_name = "TIME", default_value = "1m")]
    timeout: humantime::Duration,
    /// How many tokens the answer may take.
    #[arg(long, value_name = "N", default_value = "8192")]
    max_tokens: u32,
    /// Print the request, without the API key, and send nothing.
    #[arg(long)]
    print_request: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Interface {
    Openai,
    Anthropic,
}

impl Extract {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let task = match &self.task_file {
            Some(path) => input::read(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
            None => self.task.unwrap_or_default(),
        };
        ensure!(!task.trim().is_empty(), "the task is blank");
        let extracted = match &self.model {
            Some(model) if model.print_request => return print(&model.extractor()?.request(&task)),
            Some(model) => model.extractor()?.extract(&task),
            None => by_phrases(&self.policy.unwrap_or_default(), self.workspace, &task)?,
        };
        match extracted {
            Ok(ir) => print(&*ir),
            Err(error) => {
                eprintln!("error: {}", plain(&error.to_string()));
                Ok(ExitCode::FAILURE)
            }
        }
    }
}

fn by_phrases(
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

impl Model {
    fn extractor(&self) -> anyhow::Result<ModelExtractor> {
        let mut extractor = ModelExtractor::new(self.endpoint()?);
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

    fn endpoint(&self) -> anyhow::Result<Endpoint> {
        let protocol = match self.protocol {
            Interface::Openai => Protocol::OpenAi,
            Interface::Anthropic => Protocol::Anthropic,
        };
        let endpoint = Endpoint::new(protocol, &self.endpoint, &self.name)?
            .timeout(*self.timeout)
            .max_tokens(self.max_tokens);
        let Some(variable) = &self.api_key_env else { return Ok(endpoint) };
        // The name is not repeated: it may be the key itself, given by mistake.
        let key = env::var_os(variable).context("the variable that --api-key-env names is not set")?;
        Ok(endpoint.api_key(&key.to_string_lossy())?)
    }
}

/// Prints JSON in which whatever a terminal would obey is escaped, as JSON escapes it.
fn print(value: &impl Serialize) -> anyhow::Result<ExitCode> {
    let mut json = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c > '~' && !plain(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            true => json += &format!("\\u{:04x}", u32::from(c)),
            false => json.push(c),
        }
    }
    say(json)?;
    Ok(ExitCode::SUCCESS)
}
