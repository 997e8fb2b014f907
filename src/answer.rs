use cap_pattern::Pattern;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Scope;

/// A person's answer to a [`Request`](crate::Request).
///
/// In JSON it is `{"choice": "once"}`, with `by`, `message` and `args` if it has them. The other choices are `refuse`,
/// `for_session`, `as_rule`, `trust_source`, and the `choice` of one of the request's offers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub(crate) choice: Choice,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) args: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Choice {
    Refuse,
    Once,
    ForSession,
    AsRule,
    #[serde(rename = "trust_source")]
    TrustSources,
    Adopt(Scope, Vec<Pattern>),
    LetThrough(Vec<Pattern>),
}

impl Answer {
    pub(crate) fn of(choice: Choice) -> Answer {
        Answer { choice, by: None, message: None, args: None }
    }

    /// No.
    pub fn refuse() -> Answer {
        Answer::of(Choice::Refuse)
    }

    /// Yes, this time. It vouches for nothing.
    pub fn once() -> Answer {
        Answer::of(Choice::Once)
    }

    /// Yes, and again whenever this tool has these arguments in this session. It also vouches for the call's targets.
    pub fn for_session() -> Answer {
        Answer::of(Choice::ForSession)
    }

    /// Yes, and the request's [suggested rules](crate::Request::suggested_rules) hold for the rest of the session.
    pub fn as_rule() -> Answer {
        Answer::of(Choice::AsRule)
    }

    /// As [`for_session`](Answer::for_session), and the sender, file or site that the request's first
    /// [offer](crate::Request::offers) names vouches for what it says for the rest of the session.
    pub fn trust_source() -> Answer {
        Answer::of(Choice::TrustSources)
    }

    /// Who answered, for the journal.
    #[must_use]
    pub fn by(self, person: impl Into<String>) -> Answer {
        Answer { by: Some(person.into()), ..self }
    }

    /// Words for the model, which it gets with the refusal or after the call's result. They vouch for nothing and
    /// ask for nothing: pass them to [`user_said`](crate::Authorizer::user_said) as well if they should.
    #[must_use]
    pub fn message(self, text: impl Into<String>) -> Answer {
        Answer { message: Some(text.into()), ..self }
    }

    /// Approves the call with these arguments in place of the model's, and tells the model so. The call is judged
    /// anew: a denial stands, and a reason that the request did not show asks again.
    #[must_use]
    pub fn with_args(self, args: Value) -> Answer {
        Answer { args: Some(args), ..self }
    }

    pub(crate) fn decider(&self) -> &str {
        self.by.as_deref().unwrap_or("the user")
    }
}
