//! The sandbox's own network. A socket stays in the network that it was made in, so `helper.py` makes them there.

use std::{io, net::SocketAddr, os::fd::OwnedFd, time::Duration};

use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Mutex,
    time::timeout,
};
use tokio_seqpacket::{UnixSeqpacket, UnixSeqpacketListener, ancillary::OwnedAncillaryMessage};

/// How long the helper, and then a server beside it, may take.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Inside(Mutex<UnixSeqpacket>);

impl Inside {
    /// Waits for the helper, which runs before the command does. Nobody else can connect after it.
    pub(super) async fn meet(mut socket: UnixSeqpacketListener) -> io::Result<(Inside, TcpListener)> {
        let line = socket.accept().await?;
        let listener = std::net::TcpListener::from(receive(&line).await?);
        listener.set_nonblocking(true)?;
        Ok((Inside(Mutex::new(line)), TcpListener::from_std(listener)?))
    }

    /// Connects to a server that the command has started.
    pub(super) async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let connect = async {
            let line = self.0.lock().await;
            line.send(if address.is_ipv6() { b"6" } else { b"4" }).await?;
            let socket = std::net::TcpStream::from(receive(&line).await?);
            drop(line);
            socket.set_nonblocking(true)?;
            TcpSocket::from_std_stream(socket).connect(address).await
        };
        timeout(PATIENCE, connect).await?
    }
}

async fn receive(line: &UnixSeqpacket) -> io::Result<OwnedFd> {
    let mut space = [0; 128];
    let (_, ancillary) = line.recv_with_ancillary(&mut [0], &mut space).await?;
    let socket = ancillary.into_messages().find_map(|message| match message {
        OwnedAncillaryMessage::FileDescriptors(mut sockets) => sockets.next(),
        _ => None,
    });
    socket.ok_or_else(|| io::Error::other("the sandbox's helper sent no socket"))
}
