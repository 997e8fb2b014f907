//! `agent-authz effects`: at-most-once effects whose outcome is unknown.

use std::{path::PathBuf, process::ExitCode};

use agent_authz::lifecycle::{LineageId, Outcome};

use crate::{
    state::State,
    terminal::{plain, say},
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Effects {
    /// List them, oldest first: id, time, idempotency key, tool and session.
    List { state: PathBuf },
    /// Put on record what became of one.
    #[command(group = clap::ArgGroup::new("outcome").required(true))]
    Settle {
        state: PathBuf,
        id: LineageId,
        /// It happened. A retry is given this text.
        #[arg(long, value_name = "RESULT", group = "outcome")]
        done: Option<String>,
        /// It did not happen, and nothing on its way can make it. A retry runs.
        #[arg(long, group = "outcome")]
        no_effect: bool,
        /// Who says so.
        #[arg(long, value_name = "NAME")]
        by: String,
        /// How they know.
        #[arg(long, value_name = "TEXT", default_value = "")]
        note: String,
    },
}

impl Effects {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Effects::List { state } => {
                for effect in State::existing(&state)?.operator()?.ledger().unsettled()? {
                    let (time, key) =
                        (humantime::format_rfc3339_seconds(effect.changed()), effect.idempotency_key());
                    let (tool, session) = (effect.request().tool(), effect.actor().session());
                    say(plain(&format!("{}  {time}  {key}  {tool}  {session}", effect.id())))?;
                }
            }
            Effects::Settle { state, id, done, by, note, .. } => {
                let operator = State::existing(&state)?.operator()?;
                let ledger = operator.ledger();
                ledger.settle(
                    &ledger.lineage(id)?,
                    done.map_or(Outcome::NoEffect, Outcome::Done),
                    &by,
                    &note,
                )?;
                say(format_args!("settled {id}"))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
