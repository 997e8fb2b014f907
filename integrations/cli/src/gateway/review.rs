use std::process::ExitCode;

use agent_authz::Authorizer;
use agent_authz_mcp::{HeldBack, Proxy};
use tokio::runtime::Runtime;

use crate::terminal::{plain, say, with_status};

#[derive(Debug, clap::Args)]
pub(super) struct Review {
    /// Serve nobody, and show each tool that is held back, with its pin. Exit 1 if there are any.
    #[arg(long)]
    review: bool,
    /// First trust the definition that has this pin. It can be repeated.
    #[arg(long, value_name = "PIN")]
    approve: Vec<String>,
}

impl Review {
    /// The exit status, if a review is all that is wanted.
    pub(super) fn run(
        &self,
        runtime: &Runtime,
        proxy: &Proxy,
        authorizer: &Authorizer,
    ) -> anyhow::Result<Option<ExitCode>> {
        if !self.review && self.approve.is_empty() {
            return Ok(None);
        }
        let is_named = |tool: &HeldBack| self.approve.iter().any(|pin| pin == tool.report().pin().as_str());
        let (approved, others): (Vec<_>, Vec<_>) =
            runtime.block_on(proxy.held_back(authorizer))?.into_iter().partition(is_named);
        approved.iter().try_for_each(|tool| tool.approve(authorizer, "operator"))?;
        if !self.review {
            return Ok(None);
        }
        let total = format!("approved: {}; held back: {}", approved.len(), others.len());
        let printed = others.iter().try_for_each(show).and_then(|()| Ok(say(total)?));
        with_status(if others.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }, printed).map(Some)
    }
}

fn show(held: &HeldBack) -> anyhow::Result<()> {
    let mut lines = vec![format!("{} of {}", held.tool().name, held.server())];
    lines.extend(held.report().findings().iter().map(|finding| format!("  {finding}")));
    lines.extend(serde_json::to_string_pretty(held.tool())?.lines().map(|line| format!("  {line}")));
    lines.push(format!("  to trust it: --approve {}", held.report().pin().as_str()));
    Ok(lines.iter().try_for_each(|line| say(plain(line)))?)
}
