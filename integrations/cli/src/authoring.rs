//! `init`, `validate` and `schema`: help with writing a policy.

use std::{path::PathBuf, process::ExitCode};

use agent_authz::{Policy, ir::Ir};
use authz_policy::ToolDefinition;

use crate::{
    examples,
    terminal::{plain, say},
    tool_list,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Init {
    /// A list of tools, as MCP, OpenAI or Anthropic write one. `-` is standard input.
    tools: PathBuf,
}

impl Init {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        say(Policy::infer_text(&tool_list::load(&self.tools)?)?.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Validate {
    /// The policy file.
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// A list of tools to check it against. Repeat this for each server.
    #[arg(long, value_name = "FILE")]
    tools: Vec<PathBuf>,
}

impl Validate {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let policy = Policy::load(&self.policy)?;
        let lists: Vec<_> = self.tools.iter().map(|path| tool_list::load(path)).collect::<Result<_, _>>()?;
        let tools: Vec<_> = lists.iter().flat_map(ToolDefinition::all_in).flatten().collect();
        let review = policy.review_definitions(&tools);
        review.warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));
        review.errors.iter().for_each(|error| eprintln!("error: {}", plain(&error.to_string())));
        if !review.errors.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        let examples::Report { count, failures } = examples::run_all(&policy)?;
        failures.iter().for_each(|failure| eprintln!("error: {}", plain(failure)));
        if !failures.is_empty() {
            return Ok(ExitCode::FAILURE);
        }
        let passed = if count > 0 { format!("; examples passed: {count}") } else { String::new() };
        say(format_args!("valid; tools checked: {}{passed}", tools.len()))?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Schema {
    /// Print that of the Permission IR instead.
    #[arg(long)]
    ir: bool,
}

impl Schema {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let mut schema = if self.ir { Ir::schema() } else { Policy::schema() };
        schema.sort_all_objects();
        say(format_args!("{schema:#}"))?;
        Ok(ExitCode::SUCCESS)
    }
}
