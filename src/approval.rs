//! Questions for a person, and their answers.

use std::{sync::Arc, time::SystemTime};

use authz_policy::{Reason, eval::Assessment};
use cap_pattern::Pattern;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::wording;

/// A question for a person. It is for display only: [`resolve`](crate::Authorizer::resolve) takes just its id.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub(crate) id: String,
    pub(crate) tool: Arc<str>,
    pub(crate) args: Value,
    #[serde(rename = "reasons", serialize_with = "serialize_reasons")]
    pub(crate) assessment: Assessment,
    /// Whether the call holds a withheld value or a secret, which a reason could then quote.
    #[serde(skip)]
    pub(crate) is_confidential: bool,
    pub(crate) suggested_rules: Vec<Pattern>,
    pub(crate) expires: SystemTime,
}

fn serialize_reasons<S: Serializer>(assessment: &Assessment, serializer: S) -> Result<S::Ok, S::Error> {
    assessment.reasons().serialize(serializer)
}

impl Request {
    /// What to pass to `resolve`, once.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments, as the model gave them.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// What an approval would waive. These are for people: they may quote a withheld value.
    pub fn reasons(&self) -> &[Reason] {
        self.assessment.reasons()
    }

    /// The narrowest `allow` rules for the capabilities that no rule matched. [`Answer::as_rule`] adopts them
    /// for the session; add them to the policy to keep them.
    pub fn suggested_rules(&self) -> &[Pattern] {
        &self.suggested_rules
    }

    /// When it can no longer be answered.
    pub fn expires(&self) -> SystemTime {
        self.expires
    }

    /// Text to return as the tool's result if nobody can be asked now. It never shows a withheld value.
    pub fn for_model(&self) -> String {
        let assessment = wording::presentable(self.assessment.clone(), self.is_confidential);
        wording::for_model("This call needs the user's approval, and did not run.", &assessment)
    }
}

/// A person's answer to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub(crate) choice: Choice,
    by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Refuse,
    Once,
    ForSession,
    AsRule,
}

impl Answer {
    /// No.
    pub fn refuse() -> Answer {
        Answer { choice: Choice::Refuse, by: None }
    }

    /// Yes, this time. It vouches for nothing.
    pub fn once() -> Answer {
        Answer { choice: Choice::Once, by: None }
    }

    /// Yes, and again whenever this tool has these arguments in this session. It also vouches for the call's targets.
    pub fn for_session() -> Answer {
        Answer { choice: Choice::ForSession, by: None }
    }

    /// Yes, and the request's [suggested rules](Request::suggested_rules) hold for the rest of the session.
    pub fn as_rule() -> Answer {
        Answer { choice: Choice::AsRule, by: None }
    }

    /// Who answered, for the journal.
    #[must_use]
    pub fn by(self, person: impl Into<String>) -> Answer {
        Answer { by: Some(person.into()), ..self }
    }

    pub(crate) fn decider(&self) -> &str {
        self.by.as_deref().unwrap_or("the user")
    }
}
