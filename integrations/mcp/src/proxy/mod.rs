//! Several MCP servers as one. Nothing here judges a call.
#![expect(deprecated, reason = "clients before protocol 2026-07-28 use logging and subscriptions")]

mod backend;
mod fleet;
mod forward;
mod pipes;
mod recovery;
mod upstream;
mod wire;

use std::{
    collections::HashSet,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::future::{join_all, try_join_all};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::task::AbortOnDropHandle;

pub use self::upstream::Upstream;
use self::{backend::Backend, fleet::Fleet};
use crate::{
    Error,
    blocking::internal,
    guard::{Listing, Offer},
    meta::IDEMPOTENCY_KEY,
};

type Context = RequestContext<RoleServer>;

/// The code of a request that got no answer, as the official SDKs use it for a closed connection.
pub(crate) const CUT_OFF: ErrorCode = ErrorCode(-32000);
const QUEUED_CHANGES: usize = 256;

/// An MCP server that passes each request on to the upstream server that it is for. It guards nothing by
/// itself: wrap it in [`Guarded`](crate::Guarded).
///
/// One value serves one client. A clone shares the upstream processes, and serves another.
#[derive(Debug)]
pub struct Proxy {
    fleet: Arc<Fleet>,
    client: u64,
    watched: Arc<Mutex<HashSet<String>>>,
    notifier: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Clone for Proxy {
    fn clone(&self) -> Proxy {
        Proxy::of(self.fleet.clone())
    }
}

/// Sends a request on, and unwraps the kind of result that answers it.
macro_rules! forward {
    ($proxy:expr, $backend:expr, $request:expr, $context:expr => $kind:ident) => {
        match forward::forward($backend, $proxy.client, $request.into(), $context).await? {
            ServerResult::$kind(result) => Ok::<_, ErrorData>(result),
            _ => Err(ErrorData::new(
                CUT_OFF,
                "The server's answer is malformed. The call may have taken effect.",
                None,
            )),
        }
    };
}

impl Proxy {
    /// Starts the servers, each with `workspace` as its current folder.
    pub async fn start(
        upstreams: impl IntoIterator<Item = Upstream>,
        workspace: impl AsRef<Path>,
    ) -> Result<Proxy, Error> {
        let changes = broadcast::Sender::new(QUEUED_CHANGES);
        let start = |upstream| Backend::start(upstream, workspace.as_ref().into(), changes.clone());
        let backends = try_join_all(upstreams.into_iter().map(start)).await?;
        Ok(Proxy::of(Arc::new(Fleet { backends, changes, runtime: tokio::runtime::Handle::current() })))
    }

    /// Ends the servers, for every clone. A call that is still running is cut off.
    pub async fn stop(&self) {
        join_all(self.fleet.backends.iter().map(Backend::stop)).await;
    }

    pub(crate) async fn offers(&self, wanted: Option<&str>) -> Result<Vec<Offer>, ErrorData> {
        self.fleet.tools(wanted).await
    }

    fn of(fleet: Arc<Fleet>) -> Proxy {
        static CLIENTS: AtomicU64 = AtomicU64::new(0);
        let client = CLIENTS.fetch_add(1, Ordering::Relaxed);
        Proxy { fleet, client, watched: Arc::default(), notifier: Mutex::default() }
    }

    /// A server stays subscribed once it is, since other clients may watch the same resource.
    async fn watch(&self, uri: &str, context: &Context) -> Result<(), ErrorData> {
        let request = SubscribeRequest::new(SubscribeRequestParams::new(uri));
        forward::forward(self.fleet.resource_owner(uri).await?, self.client, request.into(), context)
            .await
            .map(drop)
    }
}

fn implementation() -> Implementation {
    Implementation::new("agent-authz", env!("CARGO_PKG_VERSION"))
}

fn unprefixed(backend: &Backend, name: &str) -> String {
    name.strip_prefix(&backend.upstream.prefix).unwrap_or(name).into()
}

fn items<T>(owned: Vec<(&Backend, T)>) -> Vec<T> {
    owned.into_iter().map(|(_, item)| item).collect()
}

async fn next_change(changes: &mut broadcast::Receiver<ServerNotification>) -> Option<ServerNotification> {
    match changes.recv().await {
        Ok(change) => Some(change),
        Err(RecvError::Lagged(_)) => Some(ToolListChangedNotification::default().into()),
        Err(RecvError::Closed) => None,
    }
}

/// Requests are built anew from the parts that the guard has judged. A client's `_meta` stays behind.
impl ServerHandler for Proxy {
    fn get_info(&self) -> ServerConfig {
        let any = |has| !self.fleet.with(has).is_empty();
        let mut all = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .build();
        all.prompts.take_if(|_| !any(|has| has.prompts.is_some()));
        all.resources.take_if(|_| !any(|has| has.resources.is_some()));
        if let Some(resources) = &mut all.resources {
            resources.subscribe =
                Some(any(|has| has.resources.as_ref().is_some_and(|it| it.subscribe == Some(true))));
        }
        all.logging = any(|has| has.logging.is_some()).then(JsonObject::new);
        all.completions = any(|has| has.completions.is_some()).then(JsonObject::new);
        ServerConfig::new(all).with_server_info(implementation())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let listing = context.extensions.get::<Arc<Listing>>().cloned().unwrap_or_default();
        let offers = self.offers(listing.wanted.as_deref()).await?;
        listing
            .servers
            .lock()
            .extend(offers.iter().map(|offer| (offer.tool.name.to_string(), offer.server.clone())));
        Ok(ListToolsResult::with_all_items(offers.into_iter().map(|offer| offer.tool).collect()))
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.fleet.prompts().await.map(items).map(ListPromptsResult::with_all_items)
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.fleet.resources().await.map(items).map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.fleet.templates().await.map(items).map(ListResourceTemplatesResult::with_all_items)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let backend = self.fleet.tool_owner(&request.name)?;
        let mut call = CallToolRequestParams::new(unprefixed(backend, &request.name));
        call.arguments = request.arguments;
        let mut call = ClientRequest::from(CallToolRequest::new(call));
        if let Some(key) = context.meta.get(IDEMPOTENCY_KEY) {
            call.get_meta_mut().insert(IDEMPOTENCY_KEY.into(), key.clone());
        }
        forward!(self, backend, call, &context => CallToolResult).map(Into::into)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let backend = self.fleet.prompt_owner(&request.name).await?;
        let mut get = GetPromptRequestParams::new(unprefixed(backend, &request.name));
        get.arguments = request.arguments;
        forward!(self, backend, GetPromptRequest::new(get), &context => GetPromptResult).map(Into::into)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let backend = self.fleet.resource_owner(&request.uri).await?;
        let read = ReadResourceRequest::new(ReadResourceRequestParams::new(request.uri));
        forward!(self, backend, read, &context => ReadResourceResult).map(Into::into)
    }

    async fn complete(
        &self,
        mut request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        request.meta = None;
        let backend = match &mut request.r#ref {
            Reference::Resource(resource) => self.fleet.resource_owner(&resource.uri).await?,
            Reference::Prompt(prompt) => {
                let backend = self.fleet.prompt_owner(&prompt.name).await?;
                prompt.name = unprefixed(backend, &prompt.name);
                backend
            }
            _ => return Err(internal("the gateway cannot complete this kind of reference")),
        };
        forward!(self, backend, CompleteRequest::new(request), &context => CompleteResult)
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: Context) -> Result<(), ErrorData> {
        for backend in self.fleet.with(|has| has.logging.is_some()) {
            let set = SetLevelRequest::new(SetLevelRequestParams::new(request.level));
            forward::forward(backend, self.client, set.into(), &context).await?;
        }
        Ok(())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: Context) -> Result<(), ErrorData> {
        self.watched.lock().insert(request.uri.clone());
        self.watch(&request.uri, &context).await
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.watched.lock().remove(&request.uri);
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (mut changes, watched) = (self.fleet.changes.subscribe(), self.watched.clone());
        let notifier = tokio::spawn(async move {
            while let Some(change) = next_change(&mut changes).await {
                let is_wanted = match &change {
                    ServerNotification::ResourceUpdatedNotification(it) => {
                        watched.lock().contains(&it.params.uri)
                    }
                    _ => true,
                };
                if is_wanted && context.peer.send_notification(change).await.is_err() {
                    break;
                }
            }
        });
        *self.notifier.lock() = Some(AbortOnDropHandle::new(notifier));
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.fleet.changes.subscribe();
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            self.watch(uri, context.request_context()).await?;
        }
        let cancellation = &context.request_context().ct;
        while let Some(Some(change)) = cancellation.run_until_cancelled(next_change(&mut changes)).await {
            // The sink turns away what the client did not ask for.
            context.sink().send(change).await.ok();
        }
        Ok(())
    }
}
