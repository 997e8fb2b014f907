//! Each guarded request: get a permit, run exactly what was judged, and screen what comes back.

use agent_authz::{AsyncPermit, EffectStatus};
use rmcp::{ErrorData, ServerHandler, model::*};
use serde_json::{Value, json};

use super::{
    Context, Guarded,
    caller::{REFUSED, Stop, abandon},
    catalogue,
    output::{Ending, screen, screen_error, screen_question, screen_tool},
    question::Round,
};
use crate::{
    blocking::{blocking, internal},
    meta::{IDEMPOTENCY_KEY, TASK, TURN},
    policy::{COMPLETION, PROMPT},
    proxy::CUT_OFF,
};

const CANCELLED: &str = "The client cancelled it.";
const HELD_BACK: &str = "The tool's definition has changed or looks poisoned, and a person must review it.";

impl<S: ServerHandler> Guarded<S> {
    pub(super) async fn guard_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let failure = |text: String| CallToolResult::error(vec![ContentBlock::text(text)]);
        let Some(definition) = self.trusted_tool(&request.name, &context).await? else {
            return Ok(failure(format!("{REFUSED}\n{HELD_BACK}")).into());
        };
        let mut result = match self.run_tool(request, definition.output_schema.is_some(), context).await {
            Ok(result) => result,
            Err(Stop::Refused(refusal)) => failure(refusal),
            Err(Stop::Error(error)) if error.code == CUT_OFF => failure(error.message.into()),
            Err(Stop::Done(receipt)) => {
                let notice = "This exact call has run before, and did not run again. It returned:";
                let texts =
                    receipt.is_exact().then(|| notice.into()).into_iter().chain([receipt.seen().to_string()]);
                CallToolResult::success(texts.map(ContentBlock::text).collect())
            }
            Err(stop) => return stop.into_response(),
        };
        // Clients throw away a success that lacks the promised structure, and with it the notice in its place.
        if definition.output_schema.is_some() && result.structured_content.is_none() {
            result.is_error = Some(true);
        }
        Ok(result.into())
    }

    /// The tool's definition as it is now, unless it is held back. Each refusal is journaled.
    async fn trusted_tool(&self, name: &str, context: &Context) -> Result<Option<Tool>, ErrorData> {
        let offers = catalogue::read(&self.server, Some(name), context).await?;
        let offer = offers.iter().find(|offer| offer.tool.name == name);
        if let Some(offer) = offer.filter(|offer| self.catalogue.trusts(offer)) {
            return Ok(Some(offer.tool.clone()));
        }
        let (authorizer, catalogue) = (self.caller(context)?.authorizer, self.catalogue.clone());
        let (is_offered, name) = (offer.is_some(), name.to_owned());
        let vetted = blocking(move || {
            let refuse = |why: &str| authorizer.record_refusal("the tool list", why).map_err(internal);
            if !is_offered {
                let unknown = format!(
                    "there is no tool \"{}\"",
                    name.chars().take(256).collect::<String>().escape_debug()
                );
                return refuse(&unknown).and(Err(ErrorData::invalid_params(unknown, None)));
            }
            match catalogue.admit(&authorizer, offers)?.into_iter().find(|tool| tool.name == name) {
                None => refuse(&format!("{name:?}: {HELD_BACK}")).map(|()| None),
                trusted => Ok(trusted),
            }
        });
        vetted.await?
    }

    async fn run_tool(
        &self,
        mut request: CallToolRequestParams,
        has_schema: bool,
        context: Context,
    ) -> Result<CallToolResult, Stop> {
        let mut round =
            Round { state: request.request_state.take(), responses: request.input_responses.take() };
        let args = request.arguments.take().unwrap_or_default().into();
        let permit = self.caller(&context)?.permit(&request.name, args, &mut round, &context).await?;
        if permit.needs_commit() {
            return commit(permit, &context).await;
        }
        let Value::Object(args) = permit.call().args.clone() else {
            return Err(abandon(permit, "A hook left arguments that are not an object.").await);
        };
        (request.arguments, request.request_state, request.input_responses) =
            (Some(args), round.state, round.responses);
        let (permit, response) =
            run(permit, context, |context| self.server.call_tool(request, context)).await?;
        match response {
            CallToolResponse::Complete(result) => Ok(screen_tool(permit, result, has_schema).await?),
            CallToolResponse::InputRequired(question) => {
                Err(Stop::Question(screen_question(permit, question).await?))
            }
            _ => Err(unguardable().into()),
        }
    }

    pub(super) async fn guard_prompt(
        &self,
        mut request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, Stop> {
        let mut round =
            Round { state: request.request_state.take(), responses: request.input_responses.take() };
        let args = json!({"name": request.name, "arguments": request.arguments});
        let permit = self.permit_as_given(PROMPT, args, &mut round, &context).await?;
        (request.request_state, request.input_responses) = (round.state, round.responses);
        let (permit, response) =
            run(permit, context, |context| self.server.get_prompt(request, context)).await?;
        match response {
            GetPromptResponse::Complete(result) => Ok(screen(permit, Ending::Ok, result).await?.into()),
            GetPromptResponse::InputRequired(question) => Ok(screen_question(permit, question).await?.into()),
            _ => Err(unguardable().into()),
        }
    }

    pub(super) async fn guard_completion(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, Stop> {
        let args = json!({"ref": request.r#ref, "argument": request.argument, "context": request.context});
        let permit = self.permit_as_given(COMPLETION, args, &mut Round::default(), &context).await?;
        let (permit, mut result) =
            run(permit, context, |context| self.server.complete(request, context)).await?;
        result.completion.values = screen(permit, Ending::Ok, result.completion.values).await?;
        Ok(result)
    }

    /// For requests that are sent on as they came, so that rewritten arguments would not be the ones that run.
    pub(super) async fn permit_as_given(
        &self,
        tool: &str,
        args: Value,
        round: &mut Round,
        context: &Context,
    ) -> Result<AsyncPermit, Stop> {
        let permit = self.caller(context)?.permit(tool, args.clone(), round, context).await?;
        if permit.call().args != args {
            return Err(abandon(
                permit,
                "Only a tool call can take a withheld value or be changed by a hook.",
            )
            .await);
        }
        Ok(permit)
    }
}

/// The tool's provider carries the call out, and the server never sees it.
async fn commit(permit: AsyncPermit, context: &Context) -> Result<CallToolResult, Stop> {
    if context.ct.is_cancelled() {
        return Err(abandon(permit, CANCELLED).await);
    }
    let committed = permit
        .commit()
        .await
        .map_err(|error| internal(format!("The call may have taken effect: {error}")))?;
    let content = vec![ContentBlock::text(committed.seen().to_string())];
    Ok(if committed.status() == EffectStatus::Done {
        CallToolResult::success(content)
    } else {
        CallToolResult::error(content)
    })
}

pub(super) async fn run<T, F>(
    permit: AsyncPermit,
    mut context: Context,
    serve: impl FnOnce(Context) -> F,
) -> Result<(AsyncPermit, T), Stop>
where
    F: Future<Output = Result<T, ErrorData>>,
{
    let cancellation = context.ct.clone();
    if cancellation.is_cancelled() {
        return Err(abandon(permit, CANCELLED).await);
    }
    context.meta.retain(|key, _| ![IDEMPOTENCY_KEY, TASK, TURN].contains(&key.as_str()));
    if let Some(key) = &permit.call().idempotency_key {
        context.meta.insert(IDEMPOTENCY_KEY.into(), key.as_str().into());
    }
    match serve(context).await {
        Ok(response) => Ok((permit, response)),
        Err(error) => Err(screen_error(permit, error, cancellation.is_cancelled()).await.into()),
    }
}

/// The permit is dropped, so the outcome is unknown.
pub(super) fn unguardable() -> ErrorData {
    internal("The server answered with a task, or another kind of result that cannot be guarded.")
}
