//! The calls that recovery makes, for which no client waits.

use agent_authz::Outcome;
use rmcp::{ErrorData, model::*};
use serde_json::Value;

use super::{Proxy, backend::PATIENCE, unprefixed};
use crate::{blocking::internal, guard::outcome_of, meta::IDEMPOTENCY_KEY};

impl Proxy {
    /// For the authorizer's [`tool_runner`](agent_authz::Builder::tool_runner): calls the servers' tools directly, so
    /// that a lost effect can be looked up or sent again. It blocks, so it must not run on the async runtime.
    pub fn tool_runner(&self) -> impl Fn(&str, &Value, &str) -> Outcome + Send + Sync + 'static + use<> {
        let proxy = self.clone();
        move |tool, args, key| {
            let call = async { tokio::time::timeout(PATIENCE, proxy.call_directly(tool, args, key)).await };
            match proxy.fleet.runtime.block_on(call) {
                Ok(Ok(result)) => outcome_of(result),
                Ok(Err(error)) => Outcome::failed(&*error.message),
                Err(_) => Outcome::unknown().and("the server did not answer in time"),
            }
        }
    }

    async fn call_directly(&self, tool: &str, args: &Value, key: &str) -> Result<CallToolResult, ErrorData> {
        self.offers(Some(tool)).await?;
        let backend = self.fleet.tool_owner(tool)?;
        let mut call = CallToolRequestParams::new(unprefixed(backend, tool));
        call.arguments = args.as_object().cloned();
        let mut request = ClientRequest::from(CallToolRequest::new(call));
        request.get_meta_mut().insert(IDEMPOTENCY_KEY.into(), key.into());
        match backend.peer().await?.send_request(request).await.map_err(internal)? {
            ServerResult::CallToolResult(result) => Ok(result),
            _ => Err(internal("the server's answer is no result of a tool")),
        }
    }
}
