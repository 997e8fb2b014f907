//! The only way out of a sandbox's network: an HTTP proxy that listens inside it, and connects outside.

mod gate;
mod http;
mod inside;

use std::{io, path::Path, sync::Arc, thread, time::Duration};

use tokio::sync::{Semaphore, oneshot};
use tokio_seqpacket::UnixSeqpacketListener;

pub(crate) use self::gate::Gate;
use self::inside::Inside;
use crate::setup::{INSIDE, Setup};

/// Above the range from which the kernel picks ports.
const PORT: u16 = 61080;

/// How many connections are served at once. Further ones wait.
const MAX_CONNECTIONS: usize = 256;

const VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// Dropping it closes every connection.
#[derive(Debug)]
pub(crate) struct Proxy {
    _stop: oneshot::Sender<()>,
}

impl Proxy {
    /// `python` is the system's.
    pub(crate) fn start(gate: Gate, python: &Path, setup: &mut Setup) -> io::Result<Proxy> {
        setup.write("helper.py", include_str!("helper.py"))?;
        std::os::unix::fs::symlink(python, setup.folder().join("python"))?;
        setup.steps.push(format!("{INSIDE}/python -I -S {INSIDE}/helper.py {INSIDE}/proxy {PORT}"));

        setup.variables.extend(VARIABLES.map(|name| (name, format!("http://127.0.0.1:{PORT}").into())));
        setup.variables.push(("NODE_USE_ENV_PROXY", "1".into()));
        // Otherwise each `npm test` would end with a refusal of its look for a newer npm.
        setup.variables.push(("npm_config_update_notifier", "false".into()));
        // If the machine's loopback may be reached too, only the proxy can tell which of the two is meant.
        let direct = if gate.may_allow_loopback() { "" } else { "localhost,127.0.0.1,::1" };
        setup.variables.extend(["NO_PROXY", "no_proxy"].map(|name| (name, direct.into())));

        let (stop, stopped) = oneshot::channel();
        let (report, started) = std::sync::mpsc::channel();
        let socket = setup.folder().join("proxy");
        // The runtime stays on its own thread, since the caller's may be running another.
        thread::Builder::new().name("agent-authz-proxy".into()).spawn(move || {
            if let Err(error) = run(gate, &socket, stopped, || drop(report.send(Ok(())))) {
                drop(report.send(Err(error)));
            }
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Proxy { _stop: stop })
    }
}

fn run(gate: Gate, socket: &Path, stopped: oneshot::Receiver<()>, on_ready: impl FnOnce()) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let socket = UnixSeqpacketListener::bind(socket)?;
        on_ready();
        tokio::select! {
            _ = stopped => {}
            Err(error) = serve(Arc::new(gate), socket) => tracing::warn!(%error, "the proxy has stopped"),
        }
        Ok(())
    });
    // A lookup that hangs must not keep the thread.
    runtime.shutdown_background();
    result
}

async fn serve(gate: Arc<Gate>, socket: UnixSeqpacketListener) -> io::Result<()> {
    let (inside, listener) = Inside::meet(socket).await?;
    let (inside, slots) = (Arc::new(inside), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    loop {
        let slot = slots.clone().acquire_owned().await.map_err(io::Error::other)?;
        match listener.accept().await {
            Ok((stream, _)) => {
                let client = http::Client { gate: gate.clone(), inside: inside.clone(), _slot: slot };
                tokio::spawn(client.serve(stream));
            }
            // This process may have run out of files for now.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}
