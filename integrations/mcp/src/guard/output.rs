//! A server's result goes to the authorizer piece by piece, and what the model may see goes back in its place.

use agent_authz::{AsyncPermit, Outcome, Part};
use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData,
    model::{
        CallToolResult, ContentBlock, GetPromptResult, InputRequiredResult, PromptMessage,
        ReadResourceResult, ResourceContents, Role,
    },
};
use serde_json::Value;

use super::schema::differ_only_in_texts;
use crate::{blocking::internal, proxy::CUT_OFF};

pub(super) enum Piece<'a> {
    Text(&'a mut String),
    /// It goes as JSON, so that it is not taken for the continuation of a text.
    Uri(&'a mut String),
    Json(&'a mut Value),
    Base64 {
        media_type: &'a str,
        data: &'a mut String,
    },
}

impl Piece<'_> {
    fn read(&self) -> Part {
        match self {
            Piece::Text(text) => text.as_str().into(),
            Piece::Uri(uri) => Value::from(uri.as_str()).into(),
            Piece::Json(json) => Value::clone(json).into(),
            Piece::Base64 { media_type, data } => match BASE64_STANDARD.decode(data.as_bytes()) {
                Ok(bytes) if is_text(media_type, &bytes) => {
                    String::from_utf8_lossy(&bytes).into_owned().into()
                }
                Ok(bytes) => Part::Opaque { media_type: media_type.to_string(), bytes },
                Err(_) => data.as_str().into(),
            },
        }
    }

    /// False if the part is of another kind.
    fn write(self, part: &Part) -> bool {
        match (self, part) {
            (Piece::Text(text), Part::Text(seen)) | (Piece::Uri(text), Part::Json(Value::String(seen))) => {
                text.clone_from(seen)
            }
            (Piece::Base64 { data, .. }, Part::Text(seen)) => match BASE64_STANDARD.decode(data.as_bytes()) {
                // Text in another encoding keeps its bytes, unless something was found in it.
                Ok(bytes) if String::from_utf8_lossy(&bytes) == *seen => {}
                Ok(_) => *data = BASE64_STANDARD.encode(seen),
                Err(_) => data.clone_from(seen),
            },
            (Piece::Json(json), Part::Json(seen)) => json.clone_from(seen),
            (Piece::Base64 { data, .. }, Part::Opaque { bytes, .. }) => *data = BASE64_STANDARD.encode(bytes),
            _ => return false,
        }
        true
    }
}

fn is_text(media_type: &str, bytes: &[u8]) -> bool {
    media_type.starts_with("text/") || str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'))
}

pub(super) trait Output {
    /// All of it that a client may show to a model.
    fn pieces(&mut self) -> Vec<Piece<'_>>;

    /// Puts `notice` in place of all of it.
    fn replace(&mut self, notice: String);
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Ok,
    Failed,
    Unknown,
}

fn outcome(ending: Ending, output: &mut impl Output) -> Outcome {
    let mut parts: Vec<_> = output.pieces().iter().map(Piece::read).collect();
    let first = if parts.is_empty() { "".into() } else { parts.remove(0) };
    let outcome = match ending {
        Ending::Ok => Outcome::ok(first),
        Ending::Failed => Outcome::failed(first),
        Ending::Unknown => Outcome::unknown().and(first),
    };
    parts.into_iter().fold(outcome, Outcome::and)
}

/// Finishes the permit with `output`, and returns what may be shown of it.
pub(super) async fn screen<T: Output>(
    permit: AsyncPermit,
    ending: Ending,
    mut output: T,
) -> Result<T, ErrorData> {
    let seen = permit.finish(outcome(ending, &mut output)).await;
    let seen =
        seen.map_err(|error| internal(format!("The call ran, but its result is kept back: {error}")))?;
    let pieces = output.pieces();
    let keeps_its_shape = match pieces.len() {
        _ if seen.handle().is_some() => false,
        0 => seen.to_string().is_empty(),
        count => {
            count == seen.parts().len()
                && pieces.into_iter().zip(seen.parts()).all(|(piece, part)| piece.write(part))
        }
    };
    if !keeps_its_shape {
        output.replace(seen.to_string());
    }
    Ok(output)
}

/// An error's words reach the model too.
pub(super) async fn screen_error(permit: AsyncPermit, error: ErrorData, was_cancelled: bool) -> ErrorData {
    let ending = if was_cancelled || error.code == CUT_OFF { Ending::Unknown } else { Ending::Failed };
    let failure = Failure { message: error.message.into(), data: error.data };
    let screened = screen(permit, ending, failure).await;
    screened.map_or_else(|error| error, |Failure { message, data }| ErrorData::new(error.code, message, data))
}

/// A server that wants more input has not succeeded. The retry is checked as a call of its own.
pub(super) async fn screen_question(
    permit: AsyncPermit,
    question: InputRequiredResult,
) -> Result<InputRequiredResult, ErrorData> {
    let requests = serde_json::to_value(&question.input_requests).map_err(internal)?;
    let screened = screen(permit, Ending::Failed, requests).await?;
    let requests = serde_json::from_value(screened.clone())
        .map_err(|_| internal(format!("The server's request for input is kept back: {screened}")))?;
    Ok(InputRequiredResult::new(requests, question.request_state))
}

pub(super) async fn screen_tool(
    permit: AsyncPermit,
    mut result: CallToolResult,
    has_schema: bool,
) -> Result<CallToolResult, ErrorData> {
    let ending = if result.is_error == Some(true) { Ending::Failed } else { Ending::Ok };
    let promised = result.structured_content.as_ref().filter(|_| has_schema).cloned();
    let mirror = Mirror::take(&mut result);
    let mut result = screen(permit, ending, result).await?;
    if let Some(mirror) = mirror {
        result.structured_content = sole_text(&result).and_then(|text| mirror.of(text));
    }
    let is_misshapen =
        |seen: &mut Value| promised.is_some_and(|promised| !differ_only_in_texts(&promised, seen));
    if let Some(seen) = result.structured_content.take_if(is_misshapen) {
        let notice =
            format!("The call ran, but its redacted result does not fit the tool's output schema: {seen}");
        result.content.push(ContentBlock::text(notice));
    }
    Ok(result)
}

/// The texts and the structure of a result that no client gets.
pub(crate) fn outcome_of(mut result: CallToolResult) -> Outcome {
    Mirror::take(&mut result);
    let ending = if result.is_error == Some(true) { Ending::Failed } else { Ending::Ok };
    outcome(ending, &mut result)
}

/// Structured content that only repeats the text. It is made again from what may be shown, so that a result is
/// scanned, parsed and withheld once.
enum Mirror {
    Parsed,
    Field(String),
}

impl Mirror {
    fn take(result: &mut CallToolResult) -> Option<Mirror> {
        let (text, structured) = (sole_text(result)?, result.structured_content.as_ref()?);
        let field =
            structured.as_object().and_then(|fields| fields.keys().next()).cloned().map(Mirror::Field);
        let mirror = field
            .into_iter()
            .chain([Mirror::Parsed])
            .find(|way| way.of(text).as_ref() == Some(structured))?;
        result.structured_content = None;
        Some(mirror)
    }

    fn of(&self, text: &str) -> Option<Value> {
        match self {
            Mirror::Parsed => serde_json::from_str(text).ok(),
            Mirror::Field(name) => Some(serde_json::json!({name: text})),
        }
    }
}

fn sole_text(result: &CallToolResult) -> Option<&str> {
    if let [ContentBlock::Text(block)] = result.content.as_slice() { Some(&block.text) } else { None }
}

fn block(block: &mut ContentBlock) -> Vec<Piece<'_>> {
    match block {
        ContentBlock::Text(block) => vec![Piece::Text(&mut block.text)],
        ContentBlock::Image(image) => {
            vec![Piece::Base64 { media_type: &image.mime_type, data: &mut image.data }]
        }
        ContentBlock::Audio(audio) => {
            vec![Piece::Base64 { media_type: &audio.mime_type, data: &mut audio.data }]
        }
        ContentBlock::Resource(embedded) => contents(&mut embedded.resource),
        ContentBlock::ResourceLink(link) => {
            let texts = [&mut link.uri, &mut link.name].into_iter().chain(&mut link.title);
            texts.chain(&mut link.description).map(Piece::Text).collect()
        }
        unknown => {
            *unknown = ContentBlock::text(UNKNOWN_KIND);
            Vec::new()
        }
    }
}

