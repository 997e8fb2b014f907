//! The options that many commands share.

use std::path::PathBuf;

use agent_authz::{Authorizer, Builder, Engine, Policy};
use agent_authz_models::ModelExtractor;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::ModelOptions;

/// The options of every command that applies a policy.
#[derive(Debug, clap::Args)]
pub(crate) struct Setup {
    /// The policy file.
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// What `{workspace}` and relative paths mean. If it is repeated, `{workspace}` covers the further folders too.
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: Vec<PathBuf>,
}

impl Setup {
    pub(crate) fn builder(&self, judging: &Judging) -> anyhow::Result<Builder> {
        // A replay may well name a folder that is not on this machine.
        if let Some(file) = self.workspace.iter().find(|root| root.is_file()) {
            anyhow::bail!("the workspace {} is a file", file.display());
        }
        let mut roots = self.workspace.iter();
        let builder = judging.builder(Policy::load(&self.policy)?)?;
        let builder = roots.next().into_iter().fold(builder, Builder::workspace);
        Ok(roots.fold(builder, Builder::workspace_root))
    }
}

/// Which engine decides, and which model reads the user's words.
#[derive(Debug, clap::Args)]
pub(crate) struct Judging {
    /// The engine that rules on the permission graph. Z3 needs the `z3` feature.
    #[arg(long, value_enum, default_value_t)]
    pub(crate) engine: EngineName,
    #[command(flatten)]
    pub(crate) model: ModelOptions,
}

impl Judging {
    pub(crate) fn builder(&self, policy: Policy) -> anyhow::Result<Builder> {
        let extractor = self.model.endpoint()?.map(|endpoint| {
            let tools = policy.tool_names().into_iter();
            tools.fold(ModelExtractor::new(endpoint), |extractor, name| extractor.tool(name, &json!({})))
        });
        let builder = Authorizer::builder(policy).engine(self.engine.into());
        Ok(extractor.into_iter().fold(builder, Builder::narrow_with))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EngineName {
    #[default]
    Native,
    Z3,
    Both,
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Engine {
        match name {
            EngineName::Native => Engine::Native,
            EngineName::Z3 => Engine::Z3,
            EngineName::Both => Engine::Both,
        }
    }
}
