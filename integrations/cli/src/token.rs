//! `agent-authz key` and `agent-authz token`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::SystemTime,
};

use agent_authz::{
    Pattern,
    token::{self, Did, Grant, Link, LinkId, SigningKey, Verifier},
};
use serde_json::{Value, json};

use crate::{
    input,
    state::State,
    terminal::{plain, say},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Key {
    /// The private key, as PKCS #8 PEM. It is made if it is missing, and never replaced.
    file: PathBuf,
}

impl Key {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        if !self.file.exists() {
            SigningKey::generate()?.save(&self.file)?;
            eprintln!("made a new key in {}", plain(&self.file.display().to_string()));
        }
        say(SigningKey::load(&self.file)?.did())?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Token {
    /// Print a new root token.
    Mint {
        #[command(flatten)]
        terms: Terms,
        /// The verifier that it is meant for.
        #[arg(long, value_name = "NAME")]
        audience: Option<String>,
    },
    /// Print a narrower token, signed by the holder of this one.
    Delegate {
        #[command(flatten)]
        parent: Given,
        #[command(flatten)]
        terms: Terms,
    },
    /// Print what each link says, without verifying it.
    Inspect(Given),
    /// Check a token's signatures, narrowing, audience, validity and revocation.
    Verify {
        #[command(flatten)]
        token: Given,
        /// A trusted root key. It can be repeated.
        #[arg(long, value_name = "DID", required = true)]
        root: Vec<Did>,
        /// The name that it must be meant for.
        #[arg(long, value_name = "NAME")]
        audience: Option<String>,
        /// The state folder that holds the revocations.
        #[arg(long, value_name = "DIR")]
        state: Option<PathBuf>,
    },
    /// Withdraw a link, and every token that holds it.
    Revoke {
        /// A link's id, or a token, of which the last link is meant.
        #[command(flatten)]
        link: Given,
        /// The state folder that holds the revocations.
        #[arg(long, value_name = "DIR")]
        state: PathBuf,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Given {
    /// The token, or a file that holds it. `-` is standard input.
    token: String,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Terms {
    /// The signer's private key.
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Who is to hold it.
    #[arg(long, value_name = "DID")]
    to: Did,
    /// A pattern that the holder may do. It can be repeated.
    #[arg(long, value_name = "PATTERN")]
    may_do: Vec<Pattern>,
    /// A pattern that the holder may hand on. It can be repeated.
    #[arg(long, value_name = "PATTERN")]
    may_delegate: Vec<Pattern>,
    /// How many more links may follow [default: 1 with --may-delegate, else 0]
    #[arg(long)]
    depth: Option<u8>,
    /// The holder's ring [default: the parent's, or 0]
    #[arg(long)]
    ring: Option<u8>,
    /// How long it lasts, such as `15m` [default: as long as the parent, or 1h]
    #[arg(long)]
    lifetime: Option<humantime::Duration>,
}

impl Given {
    fn text(&self) -> anyhow::Result<String> {
        let is_literal = self.token.starts_with("captoken") || self.token.parse::<LinkId>().is_ok();
        let path = Path::new(&self.token);
        if is_literal && !path.is_file() { Ok(self.token.clone()) } else { input::read(path) }
    }

    fn parse(&self) -> anyhow::Result<token::Token> {
        Ok(self.text()?.parse()?)
    }
}

impl Terms {
    fn grant(self) -> anyhow::Result<(SigningKey, Grant)> {
        let mut grant = Grant::to(self.to).may_do(self.may_do).may_delegate(self.may_delegate);
        grant = self.depth.into_iter().fold(grant, Grant::depth);
        grant = self.ring.into_iter().fold(grant, Grant::ring);
        grant = self.lifetime.into_iter().map(Into::into).fold(grant, Grant::lifetime);
        Ok((SigningKey::load(self.key)?, grant))
    }
}

impl Token {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let now = SystemTime::now();
        match self {
            Token::Mint { terms, audience } => {
                let (key, grant) = terms.grant()?;
                say(token::Token::mint(&key, &audience.into_iter().fold(grant, Grant::audience), now)?)?;
            }
            Token::Delegate { parent, terms } => {
                let (key, grant) = terms.grant()?;
                say(parent.parse()?.delegate(&key, &grant, now)?)?;
            }
            Token::Inspect(token) => {
                let links: Value = token.parse()?.links().map(described).collect();
                format!("{links:#}").lines().try_for_each(|line| say(plain(line)))?;
            }
            Token::Verify { token, root, audience, state } => {
                let mut verifier = audience
                    .into_iter()
                    .fold(Verifier::builder(root), |verifier, name| verifier.audience(name));
                if let Some(folder) = state {
                    verifier = verifier.revocations(State::existing(&folder)?.operator()?.revocations());
                }
                match verifier.build()?.verify(&token.text()?, now) {
                    Ok(verified) => say(format_args!("valid for {}", verified.token().leaf().subject()))?,
                    Err(error) => {
                        eprintln!("not valid: {}", plain(&error.to_string()));
                        return Ok(ExitCode::FAILURE);
                    }
                }
            }
            Token::Revoke { link, state } => {
                let text = link.text()?;
                let id = text
                    .trim()
                    .parse()
                    .or_else(|_| text.parse().map(|token: token::Token| token.leaf().id()))?;
                State::open(&state)?.operator()?.revoke(id)?;
                say(format_args!("revoked {id}"))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn described(link: &Link) -> Value {
    let time = |time| humantime::format_rfc3339_seconds(time).to_string();
    json!({
        "id": link.id().to_string(),
        "issuer": link.issuer().to_string(),
        "subject": link.subject().to_string(),
        "audience": link.audience(),
        "not_before": time(link.not_before()),
        "expires": time(link.expires()),
        "ring": link.ring(),
        "depth": link.depth(),
        "may_do": link.may_do(),
        "may_delegate": link.may_delegate(),
    })
}
