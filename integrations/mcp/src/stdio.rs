//! MCP as lines of JSON. Unlike rmcp's own transport, it answers every line that it cannot read.

use std::{fmt, io, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    service::ServerInitializeError,
    transport::Transport,
};
use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{Mutex, mpsc},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Error, MAX_MESSAGE_BYTES};

/// Serves one client, as on standard input and output, until `input` ends. A line that is malformed, or longer
/// than 16 MiB, gets a JSON-RPC error, and the next line is read.
pub async fn serve_lines(
    server: impl ServerHandler,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<(), Error> {
    let (server, output) = (Arc::new(server), Output(Arc::new(Mutex::new(Box::new(output)))));
    let (sender, messages) = mpsc::channel(1);
    let reader = AbortOnDropHandle::new(tokio::spawn(read(input, sender, output.clone())));
    let lines = Lines { messages: Arc::new(Mutex::new(messages)), output };
    loop {
        match server.clone().serve(lines.clone()).await {
            Ok(running) => break running.waiting().await.map(drop).map_err(io::Error::other)?,
            Err(ServerInitializeError::ConnectionClosed(_)) => break,
            Err(error @ ServerInitializeError::TransportError { .. }) => {
                return Err(io::Error::other(error).into());
            }
            Err(_) => tracing::warn!("the client's handshake failed, and it may try again"),
        }
    }
    match reader.is_finished() {
        true => Ok(reader.await.map_err(io::Error::other)??),
        false => Ok(()),
    }
}

async fn read(
    input: impl AsyncRead + Unpin,
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    output: Output,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    let mut next_piece = async || {
        let mut piece = Vec::new();
        (&mut input).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut piece).await.map(|_| piece)
    };
    let goes_on = |piece: &[u8]| piece.len() > MAX_MESSAGE_BYTES && !piece.ends_with(b"\n");
    loop {
        let line = next_piece().await?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            return Ok(());
        } else if goes_on(&line) {
            let error =
                ErrorData::invalid_request(format!("a message has at most {MAX_MESSAGE_BYTES} bytes"), None);
            output.refuse(text, error).await?;
            while goes_on(&next_piece().await?) {}
        } else if !text.is_empty() {
            match parse(text) {
                Ok(message) => messages.send(message).await.map_err(io::Error::other)?,
                Err(error) => output.refuse(text, error).await?,
            }
        }
    }
}

fn parse(text: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    serde_json::from_slice(text).map_err(|error| match error.is_data() {
        true => ErrorData::invalid_request("this is not a JSON-RPC message of MCP", None),
        false => ErrorData::parse_error(format!("this is not JSON: {error}"), None),
    })
}

/// As much of a broken request as could be read, so that the error can reach whoever waits for it.
#[derive(Default)]
struct Opening {
    id: Option<RequestId>,
    is_a_response: bool,
}

impl<'de> Visitor<'de> for &mut Opening {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.is_a_response |= key == "result" || key == "error";
            if key == "id" {
                self.id = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Output(Arc<Mutex<Box<dyn AsyncWrite + Send + Unpin>>>);

impl Output {
    async fn write(self, message: impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        let mut output = self.0.lock_owned().await;
        // rmcp drops the sending of a cancelled request's progress, which must not leave half a line.
        tokio::spawn(async move { output.write_all(&line).await.and(output.flush().await) }).await?
    }

    async fn refuse(&self, text: &[u8], error: ErrorData) -> io::Result<()> {
        let mut opening = Opening::default();
        serde_json::Deserializer::from_slice(text).deserialize_map(&mut opening).ok();
        let id = opening.id.filter(|_| !opening.is_a_response);
        // Unlike plain JSON-RPC, MCP has no null id.
        self.clone().write(ServerJsonRpcMessage::error(error, id)).await
    }
}

#[derive(Clone)]
struct Lines {
    messages: Arc<Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>,
    output: Output,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.clone().write(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.lock().await.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.0.lock().await.flush().await
    }
}
