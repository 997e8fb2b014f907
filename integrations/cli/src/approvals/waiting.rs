//! The calls that wait for an answer.

use std::{
    env,
    io::{self, IsTerminal, Write},
    path::Path,
    time::SystemTime,
};

use agent_authz::{Answer, Authorizer, Request};
use anyhow::{Context, bail, ensure};

use super::{collect, person, say_plain, short_id};
use crate::{
    state::agents::{AgentSession, AgentState, Awaited},
    terminal::say,
};

#[derive(Clone, Copy, Debug)]
pub(super) enum Choice {
    Refuse,
    Once,
    /// Counted from 1.
    Offer(usize),
}

#[derive(Debug)]
struct Waiting {
    session: AgentSession,
    request: Request,
}

pub(super) fn list(folder: &Path) -> anyhow::Result<()> {
    let waiting = all(folder)?;
    say(if waiting.is_empty() { "No call waits for an answer." } else { "Waiting for an answer:" })?;
    for one in &waiting {
        one.show()?;
    }
    Ok(())
}

pub(super) fn approve(folder: &Path, id: Option<&str>, choice: Option<Choice>) -> anyhow::Result<()> {
    // The presets keep the agent from this command. These two checks are for a policy that does not.
    ensure!(io::stdin().is_terminal(), "only a person can approve a call: run this in a terminal");
    let waiting = find(folder, id)?;
    let agent = waiting.session.setup.agent;
    ensure!(
        env::var_os(agent.marker()).is_none(),
        "{agent} cannot approve its own call: run this in a terminal that it did not start ({} is set)",
        agent.marker()
    );
    waiting.show()?;
    match choice.map_or_else(|| waiting.ask_person(), |choice| Ok(Some(choice)))? {
        Some(choice) => waiting.answer(folder, choice),
        None => Ok(say("Nothing was answered.")?),
    }
}

pub(super) fn refuse(folder: &Path, id: &str) -> anyhow::Result<()> {
    find(folder, Some(id))?.answer(folder, Choice::Refuse)
}

/// Oldest first.
fn all(folder: &Path) -> anyhow::Result<Vec<Waiting>> {
    let may_wait = |session: &AgentSession| session.asks_expire.is_some_and(|time| time > SystemTime::now());
    let mut found = collect(folder, may_wait, Authorizer::open_requests)?;
    found.sort_by_key(|(_, request)| request.expires());
    Ok(found.into_iter().map(|(session, request)| Waiting { session, request }).collect())
}

fn find(folder: &Path, id: Option<&str>) -> anyhow::Result<Waiting> {
    let mut waiting = all(folder)?;
    let Some(id) = id else { return waiting.pop().context("no call waits for an answer") };
    waiting.retain(|one| !id.is_empty() && one.request.id().starts_with(id));
    ensure!(waiting.len() < 2, "the ids of {} requests start with `{id}`: give more of it", waiting.len());
    waiting.pop().with_context(|| format!("no request `{id}` waits: it was answered, or has expired"))
}

impl Waiting {
    fn show(&self) -> io::Result<()> {
        let Waiting { session, request } = self;
        say_plain(&format!(
            "{}  {} in {}",
            short_id(request),
            session.setup.agent,
            session.setup.workspace.display()
        ))?;
        for line in request.to_string().lines() {
            say_plain(&format!("  {line}"))?;
        }
        for (number, offer) in (1..).zip(request.offers()) {
            say_plain(&format!("  Offer {number}: {offer} {}", offer.gives_up()))?;
        }
        Ok(())
    }

    fn ask_person(&self) -> anyhow::Result<Option<Choice>> {
        let offers = if self.request.offers().is_empty() { "" } else { ", or an offer's number" };
        write!(io::stdout(), "Approve it? y (once), n (no){offers}: ")?;
        io::stdout().flush()?;
        let mut line = String::new();
        io::stdin().read_line(&mut line)?;
        Ok(match line.trim().to_lowercase().as_str() {
            "" => None,
            "y" | "yes" => Some(Choice::Once),
            "n" | "no" => Some(Choice::Refuse),
            other => match other.parse() {
                Ok(number) => Some(Choice::Offer(number)),
                Err(_) => bail!("`{other}` is not one of the answers, so the call still waits"),
            },
        })
    }

    fn answer(&self, folder: &Path, choice: Choice) -> anyhow::Result<()> {
        let (answer, done) = match choice {
            Choice::Refuse => (Answer::refuse(), "Refused.".to_owned()),
            Choice::Once => (Answer::once(), "Approved once. Tell the agent to go on.".to_owned()),
            Choice::Offer(number) => {
                let offer = number.checked_sub(1).and_then(|index| self.request.offers().get(index));
                let offer = offer.with_context(|| format!("the request has no offer {number}"))?;
                (offer.accept(), format!("Approved: {offer} Tell the agent to go on."))
            }
        };
        let state = AgentState::open(folder)?;
        // Hooks have run while the person was reading.
        let mut session = state.session(&self.session.id)?.context("the session has been erased")?;
        session.has_accepted_offers |= matches!(choice, Choice::Offer(_));
        let asked = Awaited::Asked { request: self.request.id().into() };
        session.pending.retain(|call| call.awaited != asked);
        state.save(&session)?;
        state.builder(&session)?.build()?.answer(self.request.id(), answer.by(person()))?;
        Ok(say_plain(&done)?)
    }
}
