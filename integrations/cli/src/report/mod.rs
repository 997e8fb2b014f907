//! `agent-authz report`.

mod lanes;
mod page;
mod replayed;
mod timeline;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use agent_authz::{
    Authorizer, Policy,
    audit::{Chain, Store},
    graph::Dot,
};
use anyhow::{Context, ensure};

use self::timeline::{SESSION, Timeline};
use crate::state::State;

#[derive(Debug, clap::Args)]
pub(crate) struct Report {
    /// The policy to replay the cases under.
    #[arg(long, value_name = "FILE", required_unless_present = "state", requires = "cases")]
    policy: Option<PathBuf>,
    /// What `{workspace}` and relative paths mean.
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// Show the sessions that are stored in this folder, instead of a replay.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["policy", "workspace", "cases", "dot"])]
    state: Option<PathBuf>,
    /// Only the stored session, or the case, with this id.
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Write the refused paths as DOT instead of a page, one graph for each case.
    #[arg(long)]
    dot: bool,
    /// Write to this file instead of standard output.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Cases or transcripts, as for `replay`.
    cases: Vec<PathBuf>,
}

impl Report {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let is_wanted = |id: &str| self.session.as_deref().is_none_or(|wanted| wanted == id);
        let (source, timelines) = match (&self.state, &self.policy) {
            (Some(folder), _) => (format!("Stored in {}", folder.display()), stored(folder, is_wanted)?),
            (None, policy) => {
                let policy = policy.as_deref().context("give --policy and cases, or --state")?;
                let builder = Authorizer::builder(Policy::load(policy)?).workspace(&self.workspace);
                let source = format!(
                    "Replayed under {}. A refused call is taken to have run as recorded",
                    policy.display()
                );
                (source, replayed::timelines(builder, &self.cases, is_wanted)?)
            }
        };
        let wanted = self.session.map(|id| format!(" `{id}`")).unwrap_or_default();
        ensure!(!timelines.is_empty(), "there is no session{wanted}");

        let text =
            if self.dot { timelines.iter().map(dot).collect() } else { page::page(&source, &timelines) };
        match &self.output {
            Some(path) => {
                fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => io::stdout().write_all(text.as_bytes())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn stored(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> anyhow::Result<Vec<Timeline>> {
    let store: Arc<dyn Store> = State::existing(folder)?.journal();
    let names = Chain::names(&*store)?;
    let ids = names.iter().filter_map(|name| name.strip_prefix(SESSION)).filter(|id| is_wanted(id));
    let timelines: Vec<_> = ids.map(|id| Timeline::read(store.clone(), id)).collect::<Result<_, _>>()?;
    Ok(timelines.into_iter().filter(|timeline| !timeline.rows.is_empty()).collect())
}

fn dot(timeline: &Timeline) -> String {
    timeline.rows.iter().flat_map(|row| &row.examples).fold(Dot::default(), Dot::counterexample).to_string()
}
