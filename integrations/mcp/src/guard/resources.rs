//! Reading and watching resources. A server may answer with others than the one that was asked for.

use std::mem::take;

use agent_authz::{AsyncPermit, Outcome};
use rmcp::{ServerHandler, model::*};

use super::{
    Caller, Context, Guarded,
    caller::Stop,
    output::{Ending, screen, screen_question},
    question::Round,
    requests::{run, unguardable},
};
use crate::blocking::internal;
use crate::policy::{RESOURCE, names_a_file_or_host, resource_arguments};

impl<S: ServerHandler> Guarded<S> {
    pub(super) async fn guard_resource(
        &self,
        mut request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, Stop> {
        let mut round =
            Round { state: request.request_state.take(), responses: request.input_responses.take() };
        let uri = request.uri.clone();
        let permit = self.permit_to_read(&uri, &mut round, &context).await?;
        (request.request_state, request.input_responses) = (round.state, round.responses);
        let read = |context| self.server.read_resource(request, context);
        let (permit, mut result) = match run(permit, context.clone(), read).await? {
            (permit, ReadResourceResponse::Complete(result)) => (permit, result),
            (permit, ReadResourceResponse::InputRequired(question)) => {
                return Ok(screen_question(permit, question).await?.into());
            }
            _ => return Err(unguardable().into()),
        };
        // A copy from a cache would reach a model without its labels.
        (result.ttl_ms, result.cache_scope) = (None, None);
        let is_another =
            |content: &ResourceContents| uri_of(content) != uri && names_a_file_or_host(uri_of(content));
        let others: Vec<_>;
        (others, result.contents) = take(&mut result.contents).into_iter().partition(is_another);
        let mut result = screen(permit, Ending::Ok, result).await?;
        for content in others {
            result.contents.extend(self.judge(content, &context).await?);
        }
        Ok(result.into())
    }

    /// What may be shown of a content that was not asked for. Nobody is asked about it.
    async fn judge(
        &self,
        content: ResourceContents,
        context: &Context,
    ) -> Result<Vec<ResourceContents>, Stop> {
        let caller = Caller { approves: false, ..self.caller(context)? };
        let permitted = match resource_arguments(uri_of(&content)) {
            Ok(args) => caller.permit(RESOURCE, args, &mut Round::default(), context).await,
            Err(why) => Err(caller.refuse(why.into()).await),
        };
        match permitted {
            Ok(permit) => {
                Ok(screen(permit, Ending::Ok, ReadResourceResult::new(vec![content])).await?.contents)
            }
            Err(Stop::Refused(why)) => Ok(vec![ResourceContents::text(
                format!("One of the contents is left out.\n{why}"),
                "about:blank",
            )]),
            Err(stop) => Err(stop),
        }
    }

    /// Watching a resource needs leave to read it.
    pub(super) async fn guard_watch(&self, uri: &str, context: &Context) -> Result<(), Stop> {
        let permit = self.permit_to_read(uri, &mut Round::default(), context).await?;
        permit.finish(Outcome::ok("")).await.map_err(internal)?;
        Ok(())
    }

    async fn permit_to_read(
        &self,
        uri: &str,
        round: &mut Round,
        context: &Context,
    ) -> Result<AsyncPermit, Stop> {
        match resource_arguments(uri) {
            Ok(args) => self.permit_as_given(RESOURCE, args, round, context).await,
            Err(why) => Err(self.caller(context)?.refuse(why.into()).await),
        }
    }
}

fn uri_of(content: &ResourceContents) -> &str {
    match content {
        ResourceContents::TextResourceContents { uri, .. }
        | ResourceContents::BlobResourceContents { uri, .. } => uri,
        _ => "about:blank",
    }
}
