use std::{fmt, io, net::SocketAddr};

use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;

/// A bound socket.
#[derive(Debug)]
pub struct Listener(Socket);

#[derive(Debug)]
enum Socket {
    Tcp(TcpListener, SocketAddr),
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, tempfile::TempPath),
}

/// The address that was bound, or the socket's path.
impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Socket::Tcp(_, address) => address.fmt(f),
            #[cfg(unix)]
            Socket::Unix(_, path) => path.display().fmt(f),
        }
    }
}

impl Listener {
    /// Listens on a TCP address. Port 0 picks a free one.
    pub async fn tcp(address: SocketAddr) -> io::Result<Listener> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        Ok(Listener(Socket::Tcp(listener, address)))
    }

    /// Listens on a Unix socket with mode 0600, which is removed at the end. Of what may be at `path` already,
    /// it replaces only a socket on which nothing listens.
    #[cfg(unix)]
    pub async fn unix(path: impl AsRef<std::path::Path>) -> io::Result<Listener> {
        use std::{
            fs::{self, Permissions},
            os::unix::fs::{FileTypeExt, PermissionsExt},
        };

        let path = std::path::absolute(path)?;
        if fs::symlink_metadata(&path).is_ok_and(|old| old.file_type().is_socket())
            && tokio::net::UnixStream::connect(&path)
                .await
                .is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
        {
            fs::remove_file(&path)?;
        }
        // It is made in a private folder, so that nobody can connect before it has its mode.
        let private = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(path.with_file_name(""))?;
        let draft = private.path().join("s");
        let listener = tokio::net::UnixListener::bind(&draft)?;
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        fs::hard_link(draft, &path)?;
        Ok(Listener(Socket::Unix(listener, tempfile::TempPath::try_from_path(path)?)))
    }

    /// Its URL, if only this machine can reach it.
    pub(super) fn local_url(&self) -> Option<String> {
        match &self.0 {
            Socket::Tcp(_, address) => address.ip().is_loopback().then(|| format!("http://{address}")),
            #[cfg(unix)]
            Socket::Unix(..) => Some("http://localhost".into()),
        }
    }

    pub(super) async fn serve(self, router: Router) -> io::Result<()> {
        match self.0 {
            // Events are small, and each is awaited.
            Socket::Tcp(listener, _) => {
                axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
            }
            #[cfg(unix)]
            Socket::Unix(listener, _file) => axum::serve(listener, router).await,
        }
    }
}
