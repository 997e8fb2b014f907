//! `effects recover`: what a gateway does at its start, without serving anyone.

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use agent_authz::{Authorizer, EffectStatus, Recovered};
use agent_authz_mcp::{Proxy, load_policy};
use tokio::runtime::Runtime;

use super::{upstreams, with_source};
use crate::{
    providers::Providers,
    state::State,
    terminal::{plain, say, with_status},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Recover {
    state: PathBuf,
    /// The policy that the calls were made under. It is asked again before anything is sent.
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// What `{workspace}` and relative paths mean. The servers are started in it.
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// The MCP servers that have the tools, as an `mcpServers` file.
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    servers: Option<PathBuf>,
    /// Pass relative paths on as they were written, as the gateway did.
    #[arg(long)]
    relative_paths: bool,
    #[command(flatten)]
    providers: Providers,
    /// The MCP server that has the tools, with its arguments.
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Recover {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let (state, upstreams) =
            (State::existing(&self.state)?, upstreams(self.servers.as_deref(), &self.command)?);
        let policy = load_policy(&self.policy).map_err(with_source)?;
        let builder =
            Authorizer::builder(policy).workspace(&self.workspace).agent("operator").session("operator");
        let builder = state.attach(self.providers.add_to(builder)?)?;
        let recovered = if upstreams.is_empty() {
            builder.build()?.recover()?
        } else {
            let runtime = Runtime::new()?;
            let proxy = runtime.block_on(Proxy::start(upstreams, &self.workspace))?;
            let builder = if self.relative_paths { builder } else { builder.absolute_paths() };
            let recovered =
                builder.tool_runner(proxy.tool_runner()).build().and_then(|authz| authz.recover());
            runtime.block_on(proxy.stop());
            recovered?
        };
        let is_settled = |effect: &Recovered| effect.status() != EffectStatus::Unknown;
        let status = if recovered.iter().all(is_settled) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        with_status(status, recovered.iter().try_for_each(|effect| say(plain(&effect.to_string()))))
    }
}
