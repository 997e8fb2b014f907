//! Speaks HTTP to the command: forwards plain requests one by one, and opens tunnels for `CONNECT`.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use http_body_util::{Either, Full};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    client, header, server,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::OwnedSemaphorePermit, task, time::timeout};
use url::{Host, Position, Url};

use super::{
    PORT,
    gate::{Gate, Refusal, Target},
    inside::Inside,
};

/// For each address of a host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// These concern one hop, and are not passed on.
const HOP_HEADERS: [&str; 6] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];

type Reply = Response<Either<Incoming, Full<Bytes>>>;
type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// One connection from the command.
pub(super) struct Client {
    pub(super) gate: Arc<Gate>,
    pub(super) inside: Arc<Inside>,
    pub(super) _slot: OwnedSemaphorePermit,
}

impl Client {
    pub(super) async fn serve(self, stream: TcpStream) {
        let client = Arc::new(self);
        let service = service_fn(move |request| client.clone().answer(request));
        let mut server = server::conn::http1::Builder::new();
        server.preserve_header_case(true).auto_date_header(false).half_close(true);
        if let Err(error) = server.serve_connection(TokioIo::new(stream), service).with_upgrades().await {
            tracing::debug!(%error, "a connection through the proxy has failed");
        }
    }

    /// An error closes the connection with no reply.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, BoxError> {
        let Some(target) = target_of(&request) else {
            return Ok(reply(
                StatusCode::BAD_REQUEST,
                "this proxy takes CONNECT HOST:PORT, or a whole http:// URL",
            ));
        };
        let loopback = loopback_addresses(&target.url);
        let upstream = match self.own_server(&loopback).await {
            Some(upstream) => upstream,
            None => {
                let (gate, judged) = (self.gate.clone(), target.clone());
                let addresses = match task::spawn_blocking(move || gate.admit(&judged)).await? {
                    Ok(addresses) => addresses,
                    Err(Refusal(why)) => return Ok(reply(StatusCode::FORBIDDEN, &why)),
                };
                match connect(&addresses).await {
                    Ok(upstream) => upstream,
                    // A script that waits for its server to start would take any reply for the server's.
                    Err(error) if !loopback.is_empty() => return Err(error.into()),
                    Err(error) => {
                        return Ok(reply(StatusCode::BAD_GATEWAY, &format!("cannot connect: {error}")));
                    }
                }
            }
        };
        upstream.set_nodelay(true)?;
        if !target.is_tunnel {
            return forward(request, &target.url, upstream).await;
        }
        tokio::spawn(self.tunnel(request, upstream));
        Ok(Response::new(Either::Right(Full::default())))
    }

    /// A server of the command's own needs no permission, and hides the machine's on the same port.
    async fn own_server(&self, addresses: &[SocketAddr]) -> Option<TcpStream> {
        for &address in addresses.iter().filter(|address| address.port() != PORT) {
            if let Ok(stream) = self.inside.connect(address).await {
                return Some(stream);
            }
        }
        None
    }

    async fn tunnel(
        self: Arc<Self>,
        request: Request<Incoming>,
        mut upstream: TcpStream,
    ) -> Result<(), BoxError> {
        let mut command = TokioIo::new(hyper::upgrade::on(request).await?);
        tokio::io::copy_bidirectional(&mut command, &mut upstream).await?;
        Ok(())
    }
}

fn target_of(request: &Request<Incoming>) -> Option<Target> {
    let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
    let url = match is_tunnel {
        true => format!("https://{}:{}/", uri.host()?, uri.port_u16()?),
        false if uri.scheme_str() == Some("http") => uri.to_string(),
        false => return None,
    };
    Some(Target { url: url.parse().ok()?, is_tunnel })
}

fn loopback_addresses(url: &Url) -> Vec<SocketAddr> {
    let addresses: Vec<IpAddr> = match url.host() {
        Some(Host::Domain("localhost")) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        Some(Host::Ipv4(address)) if address.is_loopback() || address.is_unspecified() => {
            vec![address.into()]
        }
        Some(Host::Ipv6(address)) if address.is_loopback() || address.is_unspecified() => {
            vec![address.into()]
        }
        _ => Vec::new(),
    };
    addresses.into_iter().filter_map(|address| Some((address, url.port_or_known_default()?).into())).collect()
}

/// It takes the very addresses that were judged, since a second lookup could give others.
async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the name does not resolve");
    for address in addresses {
        match timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(error)) => failure = error,
            Err(elapsed) => failure = elapsed.into(),
        }
    }
    Err(failure)
}

/// The server is given the host and the path as they were judged, whatever the command wrote.
async fn forward(mut request: Request<Incoming>, url: &Url, upstream: TcpStream) -> Result<Reply, BoxError> {
    *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse()?;
    remove_hop_headers(request.headers_mut());
    request.headers_mut().insert(header::HOST, url[Position::BeforeHost..Position::AfterPort].parse()?);

    let mut builder = client::conn::http1::Builder::new();
    builder.preserve_header_case(true).title_case_headers(true);
    let (mut sender, connection) = builder.handshake(TokioIo::new(upstream)).await?;
    tokio::spawn(connection);
    let mut response = sender.send_request(request).await?;
    remove_hop_headers(response.headers_mut());
    Ok(response.map(Either::Left))
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in HOP_HEADERS {
        headers.remove(name);
    }
}

fn reply(status: StatusCode, text: &str) -> Reply {
    let mut response = Response::new(Either::Right(Full::from(format!("agent-authz: {text}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
    response
}
