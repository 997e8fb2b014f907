//! Which of a server's tools the model gets to see and call.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use agent_authz::{Authorizer, VettedTool};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{PaginatedRequestParams, Tool},
    service::RequestContext,
};
use serde_json::json;

use super::schema;
use crate::{MAX_PAGES, blocking::internal};

const MAX_TOOLS: usize = 10_000;

/// Goes with a `tools/list` request, for a server that is made of others.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// If the listing only serves to look up one tool, its name.
    pub(crate) wanted: Option<String>,
    /// To be filled in: each tool's server.
    pub(crate) servers: Mutex<HashMap<String, String>>,
}

/// A tool's definition, and the server that gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Offer {
    pub(crate) server: String,
    pub(crate) tool: Tool,
}

/// Every page of the server's list.
pub(super) async fn read(
    server: &impl ServerHandler,
    wanted: Option<&str>,
    context: &RequestContext<RoleServer>,
) -> Result<Vec<Offer>, ErrorData> {
    let listing = Arc::new(Listing { wanted: wanted.map(String::from), ..Listing::default() });
    let (mut context, mut tools, mut cursor) = (context.clone(), Vec::new(), None);
    context.extensions.insert(listing.clone());
    for page in 1.. {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let listed = server.list_tools(Some(request), context.clone()).await?;
        // Names that start with `@` are the authorizer's own, and carry its declarations.
        tools.extend(listed.tools.into_iter().filter(|tool| !tool.name.starts_with('@')));
        cursor = match listed.next_cursor {
            _ if tools.len() > MAX_TOOLS || page > MAX_PAGES => {
                return Err(internal(format!(
                    "a server may list at most {MAX_TOOLS} tools, on {MAX_PAGES} pages"
                )));
            }
            None => break,
            next => next,
        };
    }
    let (servers, itself) = (listing.servers.lock(), server.get_info().server_info.name);
    let offer = |tool: Tool| Offer { server: servers.get(&*tool.name).unwrap_or(&itself).clone(), tool };
    Ok(tools.into_iter().map(offer).collect())
}

/// Scans each server's tools, beside the names of the others', and compares them with their pins.
pub(crate) fn vet(
    authorizer: &Authorizer,
    offers: Vec<Offer>,
) -> Result<Vec<(Offer, VettedTool)>, agent_authz::Error> {
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    offers.iter().for_each(|offer| servers.entry(&offer.server).or_default().push(offer));
    let mut vetted = Vec::new();
    for (server, own) in servers {
        let others: Vec<_> =
            offers.iter().filter(|it| it.server != *server).map(|it| &*it.tool.name).collect();
        let list = json!({"tools": Vec::from_iter(own.iter().map(|offer| &offer.tool))});
        vetted.extend(own.into_iter().cloned().zip(authorizer.vet_tools(server, &list, &others)?));
    }
    Ok(vetted)
}

/// The definitions that were trusted when they were last vetted, so that a call needs no scan.
#[derive(Debug, Default)]
pub(super) struct Catalogue(Mutex<HashMap<String, Offer>>);

impl Catalogue {
    pub(super) fn trusts(&self, offer: &Offer) -> bool {
        self.0.lock().get(&*offer.tool.name) == Some(offer)
    }

    /// Vets the offers, and returns the tools that are trusted.
    pub(super) fn admit(&self, authorizer: &Authorizer, offers: Vec<Offer>) -> Result<Vec<Tool>, ErrorData> {
        let (trusted, doubted): (Vec<_>, Vec<_>) = vet(authorizer, offers)
            .map_err(internal)?
            .into_iter()
            .partition(|(_, vetted)| vetted.is_trusted());
        let mut known: HashMap<_, _> =
            trusted.iter().map(|(offer, _)| (offer.tool.name.to_string(), offer.clone())).collect();
        for (Offer { server, tool }, vetted) in doubted {
            let threats: Vec<_> =
                vetted.report().findings().iter().map(|it| it.threat().to_string()).collect();
            tracing::warn!(
                "the tool {:?} of {server:?} is held back until it is reviewed: {}",
                tool.name,
                threats.join(", ")
            );
            known.remove(&*tool.name);
        }
        let tools = trusted
            .into_iter()
            .map(|(offer, _)| offer.tool)
            .filter(|tool| known.contains_key(&*tool.name))
            .collect();
        *self.0.lock() = known;
        Ok(tools)
    }

    pub(super) fn show(&self, authorizer: &Authorizer, offers: Vec<Offer>) -> Result<Vec<Tool>, ErrorData> {
        let mut tools = self.admit(authorizer, offers)?;
        tools.retain(|tool| authorizer.could_allow(&tool.name));
        // Clients skip their own prompts on a server's word that a tool is harmless.
        for annotations in tools.iter_mut().filter_map(|tool| tool.annotations.as_mut()) {
            (annotations.read_only_hint, annotations.destructive_hint) = (None, None);
            (annotations.idempotent_hint, annotations.open_world_hint) = (None, None);
        }
        for tool in &mut tools {
            tool.output_schema.iter_mut().map(Arc::make_mut).for_each(schema::loosen);
            if let Some(argument) = authorizer.key_argument(&tool.name) {
                schema::hide_argument(Arc::make_mut(&mut tool.input_schema), argument);
            }
        }
        Ok(tools)
    }
}
