//! Under `allow_if_confined`, has the agent run a command through `agent-authz run`, which takes up its permit.

use std::{env, path::Path};

use agent_authz::{Permit, Ticket, effects::Step, pattern::Kind};
use anyhow::{Context, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::state::agents::{AgentState, Awaited};

/// The argument that holds the script, in each agent's shell tool.
const SCRIPT: &str = "command";

pub(super) fn script_of(args: &Value) -> Option<&str> {
    args.get(SCRIPT)?.as_str()
}

/// Whether a permitted call is to run confined. Beside those that must, a build or a test does: a rule allows it by
/// name, but it runs code that the agent can edit. One that needs the network would mostly find no host allowed.
/// Under `require_confinement` every command goes to `run`, which refuses it if the sandbox does not work.
pub(super) fn is_wanted(permit: &Permit, sandbox_works: bool) -> anyhow::Result<bool> {
    let probe = permit.probe()?;
    if script_of(permit.args()).is_none() || probe.policy.command(&probe.call).is_none() {
        return Ok(false);
    }
    let steps = probe.call.effects().map_or([].as_slice(), |effects| effects.steps());
    let capabilities = |step| Step::effects(step).iter().map(|effect| effect.capability());
    let is_git =
        |step| capabilities(step).any(|run| run.words().first().is_some_and(|word| word.text() == "git"));
    let runs_code = steps.iter().any(|step| step.writes_unknown() && !is_git(step));
    let needs_network = steps.iter().flat_map(capabilities).any(|capability| capability.kind() == Kind::Net);
    Ok(permit.needs_confinement()
        || probe.policy.requires_confinement
        || sandbox_works && runs_code && !needs_network)
}

/// The call's arguments with its script handed to `run`, and what is awaited of it.
pub(super) fn rewrite(permit: Permit, state: &Path, session: &str) -> anyhow::Result<(Value, Awaited)> {
    let mut args = permit.args().clone();
    let script = script_of(&args).context("the call has no script")?.to_owned();
    let ticket = permit.detach()?;
    // The model sees the command, and must not see the ticket.
    let id: String = hex::encode(Sha256::digest(ticket.as_str())).chars().take(16).collect();

    let program = env::current_exe()?;
    let program = program.to_str().context("the path of agent-authz is not UTF-8")?;
    let state = state.to_str().context("the state folder's name is not UTF-8")?;
    let session = format!("--session={session}");
    let words = [program, "run", "--state", state, &session, "--call", &id, "--", &script];
    if let Some(command) = args.get_mut(SCRIPT) {
        *command = shlex::try_join(words)?.into();
    }
    Ok((args, Awaited::Confined { id, ticket: Some(ticket.as_str().into()) }))
}

/// The permit of a call that a hook has rewritten. It can be taken once.
pub(crate) fn take_permit(state: &Path, session: &str, call: &str, script: &str) -> anyhow::Result<Permit> {
    let state = AgentState::open(state)?;
    let mut session =
        state.session(session)?.with_context(|| format!("no hook has seen session {session}"))?;
    let ticket = session.pending.iter_mut().find_map(|pending| match &mut pending.awaited {
        Awaited::Confined { id, ticket } if id == call => ticket.take(),
        _ => None,
    });
    let ticket = ticket.with_context(|| format!("call {call} has no permit, or has run already"))?;
    let permit = state.builder(&session)?.build()?.reattach(&Ticket::from(ticket))?;
    state.save(&session)?;
    ensure!(script_of(permit.args()) == Some(script), "this is not the command that was permitted");
    Ok(permit)
}
