//! `gateway`: an MCP server that guards other MCP servers.

mod http;
mod review;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use agent_authz::{
    Authorizer, Builder,
    audit::{MemoryStore, Vault},
};
use agent_authz_mcp::{Error, Guarded, Proxy, Upstream, load_policy, serve_lines};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::state::State;

#[derive(Debug, clap::Args)]
pub(crate) struct Gateway {
    /// The policy file.
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// What `{workspace}` and relative paths mean. The servers are started in it.
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// Keep the journal, labels and pins in this folder, or in `postgres:`. Without it they end with the process.
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Resume this session, with its labels. By default, each start is a new one.
    #[arg(long, value_name = "ID", conflicts_with = "listener")]
    session: Option<String>,
    /// Guard the servers in this `mcpServers` file.
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    servers: Option<PathBuf>,
    #[command(flatten)]
    review: review::Review,
    #[command(flatten)]
    http: http::Http,
    /// The server to guard, with its arguments.
    #[arg(last = true, value_name = "CMD", required_unless_present = "servers")]
    command: Vec<OsString>,
}

impl Gateway {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        // Of libraries, only errors: their warnings quote what clients and servers sent.
        let wanted = Targets::new().with_default(Level::ERROR).with_target("agent_authz", Level::WARN);
        tracing_subscriber::fmt()
            .with_target(false)
            .with_writer(std::io::stderr)
            .finish()
            .with(wanted)
            .init();

        let (upstreams, access) = (self.upstreams()?, self.http.access(&self.workspace)?);
        let builder = access.files().chain(self.servers.as_deref()).fold(self.builder()?, Builder::protect);
        // These outlive the runtime: a database client must not be opened or closed on it.
        let (authorizer, vault): (_, Arc<dyn Vault>) =
            match self.state.as_deref().map(State::open).transpose()? {
                Some(state) => (state.attach(builder)?.build()?, state.journal()),
                None => (builder.build()?, Arc::new(MemoryStore::new())),
            };

        let runtime = tokio::runtime::Runtime::new()?;
        let proxy = runtime.block_on(Proxy::start(upstreams, &self.workspace))?;
        let ended = self.review.run(&runtime, &proxy, &authorizer).and_then(|reviewed| match reviewed {
            Some(status) => Ok(status),
            None if self.http.is_wanted() => {
                runtime.block_on(self.http.serve(&proxy, access, &authorizer, &vault))
            }
            None => runtime.block_on(serve_stdio(&proxy, &authorizer)),
        });
        runtime.block_on(proxy.stop());
        // A read of standard input cannot be interrupted.
        runtime.shutdown_timeout(Duration::from_millis(100));
        ended
    }

    fn upstreams(&self) -> Result<Vec<Upstream>, Error> {
        let named = self.command.split_first().map(|(program, args)| {
            Upstream::new(Path::new(program).file_name().unwrap_or(program).to_string_lossy(), program, args)
        });
        self.servers.as_ref().map_or_else(|| Ok(Vec::from_iter(named)), Upstream::load)
    }

    fn builder(&self) -> anyhow::Result<Builder> {
        let policy = load_policy(&self.policy).map_err(|error| match error {
            Error::Policy(error) => anyhow::Error::new(error),
            error => error.into(),
        })?;
        let builder = Authorizer::builder(policy).workspace(&self.workspace);
        Ok(self.session.iter().fold(builder, Builder::session))
    }
}

async fn serve_stdio(proxy: &Proxy, authorizer: &Authorizer) -> anyhow::Result<ExitCode> {
    let guarded = Guarded::new(proxy.clone(), authorizer.clone());
    let served = tokio::select! {
        served = serve_lines(guarded.clone(), tokio::io::stdin(), tokio::io::stdout()) => served,
        () = told_to_stop()? => Ok(()),
    };
    proxy.stop().await;
    guarded.settled().await;
    Ok(served.map(|()| ExitCode::SUCCESS)?)
}

#[cfg(unix)]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