const UNKNOWN_KIND: &str = "[content of an unknown kind]";

fn contents(contents: &mut ResourceContents) -> Vec<Piece<'_>> {
    match contents {
        ResourceContents::TextResourceContents { text, uri, .. } => vec![Piece::Text(text), Piece::Uri(uri)],
        ResourceContents::BlobResourceContents { blob, mime_type, uri, .. } => {
            let media_type = mime_type.as_deref().unwrap_or("application/octet-stream");
            vec![Piece::Base64 { media_type, data: blob }, Piece::Uri(uri)]
        }
        unknown => {
            *unknown = ResourceContents::text(UNKNOWN_KIND, "");
            Vec::new()
        }
    }
}

impl Output for CallToolResult {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        self.content
            .iter_mut()
            .flat_map(block)
            .chain(self.structured_content.as_mut().map(Piece::Json))
            .collect()
    }

    fn replace(&mut self, notice: String) {
        (self.content, self.structured_content, self.meta) = (vec![ContentBlock::text(notice)], None, None);
    }
}

impl Output for ReadResourceResult {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        self.contents.iter_mut().flat_map(contents).collect()
    }

    fn replace(&mut self, notice: String) {
        *self = ReadResourceResult::new(vec![ResourceContents::text(notice, "about:blank")]);
    }
}

impl Output for GetPromptResult {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        let messages = self.messages.iter_mut().flat_map(|message| block(&mut message.content));
        messages.chain(self.description.as_mut().map(Piece::Text)).collect()
    }

    fn replace(&mut self, notice: String) {
        *self = GetPromptResult::new(vec![PromptMessage::new_text(Role::User, notice)]);
    }
}

impl Output for Vec<String> {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        self.iter_mut().map(Piece::Text).collect()
    }

    fn replace(&mut self, _: String) {
        self.clear();
    }
}

impl Output for Value {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        vec![Piece::Json(self)]
    }

    fn replace(&mut self, notice: String) {
        *self = notice.into();
    }
}

struct Failure {
    message: String,
    data: Option<Value>,
}

impl Output for Failure {
    fn pieces(&mut self) -> Vec<Piece<'_>> {
        [Piece::Text(&mut self.message)].into_iter().chain(self.data.as_mut().map(Piece::Json)).collect()
    }

    fn replace(&mut self, notice: String) {
        *self = Failure { message: notice, data: None };
    }
}
