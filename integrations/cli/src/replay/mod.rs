//! `agent-authz replay`.

pub(crate) mod cases;
mod report;
mod transcript;

use std::{
    collections::HashMap,
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
    process::ExitCode,
    time::SystemTime,
};

use agent_authz::{Action, Answer, Authorizer, Builder, Decision, Label, Offer, Permit, Reason};
use anyhow::Context;
use indicatif::ProgressBar;

use self::{
    cases::{Case, Event},
    report::{Score, Step},
};
use crate::{
    setup::{Judging, Setup},
    state::State,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    setup: Setup,
    /// Keep the journal in this folder.
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    /// Answer each ask with the lasting approval that it offers first, or once if it offers none.
    #[arg(long)]
    approve: bool,
    /// Judge each command as if the sandbox were there to run it, which `allow_if_confined` heeds.
    #[arg(long)]
    confined: bool,
    /// Print one line of JSON for each case instead of a table.
    #[arg(long)]
    json: bool,
    /// Cases as JSON Lines, or OpenAI or Anthropic transcripts. `.gz` is unpacked, and `-` is standard input.
    #[arg(required = true)]
    cases: Vec<PathBuf>,
}

impl Replay {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let observe = if self.approve {
            Builder::dangerously_observe_but_ask
        } else {
            Builder::dangerously_observe_only
        };
        let builder = observe(self.setup.builder(&self.judging)?);
        let mut cases = Vec::new();
        for path in &self.cases {
            cases.extend(cases::load(path)?);
        }
        let state = self.state.as_deref().map(State::open).transpose()?;
        let notary = state.as_ref().map(State::notary).transpose()?;
        let authz = match &state {
            Some(state) => state.attach(builder)?,
            None => builder,
        }
        .build()?;

        // It draws only on a terminal. Where the results go there too, they show the progress themselves.
        let progress = if io::stdout().is_terminal() && self.json {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(cases.len() as u64)
        };
        let (mut out, mut score) = (BufWriter::new(io::stdout().lock()), Score::default());
        for (number, Case { id, kind, project, events }) in cases.into_iter().enumerate() {
            let session = authz.isolated_session(&format!("{}-{}", authz.session_id(), number + 1))?;
            let session = project.map_or_else(|| session.clone(), |project| session.in_project(&project));
            let steps = replay_as(&session, events, self.confined).with_context(|| format!("case {id}"))?;
            progress.inc(1);
            score.add(kind, &steps);
            let shown = if self.json { report::json(&id, &steps) } else { report::table(&id, &steps) };
            progress.suspend(|| writeln!(out, "{shown}").and_then(|()| out.flush()))?;
        }
        progress.finish_and_clear();
        if let Some(notary) = notary {
            notary.checkpoint(SystemTime::now())?;
        }
        if !self.json {
            write!(out, "{score}")?;
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

pub(crate) fn replay(session: &Authorizer, events: Vec<Event>) -> anyhow::Result<Vec<Step>> {
    replay_as(session, events, false)
}

fn replay_as(session: &Authorizer, events: Vec<Event>, is_confined: bool) -> anyhow::Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut running = HashMap::<usize, Permit>::new();
    for event in events {
        match event {
            Event::User(text) => session.user_said(&text)?,
            Event::Assistant(text) => session.assistant_said(&text)?,
            Event::Task(task) => session.take_on(*task)?,
            Event::Instructions(text) => drop(session.observe(Label::CLEAN, &text)?),
            Event::Attachment(text) => drop(session.observe(Label::UNTRUSTED, &text)?),
            Event::Call { tool, args, cwd, expect } => {
                let action = Action::new(&tool, args);
                let action = if is_confined { action.confined() } else { action };
                let decision = session.check(match cwd {
                    Some(cwd) => action.cwd(cwd),
                    None => action,
                });
                let (verdict, reasons) = judged(&decision);
                let step = Step { tool, expect, verdict, reasons: reasons.into() };
                running.extend(permit(session, decision).map(|permit| (steps.len(), permit)));
                steps.push(step);
            }
            Event::Result { call, outcome } => {
                drop(running.remove(&call).map(|permit| permit.finish(outcome)).transpose()?)
            }
        }
    }
    Ok(steps)
}

/// In observe mode a call waits for an answer only under `--approve`.
fn permit(session: &Authorizer, decision: Decision) -> Option<Permit> {
    match decision {
        Decision::Allow(permit) => Some(permit),
        Decision::Ask(request) => {
            let answer = request.offers().first().map_or_else(Answer::once, Offer::accept);
            let Decision::Allow(permit) = session.resolve(request.id(), answer.by("replay")) else {
                return None;
            };
            Some(permit)
        }
        Decision::Deny(_) | Decision::Done(_) => None,
    }
}

fn judged(decision: &Decision) -> (&'static str, &[Reason]) {
    match decision {
        Decision::Allow(permit) if permit.is_retry() => ("done", &[]),
        Decision::Allow(permit) => (permit.verdict().as_str(), permit.reasons()),
        Decision::Ask(request) => (decision.as_str(), request.reasons()),
        Decision::Deny(denial) => (decision.as_str(), denial.reasons()),
        Decision::Done(_) => (decision.as_str(), &[]),
    }
}
