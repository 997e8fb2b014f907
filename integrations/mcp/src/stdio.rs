//! MCP as lines of JSON. Unlike rmcp's own transport, it answers every line that it cannot read.

use std::{io, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    service::ServerInitializeError,
    transport::Transport,
};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::{Mutex, mpsc},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Error, MAX_MESSAGE_BYTES,
    lines::{Envelope, Line, LineReader, WIDE_INTEGER, has_wide_integer, trimmed},
};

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
    let mut reader = LineReader::new(input);
    while let Some(line) = reader.next().await? {
        let text = match &line {
            Line::Whole(line) => trimmed(line),
            Line::TooLong(envelope) => {
                let why = format!("a message has at most {MAX_MESSAGE_BYTES} bytes");
                output.clone().write(refusal(envelope, ErrorData::invalid_request(why, None))).await?;
                continue;
            }
        };
        if let Some(refusals) = refuse_batch(text) {
            output.clone().write(refusals).await?;
        } else if !text.is_empty() {
            match parse(text) {
                Ok(message) => messages.send(message).await.map_err(io::Error::other)?,
                Err(error) => output.clone().write(refusal(&Envelope::of(text), error)).await?,
            }
        }
    }
    Ok(())
}

fn parse(text: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    match serde_json::from_slice(text) {
        Ok(ClientJsonRpcMessage::Request(_)) if has_wide_integer(text) => {
            Err(ErrorData::invalid_params(WIDE_INTEGER, None))
        }
        Ok(message) => Ok(message),
        Err(error) if error.is_data() => {
            Err(ErrorData::invalid_request("this is not a JSON-RPC message of MCP", None))
        }
        Err(error) => Err(ErrorData::parse_error(format!("this is not JSON: {error}"), None)),
    }
}

/// Unlike plain JSON-RPC, MCP has no null id.
fn refusal(envelope: &Envelope, error: ErrorData) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(error, envelope.id.clone().filter(|_| !envelope.is_a_response))
}

/// Only protocol 2025-03-26 had batches. Each request in one is answered, so that the client does not wait.
fn refuse_batch(text: &[u8]) -> Option<Vec<ServerJsonRpcMessage>> {
    let batch: Vec<Value> = text.starts_with(b"[").then(|| serde_json::from_slice(text).ok())??;
    let error = || ErrorData::invalid_request("batches are not supported: send each request by itself", None);
    let envelopes = batch.iter().map(|message| Envelope::of(message.to_string().as_bytes()));
    let requests = envelopes.filter(|envelope| envelope.id.is_some() && envelope.has_method);
    Some(Vec::from_iter(requests.map(|request| refusal(&request, error()))))
        .filter(|refusals| !refusals.is_empty())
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
