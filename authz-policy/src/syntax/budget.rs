use std::{fmt, time::Duration};

use cap_pattern::Pattern;
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{
        Error, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use tool_effects::ArgPath;

use super::{condition::When, shapes::List};

/// A limit on how many calls, or how much of an amount, may be used.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Quota {
    /// Capability patterns.
    pub(crate) on: List<Pattern>,
    /// A call is charged only under this condition.
    pub(crate) when: Option<When>,
    /// The most that may be used.
    pub(crate) limit: f64,
    /// The argument that is the amount. Without it, each matching command, recipient, host or file counts 1.
    #[schemars(with = "Option<String>")]
    pub(crate) amount: Option<ArgPath>,
    /// A sliding window, such as `1h`. Without it, the limit is for good.
    #[schemars(with = "Option<String>")]
    pub(crate) per: Option<Window>,
    /// Who shares the count.
    #[serde(default)]
    pub(crate) scope: Sharers,
    /// Shown with a refusal: why, and what to do instead.
    pub(crate) because: Option<String>,
}

/// Which calls are the same effect.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Once {
    /// The arguments that identify the effect. Without a list, all do.
    #[schemars(with = "Vec<String>")]
    pub(crate) by: List<ArgPath>,
    /// Whose calls are compared.
    pub(crate) scope: Sharers,
    /// How long after an effect the same call is a new one, such as `24h`. A scope wider than the session needs it.
    #[schemars(with = "Option<String>")]
    pub(crate) window: Option<Window>,
}

impl Once {
    /// The arguments that identify the effect. If there are none, all do.
    pub fn arguments(&self) -> &[ArgPath] {
        &self.by
    }

    /// How long after an effect the same call is a new one.
    pub fn window(&self) -> Option<Duration> {
        self.window.map(|Window(length)| length)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sharers {
    /// One session, with all that it delegates to.
    #[default]
    Session,
    /// Every session of one agent.
    Agent,
    /// Every session on the ledger.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Window(pub(crate) Duration);

impl TryFrom<String> for Window {
    type Error = String;

    fn try_from(text: String) -> Result<Window, String> {
        let length = humantime::parse_duration(&text).ok().filter(|length| length.as_millis() > 0);
        length
            .map(Window)
            .ok_or_else(|| format!("`{text}` is not a length of time, such as `90s`, `1h` or `7d`"))
    }
}

/// `true`, the arguments that identify the effect, or a table.
#[derive(Debug, Default)]
pub(crate) struct OnceKey(pub(crate) Option<Once>);

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes `OnceKey` in the schema")]
pub(crate) enum OnceForms {
    Switch(bool),
    Arguments(Vec<String>),
    Table(Once),
}

impl<'de> Deserialize<'de> for OnceKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyForm;

        impl<'de> Visitor<'de> for AnyForm {
            type Value = Option<Once>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`true`, a list of arguments, or a table")
            }

            fn visit_bool<E: Error>(self, is_once: bool) -> Result<Option<Once>, E> {
                Ok(is_once.then(Once::default))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, by: A) -> Result<Option<Once>, A::Error> {
                List::deserialize(SeqAccessDeserializer::new(by))
                    .map(|by| Some(Once { by, ..Once::default() }))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Option<Once>, A::Error> {
                Once::deserialize(MapAccessDeserializer::new(table)).map(Some)
            }
        }

        deserializer.deserialize_any(AnyForm).map(OnceKey)
    }
}
