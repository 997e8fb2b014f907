//! What scanning makes of results and of outgoing arguments.

use std::borrow::Cow;

use content_scan::{Aliaser, Class, Counters, Scanner, Summary};
use fava_graph::{Evidence, Labelling};
use ifc_lattice::Mark;
use serde_json::Value;

use crate::{Call, Reason, ReasonKind, Verdict};

/// The policy's scanners. Clones are cheap, and share their counters.
#[derive(Clone, Debug)]
pub struct Screen {
    pub(crate) results: Scanner,
    pub(crate) outgoing: Scanner,
    /// Whether a finding in outgoing arguments does more than label the call.
    pub(crate) filters_outgoing: bool,
    pub(crate) labels_every_secret: bool,
    /// For what is quoted in the journal and in denials. No profile turns it off.
    pub(crate) secrets: Scanner,
}

/// What scanning a call's arguments came to.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Screening {
    /// A label for each class of finding.
    pub labels: Vec<Labelling>,
    /// The arguments, if some finding was replaced.
    pub args: Option<Value>,
    /// Why the call may not send them.
    pub refusal: Option<Reason>,
}

impl Screen {
    /// The same, with one session's aliases.
    #[must_use]
    pub fn with_aliaser(self, aliaser: Aliaser) -> Screen {
        Screen {
            results: self.results.with_aliaser(aliaser.clone()),
            outgoing: self.outgoing.with_aliaser(aliaser),
            ..self
        }
    }

    /// The scanner for results.
    pub fn results(&self) -> &Scanner {
        &self.results
    }

    /// Whether a result with no label from [`results`](Self::results) is sure to hold no secret.
    pub fn labels_every_secret(&self) -> bool {
        self.labels_every_secret
    }

    /// The totals for results and outgoing arguments.
    pub fn counters(&self) -> Counters {
        self.results.counters()
    }

    /// The scanner that redacts secrets whatever the profiles say, for text that is to be kept or quoted.
    pub fn secrets(&self) -> &Scanner {
        &self.secrets
    }

    /// `text` without its secrets.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let filtered = self.secrets.filter(text).ok().and_then(|filtered| filtered.into_content().ok());
        filtered.unwrap_or("[text that could not be scanned]".into())
    }

    /// The labels that these findings call for.
    pub fn labels(found: &Summary) -> Vec<Labelling> {
        let label = |(class, mark)| {
            let (category, _) = found.iter().find(|(category, _)| category.class() == class)?;
            Some(Labelling::new(mark, Evidence::note(format!("scanning found `{category}`"))))
        };
        [(Class::Secret, Mark::Secret), (Class::Pii, Mark::Pii), (Class::Content, Mark::Untrusted)]
            .into_iter()
            .filter_map(label)
            .collect()
    }

    /// Scans the arguments of a call that may send something. Its recipients are where it goes, not what it says.
    #[inline]
    pub fn outgoing(&self, call: &Call<'_>) -> Option<Box<Screening>> {
        let all = call.args().as_object().filter(|_| call.may_send())?;
        Some(Box::new(self.screen_outgoing(call, all)))
    }

    fn screen_outgoing(&self, call: &Call<'_>, all: &serde_json::Map<String, Value>) -> Screening {
        let is_addressing = |name: &String| call.tool.is_some_and(|tool| tool.addressing.contains(name));
        let (mut kept, said) =
            all.clone().into_iter().partition::<serde_json::Map<_, _>, _>(|(name, _)| is_addressing(name));
        let refusing =
            |cause: String| Some(Reason::new(Verdict::Deny, ReasonKind::Content, &call.itself, cause));
        let filtered = match self.outgoing.filter_json(said.into()) {
            Ok(filtered) => filtered,
            Err(error) => return Screening { refusal: refusing(error.to_string()), ..Screening::default() },
        };
        let (is_clean, labels) = (filtered.summary().is_empty(), Screen::labels(filtered.summary()));
        match filtered.into_content() {
            Err(blocked) => Screening { labels, args: None, refusal: refusing(blocked.to_string()) },
            Ok(Value::Object(said)) if self.filters_outgoing && !is_clean => {
                kept.extend(said);
                Screening { labels, args: Some(kept.into()), refusal: None }
            }
            Ok(_) => Screening { labels, ..Screening::default() },
        }
    }
}
