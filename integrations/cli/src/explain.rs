use std::process::ExitCode;

use agent_authz::{
    Action, Counterexample, Label, Mark,
    graph::{Cause, Evidence},
};
use anyhow::Context;
use serde_json::json;

use crate::{
    setup::{Judging, Setup},
    terminal::{plain, say},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    setup: Setup,
    /// What the user asked for.
    #[arg(long, value_name = "TEXT")]
    task: Option<String>,
    #[command(flatten)]
    judging: Judging,
    /// A label that the session already carries, such as `untrusted` or `secret`. It can be repeated.
    #[arg(long)]
    label: Vec<Mark>,
    /// The folder that the call runs in. By default, the workspace.
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// The tool's name.
    tool: String,
    /// Its arguments, as a JSON object.
    #[arg(default_value = "{}")]
    args: String,
}

impl Explain {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let args = serde_json::from_str(&self.args)
            .context(r#"the arguments are not JSON, such as '{"command": "ls"}'"#)?;
        let authz = self.setup.builder(&self.judging)?.build()?;
        authz.user_said(self.task.as_deref().unwrap_or_default())?;
        authz.observe(Label::from(self.label), "")?;
        let explained = authz.explain(self.cwd.into_iter().fold(Action::new(&self.tool, args), Action::cwd));
        if self.json {
            let (verdict, label) = (explained.verdict(), explained.label().to_string());
            let reasons = explained.reasons();
            say(
                json!({"verdict": verdict, "capabilities": explained.capabilities(), "label": label, "reasons": reasons}),
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut lines = vec![explained.verdict().to_string(), format!("  label  {}", explained.label())];
        lines.extend(explained.capabilities().iter().map(|capability| format!("  needs  {capability:#}")));
        for reason in explained.reasons() {
            lines.push(format!("  {:<5}  {reason:#}", reason.verdict()));
            lines.extend(
                reason.counterexample().into_iter().flat_map(path).map(|line| format!("{:9}{line}", "")),
            );
        }
        lines.iter().try_for_each(|line| say(plain(line)))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The lines of a counterexample. Splitting its text would let a newline in a file's name start one.
fn path(example: &Counterexample) -> Vec<String> {
    let mut lines = vec![format!("{} refuses {}", example.rule_name(), example.sink())];
    match example.cause() {
        Cause::Unmet(fact) => lines.push(format!("  not established: {fact}")),
        Cause::Flow(traces) => {
            for trace in traces {
                lines.push(format!("  {}:", trace.mark));
                lines.extend(trace.path.iter().enumerate().map(|(at, hop)| {
                    let arrow = if at == 0 { "  " } else { "->" };
                    match &hop.evidence {
                        Evidence::Ancestry => format!("    {arrow} {} {}", hop.node, hop.name),
                        evidence => format!("    {arrow} {} {} ({evidence})", hop.node, hop.name),
                    }
                }));
            }
        }
    }
    lines
}
