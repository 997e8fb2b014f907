//! What reaches the model outside tool calls: the prompt and documents. These functions wait for the store.

use std::{collections::HashMap, sync::Arc};

use agent_authz::{Authorizer, Error, Label};
use parking_lot::Mutex;
use rig_core::{
    completion::Document,
    message::{AssistantContent, Message, UserContent},
};

/// Records a prompt, and returns what the model may see of it.
pub(crate) fn hear(authz: &Authorizer, mut prompt: Message, trusted: bool) -> Result<Message, Error> {
    let Message::User { content } = &mut prompt else {
        return observe(authz, "a prompt that is not the user's turn").map(|_| prompt);
    };
    for part in content {
        match part {
            UserContent::Text(words) if trusted => authz.user_said(&words.text)?,
            UserContent::Text(words) => words.text = observe(authz, &words.text)?,
            _ => drop(observe(authz, "an attachment")?),
        }
    }
    Ok(prompt)
}

/// The text of a turn that calls no tool. That is what the user sees, and may say yes to.
pub(crate) fn reply(turn: &[AssistantContent]) -> Option<String> {
    let texts = turn
        .iter()
        .filter_map(|part| if let AssistantContent::Text(words) = part { Some(&*words.text) } else { None });
    let calls_a_tool = turn.iter().any(|part| matches!(part, AssistantContent::ToolCall(_)));
    (!calls_a_tool).then(|| texts.collect::<Vec<_>>().join("\n"))
}

fn observe(authz: &Authorizer, text: &str) -> Result<String, Error> {
    Ok(authz.observe(Label::UNTRUSTED, text)?.to_string())
}

/// rig sends a run's documents again with each model call, but one record in each session is enough.
#[derive(Clone, Debug, Default)]
pub(crate) struct Documents(Arc<Mutex<HashMap<(String, String), String>>>);

impl Documents {
    /// Records those that are new, and returns what the model may see of them all.
    pub(crate) fn screen(
        &self,
        authz: &Authorizer,
        mut documents: Vec<Document>,
    ) -> Result<Vec<Document>, Error> {
        let mut known = self.0.lock();
        for Document { id, text, additional_props } in &mut documents {
            // rig shows the model all of these.
            for text in [id, text].into_iter().chain(additional_props.values_mut()) {
                let key = (authz.session_id().to_owned(), std::mem::take(text));
                *text = known.get(&key).cloned().map_or_else(|| observe(authz, &key.1), Ok)?;
                known.insert(key, text.clone());
            }
        }
        Ok(documents)
    }
}
