use std::path::PathBuf;

use agent_authz::{Authorizer, Builder, Policy};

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
    pub(crate) fn builder(&self) -> anyhow::Result<Builder> {
        // A replay may well name a folder that is not on this machine.
        if let Some(file) = self.workspace.iter().find(|root| root.is_file()) {
            anyhow::bail!("the workspace {} is a file", file.display());
        }
        let mut roots = self.workspace.iter();
        let builder = roots
            .next()
            .into_iter()
            .fold(Authorizer::builder(Policy::load(&self.policy)?), Builder::workspace);
        Ok(roots.fold(builder, Builder::workspace_root))
    }
}
