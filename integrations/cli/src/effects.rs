//! `agent-authz effects`: at-most-once effects, their recovery and their evidence.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::ExitCode,
};

use agent_authz::{
    EffectStatus, Evidence,
    audit::{Did, Entry, Verifier},
    lifecycle::{Bundle, Lineage, LineageId, Outcome, Status},
};
use anyhow::Context;

use crate::{
    audit, gateway, input,
    state::State,
    terminal::{plain, say},
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Effects {
    /// List those of unknown outcome, oldest first: id, time, idempotency key, tool and session.
    List {
        state: PathBuf,
        /// List every effect, with its status at the end.
        #[arg(long)]
        all: bool,
    },
    /// Look each lost one up, send it again under its key, or fence it. Exit 1 if one stays unknown.
    Recover(gateway::Recover),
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
    /// Print the evidence of one, signed with the journal's key.
    Export { state: PathBuf, id: LineageId },
    /// Check exported evidence, and show what it says. It needs no state.
    Verify(Verify),
    /// Go on with a ledger that is lost or is an old copy. The effects and quotas that it lacks can be spent again.
    AcceptLoss {
        state: PathBuf,
        /// Who decides so, for the journal.
        #[arg(long, value_name = "NAME")]
        by: String,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Verify {
    /// The evidence. `-` is standard input.
    file: PathBuf,
    /// The key that must have signed it.
    #[arg(long, value_name = "DID")]
    key: Did,
    /// An export of the journal under the same key, which must hold each of its entries.
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
}

impl Effects {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Effects::List { state, all } => {
                let operator = State::existing(&state)?.operator()?;
                let effects = if all { operator.ledger().lineages() } else { operator.ledger().unsettled() }?;
                effects.iter().try_for_each(|effect| say(plain(&line(effect, all))))?;
            }
            Effects::Recover(recover) => return recover.run(),
            Effects::Settle { state, id, done, by, note, .. } => {
                let outcome = done.map_or(Outcome::NoEffect, Outcome::Done);
                State::existing(&state)?.operator()?.settle_effect(id, outcome, &by, &note)?;
                say(format_args!("settled {id}"))?;
            }
            Effects::Export { state, id } => {
                let state = State::existing(&state)?;
                say(state.operator()?.evidence(id, &state.signing_key()?)?)?;
            }
            Effects::Verify(verify) => return verify.run(),
            Effects::AcceptLoss { state, by } => {
                State::existing(&state)?.accept_ledger_loss(&by)?;
                say("the ledger is taken as it is now")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn line(effect: &Lineage, with_status: bool) -> String {
    let (time, key) = (humantime::format_rfc3339_seconds(effect.changed()), effect.idempotency_key());
    let line =
        format!("{}  {time}  {key}  {}  {}", effect.id(), effect.request().tool(), effect.actor().session());
    let status = match effect.status() {
        _ if !with_status => return line,
        Status::Done(_) => EffectStatus::Done.as_str(),
        Status::Released | Status::Fenced => EffectStatus::NoEffect.as_str(),
        Status::Unknown => EffectStatus::Unknown.as_str(),
        _ => "not sent yet",
    };
    format!("{line}  {status}")
}

impl Verify {
    fn run(self) -> anyhow::Result<ExitCode> {
        let text = input::read(&self.file)?;
        let verified = text.parse::<Bundle>().map_err(anyhow::Error::from).and_then(|bundle| {
            Evidence::verify(bundle, self.key).with_context(|| format!("under {}", self.key))
        });
        let evidence = match verified {
            Ok(evidence) => evidence,
            Err(error) => return Ok(not_verified(&format!("{error:#}"))),
        };
        if let Some(journal) = &self.journal
            && let Some(entry) = first_missing(evidence.entries(), journal, self.key)?
        {
            let (position, chain) = (entry.head().seq(), entry.chain());
            return Ok(not_verified(&format!("the journal lacks entry {position} of chain {chain:?}")));
        }
        let history = evidence.history();
        let key = history.effect().map(|key| format!(", under the key {key}")).unwrap_or_default();
        let witness =
            history.witness().map(|witness| format!(", on the word of the {witness}")).unwrap_or_default();
        say(plain(&format!("verified: {}: {}{key}{witness}", evidence.effect(), evidence.status())))?;
        for entry in evidence.entries() {
            say(plain(&format!("{}, with the hash {}", entry.chain(), entry.head().hash())))?;
            audit::lines(entry).iter().try_for_each(|line| say(plain(line.trim_end())))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn not_verified(why: &str) -> ExitCode {
    eprintln!("not verified: {}", plain(why));
    ExitCode::FAILURE
}

/// Verifies the export, and looks for each entry in it.
fn first_missing<'a>(entries: &'a [Entry], export: &Path, key: Did) -> anyhow::Result<Option<&'a Entry>> {
    anyhow::ensure!(export.is_file(), "{} is not a file, and the journal is read twice", export.display());
    let open = || {
        input::open(export).map(BufReader::new).with_context(|| format!("cannot read {}", export.display()))
    };
    Verifier::new().key(key).export(open()?)?;
    let mut missing: HashSet<_> = entries.iter().map(Entry::head).collect();
    for line in open()?.lines() {
        if let Ok(entry) = Entry::from_line(&line?) {
            missing.remove(&entry.head());
        }
    }
    Ok(entries.iter().find(|entry| missing.contains(&entry.head())))
}
