use std::{
    net::{AddrParseError, Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use agent_authz::{Authorizer, audit::Vault};
use agent_authz_mcp::{Access, HttpGateway, Listener, Proxy};
use anyhow::{Context, bail, ensure};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Streamable HTTP")]
pub(super) struct Http {
    /// Serve on this loopback port, or on ADDRESS:PORT, instead of standard input and output.
    #[arg(long, value_name = "PORT", value_parser = address, group = "listener")]
    listen: Option<SocketAddr>,
    /// Serve on this Unix socket, which only its owner can use.
    #[arg(long, value_name = "PATH", group = "listener")]
    socket: Option<PathBuf>,
    /// The access file: agents, operators, keys and limits.
    #[arg(long, value_name = "FILE", requires = "listener")]
    access: Option<PathBuf>,
    /// Let in requests with no credential. They all share one session.
    #[arg(long, requires = "listener")]
    allow_anonymous: bool,
}

fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse())
}

impl Http {
    pub(super) fn is_wanted(&self) -> bool {
        self.listen.is_some() || self.socket.is_some()
    }

    pub(super) fn access(&self, workspace: &Path) -> anyhow::Result<Access> {
        let admits_someone = self.access.is_some() || self.allow_anonymous;
        ensure!(
            admits_someone || !self.is_wanted(),
            "nobody could get in: give --access FILE, or --allow-anonymous"
        );
        let access = self.access.as_ref().map(Access::load).transpose()?.unwrap_or_default();
        if let Some(Ok(key)) = access.signing_key().map(Path::canonicalize)
            && workspace.canonicalize().is_ok_and(|workspace| key.starts_with(workspace))
        {
            bail!(
                "{} is in the workspace, where an agent could read it and sign its own tokens",
                key.display()
            );
        }
        Ok(if self.allow_anonymous { access.dangerously_allow_anonymous() } else { access })
    }

    pub(super) async fn serve(
        &self,
        proxy: &Proxy,
        access: Access,
        authorizer: &Authorizer,
        vault: &Arc<dyn Vault>,
    ) -> anyhow::Result<ExitCode> {
        let (listener, stop) = (self.bind().await?, super::told_to_stop()?);
        let place = listener.to_string();
        let gateway = HttpGateway::new(listener, access, authorizer.as_agent("gateway"), vault.clone())?;
        eprintln!("serving {place} as {}", gateway.url());
        let stop = async {
            stop.await;
            proxy.stop().await;
        };
        gateway.serve(proxy.clone(), stop).await?;
        Ok(ExitCode::SUCCESS)
    }

    async fn bind(&self) -> anyhow::Result<Listener> {
        match (self.listen, &self.socket) {
            (Some(address), _) => {
                Listener::tcp(address).await.with_context(|| format!("cannot listen on {address}"))
            }
            #[cfg(unix)]
            (_, Some(path)) => {
                Listener::unix(path).await.with_context(|| format!("cannot listen on {}", path.display()))
            }
            _ => bail!("this system has no Unix sockets"),
        }
    }
}
