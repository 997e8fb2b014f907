//! The options that name a model.

use std::{env, time::Duration};

use agent_authz_models::{Endpoint, Protocol};
use anyhow::Context;
use clap::ValueEnum;

const HEADING: &str = "A model";

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("backend").args(["endpoint", "model_command"]))]
pub(crate) struct ModelOptions {
    /// A command that reads a request on standard input and prints the answer, such as 'claude -p'.
    #[arg(long, value_name = "CMD", help_heading = HEADING)]
    model_command: Option<String>,
    /// The base URL of a chat model.
    #[arg(long, value_name = "URL", requires = "model", help_heading = HEADING)]
    endpoint: Option<String>,
    /// The model's name there.
    #[arg(long, value_name = "NAME", requires = "endpoint", help_heading = HEADING)]
    model: Option<String>,
    /// The interface that the endpoint offers. By default, openai.
    #[arg(long, value_enum, requires = "endpoint", help_heading = HEADING)]
    protocol: Option<Interface>,
    /// The environment variable that holds the API key. By default, no key is sent.
    #[arg(long, value_name = "VARIABLE", requires = "endpoint", help_heading = HEADING)]
    api_key_env: Option<String>,
    /// How many tokens the answer may take. By default, 8192.
    #[arg(long, value_name = "N", requires = "endpoint", help_heading = HEADING)]
    max_tokens: Option<u32>,
    /// How long to wait for the answer, such as `90s`. By default, a minute.
    #[arg(long, value_name = "TIME", requires = "backend", help_heading = HEADING)]
    model_timeout: Option<humantime::Duration>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Interface {
    Openai,
    Anthropic,
}

impl ModelOptions {
    /// The model, if one is named.
    pub(crate) fn endpoint(&self) -> anyhow::Result<Option<Endpoint>> {
        let endpoint = match (&self.model_command, &self.endpoint, &self.model) {
            (Some(line), ..) => Endpoint::command(
                shlex::split(line).context("--model-command has a quote that is not closed")?,
            )?,
            (None, Some(url), Some(name)) => self.server(url, name)?,
            _ => return Ok(None),
        };
        Ok(Some(self.timeout().into_iter().fold(endpoint, Endpoint::timeout)))
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.model_timeout.map(Duration::from)
    }

    fn server(&self, url: &str, name: &str) -> anyhow::Result<Endpoint> {
        let protocol = match self.protocol {
            Some(Interface::Openai) | None => Protocol::OpenAi,
            Some(Interface::Anthropic) => Protocol::Anthropic,
        };
        let endpoint =
            self.max_tokens.into_iter().fold(Endpoint::new(protocol, url, name)?, Endpoint::max_tokens);
        let Some(variable) = &self.api_key_env else { return Ok(endpoint) };
        // The name is not repeated: it may be the key itself, given by mistake.
        let key = env::var_os(variable).context("the variable that --api-key-env names is not set")?;
        Ok(endpoint.api_key(&key.to_string_lossy())?)
    }

    /// The options that were given, to pass on to another command.
    pub(crate) fn words(&self) -> Vec<String> {
        let ModelOptions { model_command, endpoint, model, protocol, api_key_env, max_tokens, model_timeout } =
            self;
        let options = [
            ("--model-command", model_command.clone()),
            ("--endpoint", endpoint.clone()),
            ("--model", model.clone()),
            ("--protocol", protocol.as_ref().and_then(name_of)),
            ("--api-key-env", api_key_env.clone()),
            ("--max-tokens", max_tokens.map(|tokens| tokens.to_string())),
            ("--model-timeout", model_timeout.map(|time| time.to_string())),
        ];
        options.into_iter().filter_map(|(option, value)| Some([option.into(), value?])).flatten().collect()
    }
}

/// A choice as it is typed.
pub(crate) fn name_of(choice: &impl ValueEnum) -> Option<String> {
    choice.to_possible_value().map(|value| value.get_name().into())
}
