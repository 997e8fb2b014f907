//! `agent-authz audit`.

use std::{
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::SystemTime,
};

use agent_authz::{
    StateFolder,
    audit::{Chain, Checkpoint, Did, Entry, Error, Fault, Notary, Report, SigningKey, Verifier},
};
use anyhow::Context;

use crate::{
    input,
    state::{self, State},
    terminal::{plain, say},
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Audit {
    /// Print the journal as JSON Lines, ending in a signed checkpoint.
    Export { state: PathBuf },
    /// Verify a state folder or an export, and name the first broken entry.
    Verify(Verify),
    /// Print the journal's entries for reading.
    Show {
        state: PathBuf,
        /// Only this session's.
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Sign and print a checkpoint, to keep elsewhere.
    Checkpoint { state: PathBuf },
    /// Hand the signing of checkpoints over to a new key, and print its `did:key`.
    Rotate { state: PathBuf },
    /// Snapshot every session, and drop the entries before snapshots that are old enough.
    Prune {
        state: PathBuf,
        /// How old a snapshot must be, such as `30d`. With `0s`, the new ones count.
        #[arg(long, value_name = "AGE")]
        older_than: humantime::Duration,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Verify {
    /// A state folder, `postgres:`, or an export. `-` is standard input.
    #[arg(value_name = "DIR|FILE")]
    journal: PathBuf,
    /// The key that must have signed it, or have handed over to the one that did.
    #[arg(long, value_name = "DID")]
    key: Option<Did>,
    /// A checkpoint that was kept elsewhere, which the journal must extend.
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Audit {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let now = SystemTime::now();
        match self {
            Audit::Export { state } => export(&State::existing(&state)?, now)?,
            Audit::Verify(verify) => verify.run()?,
            Audit::Show { state, session } => show(&state, session.as_deref())?,
            Audit::Checkpoint { state } => say(State::existing(&state)?.checkpoint()?)?,
            Audit::Rotate { state } => say(State::existing(&state)?.rotate_key()?)?,
            Audit::Prune { state, older_than } => {
                let state = State::existing(&state)?;
                let notary = state.notary()?;
                agent_authz::snapshot(state.journal(), now)?;
                let cutoff = now.checked_sub(*older_than).unwrap_or(SystemTime::UNIX_EPOCH);
                say(notary.prune(cutoff, now)?)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Verify {
    fn run(self) -> anyhow::Result<()> {
        let mut verifier = self.key.into_iter().fold(Verifier::new(), Verifier::key);
        if let Some(path) = &self.checkpoint {
            let held = input::read(path)?.parse::<Checkpoint>();
            verifier = verifier.extending(
                held.map_err(|error| anyhow::anyhow!("{} is no checkpoint: {error}", path.display()))?,
            );
        }
        let report = self.report(verifier)?;
        let signer = report.checkpoint().map_or("nobody".into(), |checkpoint| checkpoint.key().to_string());
        let (entries, chains, unsigned) = (report.entries(), report.chains(), report.unsigned());
        say(format_args!(
            "intact: {entries} entries in {chains} chains, signed by {signer}; not yet signed: {unsigned}"
        ))?;
        if self.key.is_none() && self.checkpoint.is_none() {
            eprintln!("note: without --key, this does not show who signed it");
        }
        Ok(())
    }

    fn report(&self, verifier: Verifier) -> anyhow::Result<Report> {
        let path = &self.journal;
        if !state::is_database(path)? && !path.is_dir() {
            let export = input::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(verifier.export(BufReader::new(export))?);
        }
        // A file that cannot be read is a journal that does not verify. A server may only be out of reach.
        let is_a_file = StateFolder::exists(path);
        let damaged = |error: anyhow::Error| match is_a_file {
            true => Error::from(Fault::Malformed(format!("{error:#}"))).into(),
            false => error,
        };
        let state = State::existing(path).map_err(damaged)?;
        if let Some(kept) = state.kept_checkpoint().map_err(damaged)? {
            kept.check_heads(&*state.journal())?;
        }
        // A journal that has a key has been signed, so its checkpoints cannot simply be removed.
        let own = state.signer()?.filter(|_| self.key.is_none());
        match own.into_iter().fold(verifier, Verifier::key).store(&*state.journal()) {
            Err(error @ Error::Store(_)) => Err(damaged(error.into())),
            report => Ok(report?),
        }
    }
}

fn export(state: &State, now: SystemTime) -> anyhow::Result<()> {
    let output = io::stdout().lock();
    let exported = match (state.is_read_only(), state.signer()?) {
        (false, _) => state.notary()?.export(output, now),
        (true, Some(_)) => state.notary()?.export_read_only(output, now),
        (true, None) => {
            let key = SigningKey::generate()?;
            eprintln!(
                "note: the folder has no key and cannot be given one, so a new key signs this: {}",
                key.did()
            );
            Notary::new(state.journal(), key).export_read_only(output, now)
        }
    };
    match exported {
        Err(Error::Export(cause)) => Err(cause.into()),
        exported => Ok(exported.map(drop)?),
    }
}

fn show(folder: &Path, session: Option<&str>) -> anyhow::Result<()> {
    let store = State::existing(folder)?.journal();
    let mut names = Chain::names(&*store)?;
    if let Some(id) = session {
        names.retain(|name| name.strip_prefix("session/") == Some(id));
        anyhow::ensure!(!names.is_empty(), "there is no session `{id}`");
    }
    let mut out = BufWriter::new(io::stdout().lock());
    for name in names {
        writeln!(out, "{}", plain(&name))?;
        Chain::new(store.clone(), &name)?.catch_up(|entry| {
            lines(entry)
                .iter()
                .try_for_each(|line| writeln!(out, "{}", plain(line.trim_end())))
                .map_err(anyhow::Error::from)
        })?;
    }
    Ok(out.flush()?)
}

pub(crate) fn lines(entry: &Entry) -> Vec<String> {
    let (position, time) = (entry.head().seq(), humantime::format_rfc3339_seconds(entry.time()));
    let mut lines =
        vec![format!("{position:>6}  {time}  {:<9} {:<7} {}", entry.event(), entry.outcome(), entry.tool())];
    let quoted = [("arguments", entry.arguments()), ("result", entry.result())]
        .map(|(name, excerpt)| (name, excerpt.map_or("", |excerpt| excerpt.text())));
    let fields = [("agent", entry.agent()), ("label", entry.label()), ("decided by", entry.decided_by())];
    let details = fields.into_iter().chain(quoted).chain(entry.reasons().map(|reason| ("reason", reason)));
    lines.extend(
        details.filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{:8}{name}: {text}", "")),
    );
    lines
}
