//! `agent-authz scan` and `agent-authz scan-tools`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use agent_authz::{
    Authorizer, Policy,
    scan::{Scanner, tools::ToolReport},
};
use anyhow::Context;
use authz_policy::ToolDefinition;
use serde_json::json;

use crate::{
    input,
    state::State,
    terminal::{plain, with_status},
    tool_list,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Scan {
    /// Scan as this policy does results. Without one, for all secrets and personal data.
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print the filtered text instead of the findings.
    #[arg(long, conflicts_with = "json")]
    redact: bool,
    /// Print one line of JSON for each finding.
    #[arg(long)]
    json: bool,
    /// Files of text. `-` is standard input.
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,
}

impl Scan {
    /// A finding is given by its place alone: the output must not become another copy of the secret.
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let scanner = match &self.policy {
            Some(path) => Policy::load(path)?.compile(&Default::default())?.screen.results().clone(),
            None => Scanner::default(),
        };
        let mut is_clean = true;
        let printed = self.print(&scanner, &mut is_clean);
        with_status(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }, printed)
    }

    fn print(&self, scanner: &Scanner, is_clean: &mut bool) -> anyhow::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for path in &self.files {
            let (file, text) = (path.display().to_string(), input::read(path)?);
            if self.redact {
                let filtered =
                    scanner.filter(&text).with_context(|| file.clone())?.into_content().context(file)?;
                out.write_all(filtered.as_bytes())?;
                continue;
            }
            let (mut line, mut counted) = (1, 0);
            for finding in scanner.scan(&text).with_context(|| file.clone())? {
                let (span, category) = (finding.span(), finding.category());
                line += text.get(counted..span.start).unwrap_or_default().matches('\n').count();
                (counted, *is_clean) = (span.start, false);
                let found = json!({"file": file, "line": line, "start": span.start, "end": span.end, "category": category.name(), "class": category.class()});
                writeln!(
                    out,
                    "{}",
                    if self.json { found.to_string() } else { plain(&format!("{file}:{line}: {category}")) }
                )?;
            }
        }
        Ok(out.flush()?)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct ScanTools {
    /// Print one line of JSON for each tool.
    #[arg(long)]
    json: bool,
    /// Pin clean definitions in this state folder, and flag those that differ from their pins.
    #[arg(long, value_name = "DIR", requires = "server")]
    state: Option<PathBuf>,
    /// The name under which the server's pins are kept.
    #[arg(long, value_name = "NAME", requires = "state")]
    server: Option<String>,
    /// Pin this tool's definition as it now stands. It can be repeated.
    #[arg(long, value_name = "TOOL", requires = "state")]
    approve: Vec<String>,
    /// An MCP `tools/list` result. `-` is standard input.
    file: PathBuf,
}

impl ScanTools {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let list = tool_list::load(&self.file)?;
        let list =
            ToolDefinition::all_in(&list).into_iter().flatten().map(|tool| tool.whole.clone()).collect();
        let authz = match &self.state {
            Some(folder) => State::open(folder)?.operator()?,
            None => Authorizer::builder("version = 1".parse()?).build()?,
        };
        let server = self.server.as_deref().unwrap_or_default();
        let mut tools = authz.vet_tools(server, &list, &[])?;
        for name in &self.approve {
            let tool = tools.iter().find(|tool| tool.report().name() == name);
            authz.approve_tool(
                server,
                tool.with_context(|| format!("there is no tool `{name}`"))?,
                "the operator",
            )?;
        }
        if !self.approve.is_empty() {
            tools = authz.vet_tools(server, &list, &[])?;
        }
        let mut out = BufWriter::new(io::stdout().lock());
        tools.iter().try_for_each(|tool| writeln!(out, "{}", self.shown(tool.report())))?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }

    fn shown(&self, report: &ToolReport) -> String {
        let verdict = json!(report.verdict());
        if self.json {
            return json!({"name": report.name(), "verdict": verdict}).to_string();
        }
        let heading = format!("{:<10}  {}", verdict.as_str().unwrap_or_default(), report.name());
        let findings = report
            .findings()
            .iter()
            .map(|finding| format!("{:14}{}: {}", "", finding.reason(), finding.evidence()));
        [heading].into_iter().chain(findings).map(|line| plain(&line)).collect::<Vec<_>>().join("\n")
    }
}
