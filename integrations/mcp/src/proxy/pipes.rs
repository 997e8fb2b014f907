//! A server's standard input and output. rmcp's own transport skips a line that it cannot read, and whoever waits for
//! that answer would wait for ever.

use std::io;

use rmcp::{
    ErrorData, RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{Transport, async_rw::AsyncRwTransport},
};
use tokio::{
    io::Empty,
    process::{ChildStdin, ChildStdout},
};

use super::CUT_OFF;
use crate::{
    MAX_MESSAGE_BYTES,
    lines::{Envelope, Line, LineReader, trimmed},
};

pub(super) struct Pipes {
    reader: LineReader<ChildStdout>,
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
}

impl Pipes {
    pub(super) fn new(output: ChildStdout, input: ChildStdin) -> Pipes {
        Pipes { reader: LineReader::new(output), writer: AsyncRwTransport::new(tokio::io::empty(), input) }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.writer.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let (envelope, fault) = match self.reader.next().await.ok()?? {
                Line::TooLong(envelope) => (envelope, format!("it has more than {MAX_MESSAGE_BYTES} bytes")),
                Line::Whole(line) => match serde_json::from_slice(trimmed(&line)) {
                    Ok(message) => return Some(message),
                    // The other errors quote nothing of the line.
                    Err(error) if error.is_data() => (Envelope::of(&line), "it is no message of MCP".into()),
                    Err(error) => (Envelope::of(&line), format!("it is not valid JSON: {error}")),
                },
            };
            match envelope {
                Envelope { id: Some(id), has_method: true, .. } => {
                    let refusal =
                        ClientJsonRpcMessage::error(ErrorData::invalid_request(fault, None), Some(id));
                    tokio::spawn(self.writer.send(refusal));
                }
                Envelope { id: Some(id), is_a_response: true, .. } => {
                    let message = format!(
                        "The server's answer cannot be read ({fault}). The call may or may not have taken effect."
                    );
                    return Some(ServerJsonRpcMessage::error(
                        ErrorData::new(CUT_OFF, message, None),
                        Some(id),
                    ));
                }
                // Servers print logs here by mistake.
                _ => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}
