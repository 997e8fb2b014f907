//! The approvals that last for a session or a workspace.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use agent_authz::{Authorizer, LastingApproval, Scope};
use anyhow::{Context, ensure};

use super::{collect, person, say_plain};
use crate::{
    state::agents::{AgentSession, AgentState},
    terminal::say,
};

pub(super) fn list(folder: &Path) -> anyhow::Result<()> {
    let approvals = all(folder)?;
    say(if approvals.is_empty() { "No approval lasts." } else { "Lasting approvals:" })?;
    for (session, approval) in approvals {
        let mut line = format!("{approval}  in {}", session.setup.workspace.display());
        if approval.scope() != Scope::Workspace {
            line += &format!(" ({} {})", session.setup.agent, session.id);
        }
        say_plain(&line)?;
    }
    Ok(())
}

pub(super) fn withdraw(folder: &Path, id: &str) -> anyhow::Result<()> {
    let mut approvals = all(folder)?;
    approvals.retain(|(_, approval)| approval.id() == id);
    ensure!(!approvals.is_empty(), "there is no lasting approval `{id}`: see `agent-authz approvals list`");
    let state = AgentState::open(folder)?;
    for (session, approval) in approvals {
        state.builder(&session)?.build()?.withdraw(id, &person())?;
        say_plain(&format!("Withdrawn: {} in {}", approval.pattern(), session.setup.workspace.display()))?;
    }
    Ok(())
}

pub(super) fn print_policy(folder: &Path, place: &Path) -> anyhow::Result<()> {
    let place = place.canonicalize().with_context(|| format!("cannot find {}", place.display()))?;
    let holds_place = |session: &AgentSession| {
        session.setup.workspace.canonicalize().is_ok_and(|workspace| place.starts_with(workspace))
    };
    let mut approvals = all(folder)?;
    approvals.retain(|(session, _)| holds_place(session));
    let lines: BTreeSet<_> = approvals.iter().map(|(_, approval)| approval.policy_line()).collect();
    say("allow = [")?;
    for line in lines {
        say(format_args!("  {line},"))?;
    }
    Ok(say("]")?)
}

/// Each once, with a session in which it holds.
fn all(folder: &Path) -> anyhow::Result<Vec<(AgentSession, LastingApproval)>> {
    let mut found = collect(folder, |session| session.has_accepted_offers, Authorizer::lasting_approvals)?;
    let mut seen = HashSet::new();
    found.retain(|(session, approval)| {
        approval.scope() != Scope::Workspace
            || seen.insert((session.setup.workspace.clone(), approval.id().to_owned()))
    });
    Ok(found)
}
