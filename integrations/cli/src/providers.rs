//! The built-in providers, for the commands that commit or recover.

use std::{env, sync::Arc};

use agent_authz::Builder;
use agent_authz_providers::{Endpoint, Resend, Stripe};
use anyhow::Context;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Providers")]
pub(crate) struct Providers {
    /// The provider `stripe`: your name for the account, and its URL. The API key is in AGENT_AUTHZ_STRIPE_KEY.
    #[arg(long, value_name = "ACCOUNT=URL")]
    stripe: Option<String>,
    /// The provider `resend`, likewise. The API key is in AGENT_AUTHZ_RESEND_KEY.
    #[arg(long, value_name = "ACCOUNT=URL")]
    resend: Option<String>,
}

impl Providers {
    pub(crate) fn add_to(&self, mut builder: Builder) -> anyhow::Result<Builder> {
        if let Some(option) = &self.stripe {
            builder = builder.provider("stripe", Arc::new(Stripe::new(endpoint("stripe", option)?)));
        }
        if let Some(option) = &self.resend {
            builder = builder.provider("resend", Arc::new(Resend::new(endpoint("resend", option)?)));
        }
        Ok(builder)
    }
}

/// The gateway passes no variable with this prefix on to its servers.
fn endpoint(name: &str, option: &str) -> anyhow::Result<Endpoint> {
    let (account, url) = option.split_once('=').with_context(|| format!("--{name} takes ACCOUNT=URL"))?;
    let variable = format!("AGENT_AUTHZ_{}_KEY", name.to_uppercase());
    let api_key =
        env::var(&variable).ok().with_context(|| format!("--{name} needs the API key in {variable}"))?;
    Endpoint::new(url, account, &api_key).with_context(|| format!("--{name}"))
}
