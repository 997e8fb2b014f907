//! The `agent-authz` command. Exit 0: done, or it holds. 1: a verification failed. 2: bad input.

mod approvals;
mod audit;
mod authoring;
mod effects;
mod examples;
mod explain;
mod extract;
mod gateway;
mod hook;
mod input;
mod install;
mod model;
mod proofs;
mod providers;
mod replay;
mod report;
mod rules;
mod run;
mod scan;
mod setup;
mod state;
mod terminal;
mod token;
mod tool_list;

use std::process::ExitCode;

use agent_authz::PolicyError;
use clap::Parser;

const DATABASES: &str = "Wherever a state folder is asked for, `postgres:` means the database that \
    AGENT_AUTHZ_POSTGRES names. It needs the `postgres` feature.";

/// Authorization for AI agent tool calls.
#[derive(Debug, Parser)]
#[command(name = "agent-authz", version, after_help = DATABASES)]
enum Command {
    /// Judge recorded tool calls under a policy. Nothing is executed.
    Replay(replay::Replay),
    /// Write one HTML page for a replay or a stored session.
    Report(report::Report),
    /// Check a policy's properties, for all sequences of calls. It needs the `z3` feature.
    Prove(proofs::Prove),
    /// Say whether a new policy allows anything that an old one does not. It needs the `z3` feature.
    Diff(proofs::Diff),
    /// Find dead, shadowed and dangerous rules. It needs the `z3` feature.
    Lint(proofs::Lint),
    /// Export, verify and read the journal in a state folder or a database.
    #[command(subcommand)]
    Audit(audit::Audit),
    /// List, recover and settle at-most-once effects, and export and verify their evidence.
    #[command(subcommand)]
    Effects(effects::Effects),
    /// Print the `did:key` of a private key, which is made if it is missing.
    Key(token::Key),
    /// Mint, delegate, inspect, verify and revoke capability tokens.
    #[command(subcommand)]
    Token(token::Token),
    /// Find secrets and personal data in text. Exit 1 if there are any.
    Scan(scan::Scan),
    /// Look for poisoning in the tool definitions of an MCP server.
    ScanTools(scan::ScanTools),
    /// Judge one call, and show why.
    Explain(explain::Explain),
    /// Draft a policy for the tools of an MCP server.
    Init(authoring::Init),
    /// Compile an AGENTS.md or a CLAUDE.md into a policy layer, for a person to review.
    Rules(rules::Rules),
    /// Check a policy and run its examples, by itself or against the schemas of its tools.
    Validate(authoring::Validate),
    /// Print the JSON Schema of the policy file.
    Schema(authoring::Schema),
    /// Guard MCP servers, as an MCP server.
    Gateway(gateway::Gateway),
    /// Print the Permission IR of a task.
    Extract(extract::Extract),
    /// Check a command, then run it confined to what the policy allows.
    Run(run::Run),
    /// Guard a coding agent: register the hook in its settings, or take it out.
    Install(install::Install),
    /// Answer one hook event of a coding agent, from standard input.
    Hook(hook::Hook),
    /// Answer a coding agent's calls that wait, and manage the approvals that last.
    Approvals(approvals::Approvals),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Replay(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Prove(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::Audit(command) => command.run(),
        Command::Effects(command) => command.run(),
        Command::Key(command) => command.run(),
        Command::Token(command) => command.run(),
        Command::Scan(command) => command.run(),
        Command::ScanTools(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::Rules(command) => command.run(),
        Command::Validate(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Gateway(command) => command.run(),
        Command::Extract(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Install(command) => command.run(),
        Command::Hook(command) => Ok(command.run()),
        Command::Approvals(command) => command.run(),
    };
    result.unwrap_or_else(|error| report(&error))
}

fn report(error: &anyhow::Error) -> ExitCode {
    // As in `agent-authz replay … | head`.
    if terminal::is_broken_pipe(error) {
        return ExitCode::SUCCESS;
    }
    let mut text = format!("error: {error:#}");
    if let Some(error) = error.downcast_ref::<PolicyError>() {
        let mut drawn = String::new();
        let theme = miette::GraphicalTheme::none();
        if miette::GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(false)
            .render_report(&mut drawn, error)
            .is_ok()
        {
            text = drawn;
        }
    }
    text.lines().for_each(|line| eprintln!("{}", terminal::plain(line)));
    let is_broken = matches!(error.downcast_ref(), Some(agent_authz::audit::Error::Broken(_)));
    ExitCode::from(if is_broken { 1 } else { 2 })
}
