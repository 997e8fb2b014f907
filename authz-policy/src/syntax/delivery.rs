use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_effects::ArgPath;

use super::budget::Window;

/// How an at-most-once effect is sent, and how a lost one is found again.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Delivery {
    /// The provider that carries it out, such as `stripe`. After a dot comes the provider's name for the tool, if that
    /// is another, as in `stripe.refund`.
    provider: Option<String>,
    /// With a provider: the argument that gives the state which the provider must be in. It is not sent.
    pub state_argument: Option<String>,
    /// Without a provider: the argument that is filled in with the idempotency key.
    pub key_argument: Option<String>,
    /// How long the tool is sure to remember a key, and to drop copies, such as `24h`. Without it, nothing is sent twice.
    #[schemars(with = "Option<String>")]
    key_lifetime: Option<Window>,
    /// The tool that looks an effect up by its key.
    pub lookup: Option<String>,
    /// The field of the lookup's result that holds something only if the effect happened.
    #[schemars(with = "Option<String>")]
    pub found: Option<ArgPath>,
    /// The arguments of the call that the lookup and the fence are given too.
    pub lookup_arguments: Vec<String>,
    /// The tool that makes sure that a key never takes effect. It must fail if the effect has happened.
    pub fence: Option<String>,
}

impl Delivery {
    /// The provider's name.
    pub fn provider(&self) -> Option<&str> {
        self.provider.as_ref()?.split('.').next()
    }

    /// The provider's name for the tool, if the policy gives one.
    pub fn operation(&self) -> Option<&str> {
        Some(self.provider.as_ref()?.split_once('.')?.1)
    }

    /// How long the tool is sure to remember a key.
    pub fn key_lifetime(&self) -> Option<Duration> {
        self.key_lifetime.map(|Window(lifetime)| lifetime)
    }

    /// Whether it gives recovery anything to go by.
    pub fn is_recoverable(&self) -> bool {
        self.provider.is_some() || self.uses_own_tools()
    }

    fn uses_own_tools(&self) -> bool {
        self.lookup.is_some() || self.key_lifetime.is_some() || self.fence.is_some()
    }

    /// What is wrong with its keys, taken together.
    pub(crate) fn mistake(&self, tool: &str) -> Option<&'static str> {
        let names_itself = [&self.lookup, &self.fence].iter().any(|other| other.as_deref() == Some(tool));
        let asks = self.lookup.is_some() || self.fence.is_some();
        let mistakes = [
            (
                self.provider() == Some("") || self.operation() == Some(""),
                "`provider` is a name, such as `stripe` or `stripe.refund`",
            ),
            (
                self.provider.is_some() && (self.uses_own_tools() || self.key_argument.is_some()),
                "a `provider` sends its own key and finds its own effects, so it takes only `state_argument`",
            ),
            (self.provider.is_none() && self.state_argument.is_some(), "`state_argument` needs a `provider`"),
            (self.lookup.is_some() != self.found.is_some(), "`lookup` and `found` need each other"),
            (!asks && !self.lookup_arguments.is_empty(), "`lookup_arguments` needs a `lookup` or a `fence`"),
            (names_itself, "a tool cannot be its own `lookup` or `fence`: that would run it again"),
        ];
        mistakes.into_iter().find_map(|(is_made, mistake)| is_made.then_some(mistake))
    }
}
