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
    Authorizer, Builder, Policy,
    audit::{MemoryStore, Vault},
};
use agent_authz_mcp::{Access, Error, Guarded, Proxy, Upstream, load_policy, serve_lines};
use tokio::runtime::Runtime;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{setup::Judging, state::State};

#[derive(Debug, clap::Args)]
pub(crate) struct Gateway {
    /// The policy file.
    #[arg(long, value_name = "FILE", required_unless_present = "infer")]
    policy: Option<PathBuf>,
    /// Infer a policy from the tools that the servers list at the start. `--policy` becomes a layer over it.
    #[arg(long)]
    infer: bool,
    /// The user's words for the session.
    #[arg(long, value_name = "TEXT", conflicts_with = "listener")]
    task: Option<String>,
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
    judging: Judging,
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
        let own = self.policy.as_ref().map(load_policy).transpose().map_err(with_source)?;
        // This outlives the runtime: a database client must not be opened or closed on it.
        let state = self.state.as_deref().map(State::open).transpose()?;

        let runtime = Runtime::new()?;
        let proxy = runtime.block_on(Proxy::start(upstreams, &self.workspace))?;
        let policy = match own {
            Some(own) if !self.infer => Ok(own),
            own => runtime.block_on(proxy.infer_policy(own)).map_err(with_source),
        };
        let opened = policy.and_then(|policy| self.open(policy, &access, state.as_ref()));
        let (ended, _kept_past_the_runtime) = match opened {
            Ok(opened) => (self.serve(&runtime, &proxy, access, &opened), Some(opened)),
            Err(error) => (Err(error), None),
        };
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

    fn open(&self, policy: Policy, access: &Access, state: Option<&State>) -> anyhow::Result<Opened> {
        let builder = self.judging.builder(policy)?.workspace(&self.workspace);
        let builder = self.session.iter().fold(builder, Builder::session);
        let builder = access.files().chain(self.servers.as_deref()).fold(builder, Builder::protect);
        let opened = match state {
            Some(state) => Opened { authorizer: state.attach(builder)?.build()?, vault: state.journal() },
            None => Opened { authorizer: builder.build()?, vault: Arc::new(MemoryStore::new()) },
        };
        self.task.iter().try_for_each(|task| opened.authorizer.user_said(task))?;
        Ok(opened)
    }

    fn serve(
        &self,
        runtime: &Runtime,
        proxy: &Proxy,
        access: Access,
        opened: &Opened,
    ) -> anyhow::Result<ExitCode> {
        let Opened { authorizer, vault } = opened;
        match self.review.run(runtime, proxy, authorizer)? {
            Some(status) => Ok(status),
            None if self.http.is_wanted() => {
                runtime.block_on(self.http.serve(proxy, access, authorizer, vault))
            }
            None => runtime.block_on(serve_stdio(proxy, authorizer)),
        }
    }
}

struct Opened {
    authorizer: Authorizer,
    vault: Arc<dyn Vault>,
}

/// A policy's error is shown with its lines only if it is the outermost.
fn with_source(error: Error) -> anyhow::Error {
    match error {
        Error::Policy(error) => anyhow::Error::new(error),
        error => error.into(),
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
