//! Questions for a person, and their answers.

use std::{fmt, sync::Arc, time::SystemTime};

use authz_policy::{Reason, eval::Assessment};
use authz_provenance::Source;
use cap_pattern::Pattern;
use content_scan::printable;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Scope, wording};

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
    pub(crate) offers: Vec<Offer>,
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

    /// The ways to approve it so that the same question does not come again, the most useful first. None covers an
    /// interpreter's code, a destructive form of the command, a home folder or what an `ask` rule names.
    pub fn offers(&self) -> &[Offer] {
        &self.offers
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

/// The question, for a terminal or a dialog: the call with its long values shortened, and a line for each reason.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", printable(&self.tool), printable(&wording::shortened(&self.args).to_string()))?;
        self.reasons().iter().try_for_each(|reason| write!(f, "\n- {}", printable(&reason.to_string())))
    }
}

/// A lasting approval that a [`Request`] offers. It displays as what it allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Offer {
    allows: String,
    gives_up: String,
    #[serde(skip)]
    choice: Choice,
}

impl Offer {
    pub(crate) fn trust_sources(sources: &[Source]) -> Offer {
        let names: Vec<_> = sources.iter().map(Source::to_string).collect();
        let mut risks: Vec<_> = sources.iter().map(Source::risk).collect();
        risks.dedup();
        Offer {
            allows: format!("Trust {} for this session.", names.join(", and ")),
            gives_up: format!(
                "The targets of what you ask for can then be picked by {}.",
                risks.join(", and by ")
            ),
            choice: Choice::TrustSources,
        }
    }

    pub(crate) fn trust_values() -> Offer {
        Offer {
            allows: "Trust these values for this session.".into(),
            gives_up: "Whatever you ask for can then be done to them, with any content.".into(),
            choice: Choice::ForSession,
        }
    }

    pub(crate) fn rules(scope: Scope, rules: &[Pattern]) -> Offer {
        Offer {
            allows: format!("Allow {} for this {scope}.", quoted(rules)),
            gives_up: "Later calls that match are not shown to you, unless they look destructive.".into(),
            choice: Choice::Adopt(scope, rules.into()),
        }
    }

    pub(crate) fn let_through(commands: Vec<Pattern>) -> Offer {
        Offer {
            allows: format!("Let {} reach its usual hosts for this session.", quoted(&commands)),
            gives_up: "What the session has read could go there in its arguments.".into(),
            choice: Choice::LetThrough(commands),
        }
    }

    /// How long it lasts.
    pub fn scope(&self) -> Scope {
        if let Choice::Adopt(scope, _) = self.choice { scope } else { Scope::Session }
    }

    /// The protection that accepting it gives up, as a sentence.
    pub fn gives_up(&self) -> &str {
        &self.gives_up
    }

    /// The answer that approves the call, and accepts this offer.
    pub fn accept(&self) -> Answer {
        Answer { choice: self.choice.clone(), by: None }
    }
}

fn quoted(rules: &[Pattern]) -> String {
    Vec::from_iter(rules.iter().map(|rule| format!("`{rule}`"))).join(", ")
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.allows))
    }
}

/// A person's answer to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub(crate) choice: Choice,
    by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Refuse,
    Once,
    ForSession,
    AsRule,
    TrustSources,
    Adopt(Scope, Vec<Pattern>),
    LetThrough(Vec<Pattern>),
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

    /// As [`for_session`](Answer::for_session), and the sender, file or site that the request's first
    /// [offer](Request::offers) names vouches for what it says for the rest of the session.
    pub fn trust_source() -> Answer {
        Answer { choice: Choice::TrustSources, by: None }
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
