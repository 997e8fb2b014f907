//! One request on its way to a server, with its progress, its questions and its cancellation.

use rmcp::{
    ErrorData, RoleServer, ServiceError,
    model::*,
    service::{PeerRequestOptions, RequestContext},
};
use tokio::sync::mpsc;

use super::{
    CUT_OFF,
    backend::Backend,
    wire::{Aside, Listener},
};
use crate::blocking::internal;

const QUEUED_ASIDES: usize = 256;

pub(super) async fn forward(
    backend: &Backend,
    client: u64,
    mut request: ClientRequest,
    context: &RequestContext<RoleServer>,
) -> Result<ServerResult, ErrorData> {
    let cut_off = |cause: &dyn std::fmt::Display| {
        let name = &backend.upstream.name;
        let message =
            format!("The call to `{name}` was cut off ({cause}). It may or may not have taken effect.");
        ErrorData::new(CUT_OFF, message, None)
    };
    let (sender, mut asides) = mpsc::channel(QUEUED_ASIDES);
    request.extensions_mut().insert(Listener { client, asides: sender });
    let peer = backend.peer().await?;
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
    let mut running = sent.map_err(|error| cut_off(&error))?;
    let response = async {
        loop {
            tokio::select! {
                biased;
                Some(aside) = asides.recv() => pass_on(aside, context).await,
                response = &mut running.rx => break response.unwrap_or(Err(ServiceError::TransportClosed)),
            }
        }
    };
    match context.ct.run_until_cancelled(response).await {
        Some(Ok(result)) => Ok(result),
        Some(Err(ServiceError::McpError(error))) => Err(error),
        Some(Err(ServiceError::TransportClosed)) => Err(cut_off(&"the server ended")),
        Some(Err(error)) => Err(cut_off(&error)),
        None => {
            running.cancel(None).await.ok();
            Err(cut_off(&"the client cancelled it"))
        }
    }
}

/// A client that has gone misses it, and its request ends by cancellation.
async fn pass_on(aside: Aside, context: &RequestContext<RoleServer>) {
    match aside {
        Aside::Notification(mut notification) => {
            if let ServerNotification::ProgressNotification(progress) = &mut notification {
                let Some(token) = context.meta.get_progress_token() else { return };
                progress.params.progress_token = token;
            } else if let ServerNotification::LoggingMessageNotification(log) = &notification
                && context.meta.protocol_version().is_some()
                && context.meta.log_level().is_none_or(|least| (log.params.level as u8) < least as u8)
            {
                return;
            }
            context.peer.send_notification(notification).await.ok();
        }
        Aside::Request(request, reply) => {
            reply.send(ask(request, context).await).ok();
        }
    }
}

async fn ask(
    request: ServerRequest,
    context: &RequestContext<RoleServer>,
) -> Result<ClientResult, ErrorData> {
    let capabilities = context.client_capabilities().unwrap_or_default();
    let is_able = match &request {
        _ if !context.protocol_version().as_ref().is_none_or(ProtocolVersion::has_initialize) => false,
        ServerRequest::CreateMessageRequest(_) => capabilities.sampling.is_some(),
        // The gateway has told the server of no other mode.
        ServerRequest::ElicitRequest(question) => {
            matches!(question.params, ElicitRequestParams::FormElicitationParams { .. })
                && capabilities.elicitation.is_some_and(|modes| modes.supports_form())
        }
        _ => false,
    };
    if !is_able {
        return Err(ErrorData::new(
            ErrorCode::METHOD_NOT_FOUND,
            "the gateway's client cannot answer this",
            None,
        ));
    }
    context.peer.send_request(request).await.map_err(|error| match error {
        ServiceError::McpError(error) => error,
        error => internal(error),
    })
}
