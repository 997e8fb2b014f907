//! All upstream servers: their lists as one, and which of them a request is for.

use std::collections::HashMap;

use futures::future::join_all;
use rmcp::{
    ErrorData, Peer, RoleClient, ServiceError,
    model::{ErrorCode, Prompt, Resource, ResourceTemplate, ServerCapabilities, ServerNotification, Tool},
    service::MergedList,
};
use tokio::sync::broadcast;

use super::backend::Backend;
use crate::{MAX_PAGES, guard::Offer};

#[derive(Debug)]
pub(super) struct Fleet {
    pub(super) backends: Vec<Backend>,
    pub(super) changes: broadcast::Sender<ServerNotification>,
    /// Where the servers' pipes are served.
    pub(super) runtime: tokio::runtime::Handle,
}

impl Fleet {
    pub(super) fn with(&self, has: fn(&ServerCapabilities) -> bool) -> Vec<&Backend> {
        self.backends.iter().filter(|backend| has(&backend.capabilities)).collect()
    }

    /// To look up one tool, only its server is asked, and only if it has said that its tools changed.
    pub(super) async fn tools(&self, wanted: Option<&str>) -> Result<Vec<Offer>, ErrorData> {
        let owners: Vec<_> =
            self.backends.iter().filter(|b| wanted.is_some_and(|name| b.offers(name))).collect();
        let asked = if owners.is_empty() { self.backends.iter().collect() } else { owners };
        survivors(join_all(asked.iter().map(|backend| backend.refresh_tools(wanted.is_none()))).await)?;
        let offers = self.backends.iter().flat_map(|backend| {
            let offer = |tool: &Tool| Offer { server: backend.upstream.name.clone(), tool: tool.clone() };
            backend.tools.lock().iter().map(offer).collect::<Vec<_>>()
        });
        Ok(unambiguous(offers.collect(), |offer| &offer.tool.name))
    }

    pub(super) fn tool_owner(&self, name: &str) -> Result<&Backend, ErrorData> {
        let owners = self.backends.iter().filter(|backend| backend.offers(name));
        sole(owners).ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {name:?}"), None))
    }

    async fn gather<T, F>(
        &self,
        has: fn(&ServerCapabilities) -> bool,
        all: fn(Peer<RoleClient>) -> F,
    ) -> Result<Vec<(&Backend, T)>, ErrorData>
    where
        F: Future<Output = Result<MergedList<T>, ServiceError>>,
    {
        let backends = self.with(has);
        let lists = join_all(backends.iter().map(|backend| backend.list(all))).await;
        let owned = backends.into_iter().zip(lists).map(|(backend, list)| {
            list.map(|items| items.into_iter().map(|item| (backend, item)).collect::<Vec<_>>())
        });
        Ok(survivors(owned.collect())?.into_iter().flatten().collect())
    }

    pub(super) async fn prompts(&self) -> Result<Vec<(&Backend, Prompt)>, ErrorData> {
        let all =
            |peer: Peer<RoleClient>| async move { peer.list_all_prompts_with_max_pages(MAX_PAGES).await };
        let mut prompts = self.gather(|has| has.prompts.is_some(), all).await?;
        for (backend, prompt) in &mut prompts {
            prompt.name.insert_str(0, &backend.upstream.prefix);
        }
        Ok(unambiguous(prompts, |(_, prompt)| &prompt.name))
    }

    pub(super) async fn resources(&self) -> Result<Vec<(&Backend, Resource)>, ErrorData> {
        self.gather(
            |has| has.resources.is_some(),
            |peer| async move { peer.list_all_resources_with_max_pages(MAX_PAGES).await },
        )
        .await
    }

    pub(super) async fn templates(&self) -> Result<Vec<(&Backend, ResourceTemplate)>, ErrorData> {
        let all = |peer: Peer<RoleClient>| async move {
            peer.list_all_resource_templates_with_max_pages(MAX_PAGES).await
        };
        self.gather(|has| has.resources.is_some(), all).await
    }

    pub(super) async fn prompt_owner(&self, name: &str) -> Result<&Backend, ErrorData> {
        let owner = self.prompts().await?.into_iter().find(|(_, prompt)| prompt.name == name);
        let unknown = || ErrorData::invalid_params(format!("there is no prompt {name:?}"), None);
        owner.map(|(backend, _)| backend).ok_or_else(unknown)
    }

    /// A URI can carry data, so it goes to the one server that claims it, and is never tried on each.
    pub(super) async fn resource_owner(&self, uri: &str) -> Result<&Backend, ErrorData> {
        if let [only] = self.with(|has| has.resources.is_some()).as_slice() {
            return Ok(only);
        }
        let listed = self.resources().await?.into_iter().filter(|(_, resource)| resource.uri == uri);
        let mut claimants: Vec<_> = listed.map(|(backend, _)| backend).collect();
        if claimants.is_empty() {
            let fits =
                |template: &str| template.split('{').next().is_some_and(|start| uri.starts_with(start));
            let templates = self.templates().await.unwrap_or_default().into_iter();
            claimants.extend(templates.filter(|(_, it)| fits(&it.uri_template)).map(|(backend, _)| backend));
        }
        claimants.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let message = format!("{} servers offer the resource {uri:?}", claimants.len());
        sole(claimants).ok_or_else(|| ErrorData::new(ErrorCode::RESOURCE_NOT_FOUND, message, None))
    }
}

fn sole<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}

/// One server's failure does not take the others away. It is an error only if all fail.
fn survivors<T>(results: Vec<Result<T, ErrorData>>) -> Result<Vec<T>, ErrorData> {
    if results.iter().all(Result::is_err) {
        return results.into_iter().collect();
    }
    let warn = |error: &ErrorData| tracing::warn!("a server's list is left out: {:?}", error.message);
    Ok(results.into_iter().filter_map(|result| result.inspect_err(warn).ok()).collect())
}

/// Leaves out every item whose name is taken twice: otherwise one server could stand in for another.
fn unambiguous<T>(mut items: Vec<T>, name: impl Fn(&T) -> &str) -> Vec<T> {
    let mut uses = HashMap::<String, usize>::new();
    items.iter().for_each(|item| *uses.entry(name(item).into()).or_default() += 1);
    uses.retain(|_, uses| *uses > 1);
    for name in uses.keys() {
        tracing::warn!("{name:?} is hidden, since it is offered twice: give one server a `prefix`");
    }
    items.retain(|item| !uses.contains_key(name(item)));
    items
}
