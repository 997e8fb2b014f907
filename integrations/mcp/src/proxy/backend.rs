//! One upstream server: its process, which is started again after a crash, and the requests that go to it.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleClient, ServiceError, ServiceExt,
    model::{ServerCapabilities, ServerNotification, Tool, ToolListChangedNotification},
    service::{MergedList, RunningService},
};
use tokio::{process::Child, sync::broadcast, time::timeout};

use super::{
    Upstream,
    pipes::Pipes,
    wire::{Relay, Switchboard, Tapped},
};
use crate::{Error, MAX_PAGES, blocking::internal, error::BoxError};

/// For a start, a listing or a call by recovery. A package runner may have to fetch the server first.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Backend {
    pub(super) upstream: Upstream,
    pub(super) capabilities: ServerCapabilities,
    workspace: PathBuf,
    changes: broadcast::Sender<ServerNotification>,
    /// `None` once it is stopped for good.
    process: tokio::sync::Mutex<Option<Process>>,
    listing: tokio::sync::Mutex<()>,
    /// As last listed, with the prefix. They outlast a crash, so that no other server can take their names.
    pub(super) tools: Mutex<Arc<[Tool]>>,
}

#[derive(Debug)]
struct Process {
    client: RunningService<RoleClient, Relay>,
    child: Child,
}

impl Process {
    async fn start(
        upstream: &Upstream,
        workspace: &std::path::Path,
        changes: &broadcast::Sender<ServerNotification>,
    ) -> Result<Process, Error> {
        let start = async {
            let mut child = upstream.spawn(workspace)?;
            let (output, input) = child.stdout.take().zip(child.stdin.take()).ok_or("it has no pipes")?;
            let lines = Pipes::new(output, input);
            let switchboard = Switchboard::new(changes.clone());
            let handshake = Relay(switchboard.clone()).serve(Tapped(lines, switchboard));
            let client =
                timeout(PATIENCE, handshake).await.map_err(|_| "it did not answer `initialize`")??;
            Ok::<_, BoxError>(Process { client, child })
        };
        let blame = |cause| format!("{cause} (it runs in {})", workspace.display()).into();
        start.await.map_err(|cause| Error::Upstream { name: upstream.name.clone(), cause: blame(cause) })
    }
}

impl Backend {
    pub(super) async fn start(
        upstream: Upstream,
        workspace: PathBuf,
        changes: broadcast::Sender<ServerNotification>,
    ) -> Result<Backend, Error> {
        let process = Process::start(&upstream, &workspace, &changes).await?;
        let capabilities =
            process.client.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let (process, listing, tools) = (Some(process).into(), ().into(), Mutex::default());
        Ok(Backend { upstream, capabilities, workspace, changes, process, listing, tools })
    }

    pub(super) async fn peer(&self) -> Result<Peer<RoleClient>, ErrorData> {
        Ok(self.connect().await?.0)
    }

    async fn connect(&self) -> Result<(Peer<RoleClient>, Arc<Switchboard>), ErrorData> {
        let mut process = self.process.lock().await;
        let process = process.as_mut().ok_or_else(|| internal("the gateway is stopping"))?;
        if process.client.is_transport_closed() {
            tracing::warn!("the server `{}` has ended, and is started again", self.upstream.name);
            *process =
                Process::start(&self.upstream, &self.workspace, &self.changes).await.map_err(internal)?;
            self.changes.send(ToolListChangedNotification::default().into()).ok();
        }
        Ok((process.client.peer().clone(), process.client.service().0.clone()))
    }

    pub(super) async fn list<T>(
        &self,
        all: impl AsyncFnOnce(Peer<RoleClient>) -> Result<MergedList<T>, ServiceError>,
    ) -> Result<Vec<T>, ErrorData> {
        let listed = timeout(PATIENCE, all(self.peer().await?)).await;
        let listed = listed.unwrap_or(Err(ServiceError::Timeout { timeout: PATIENCE }));
        listed.map(|list| list.items).map_err(|error| match error {
            ServiceError::McpError(error) => error,
            error => internal(format!("the server `{}` gave no list: {error}", self.upstream.name)),
        })
    }

    /// Lists its tools anew if it has said that they changed, or if `always`.
    pub(super) async fn refresh_tools(&self, always: bool) -> Result<(), ErrorData> {
        if self.capabilities.tools.is_none() {
            return Ok(());
        }
        let _listing = self.listing.lock().await;
        let (_, switchboard) = self.connect().await?;
        if switchboard.tools_changed.swap(false, Ordering::SeqCst) || always {
            let listed = self.list(async |peer| peer.list_all_tools_with_max_pages(MAX_PAGES).await).await;
            let mut tools =
                listed.inspect_err(|_| switchboard.tools_changed.store(true, Ordering::SeqCst))?;
            for tool in &mut tools {
                tool.name = format!("{}{}", self.upstream.prefix, tool.name).into();
            }
            *self.tools.lock() = tools.into();
        }
        Ok(())
    }

    pub(super) fn offers(&self, name: &str) -> bool {
        self.tools.lock().iter().any(|tool| tool.name == name)
    }

    /// Closes its input. If it does not exit, it is told to, and at last killed.
    pub(super) async fn stop(&self) {
        if let Some(Process { client, mut child }) = self.process.lock().await.take() {
            let exit = async { (client.cancel().await, child.wait().await) };
            if timeout(TIME_TO_EXIT, exit).await.is_err() {
                #[cfg(unix)]
                terminate(&mut child).await;
                child.kill().await.ok();
            }
        }
    }
}

/// Unlike a kill, this lets a server clean up, and lets a launcher such as `npx` end what it started.
#[cfg(unix)]
async fn terminate(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process};
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    if pid.is_some_and(|pid| kill_process(pid, Signal::TERM).is_ok()) {
        timeout(TIME_TO_EXIT, child.wait()).await.ok();
    }
}
