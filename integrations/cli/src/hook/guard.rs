//! What each event does to its session.

use std::{mem::take, path::Path};

use agent_authz::{Authorizer, Decision, Label, Outcome, Permit, Request, Ticket};
use agent_authz_sandbox::Sandbox;

use super::{Stage, confine, event::Event, reply::Reply, result::CallResult};
use crate::{
    approvals,
    state::agents::{AgentSession, AgentState, Awaited, PendingCall},
};

/// Agents report nothing of some calls that did not run, so the oldest are given up on.
const MAX_PENDING_CALLS: usize = 128;

#[derive(Debug)]
pub(super) struct Guard<'a> {
    pub(super) state: &'a AgentState,
    pub(super) state_folder: &'a Path,
    pub(super) session: &'a mut AgentSession,
    pub(super) authz: &'a Authorizer,
    pub(super) event: &'a Event,
    /// The state folder, if it is not the usual one.
    pub(super) unusual_state: Option<&'a Path>,
}

impl Guard<'_> {
    pub(super) fn handle(&mut self, stage: Stage) -> anyhow::Result<Reply> {
        match stage {
            Stage::Prompt => self.hear_prompt(),
            Stage::BeforeCall => self.check(),
            Stage::AfterCall | Stage::AfterFailedCall => self.finish(stage),
            Stage::EndOfTurn => {
                self.authz
                    .assistant_said(self.event.last_assistant_message.as_deref().unwrap_or_default())?;
                Ok(Reply::Proceed)
            }
        }
    }

    fn hear_prompt(&mut self) -> anyhow::Result<Reply> {
        let prompt = self.event.prompt()?;
        if !prompt.by_user.is_empty() {
            take(&mut self.session.pending).into_iter().try_for_each(|call| self.give_up_on(call))?;
            self.authz.user_said(prompt.by_user)?;
        }
        if !prompt.by_others.is_empty() {
            self.authz.observe(Label::CLEAN, prompt.by_others)?;
        }
        Ok(Reply::Proceed)
    }

    fn check(&mut self) -> anyhow::Result<Reply> {
        let refuse = |for_model| Reply::Refuse { for_model, for_person: None };
        let may_confine =
            self.authz.allows_if_confined() && confine::script_of(&self.event.tool_input).is_some();
        let can_confine = may_confine && Sandbox::new().probe().is_ok();
        let action = self.event.action()?;
        match self.authz.check(if can_confine { action.confined() } else { action }) {
            Decision::Allow(permit) if may_confine && confine::is_wanted(&permit, can_confine)? => {
                self.confine(permit)
            }
            Decision::Allow(permit) => self.allow(permit),
            Decision::Ask(request) => self.ask(&request),
            Decision::Deny(denial) => Ok(refuse(denial.for_model())),
            Decision::Done(receipt) => Ok(refuse(format!(
                "This was done already, and did not run again. It gave:\n{}",
                receipt.seen()
            ))),
        }
    }

    fn allow(&mut self, permit: Permit) -> anyhow::Result<Reply> {
        let key = self.event.call_key(permit.args())?;
        let changed_args = (*permit.args() != self.event.tool_input).then(|| permit.args().clone());
        self.await_result(key, Awaited::Permitted { ticket: permit.detach()?.as_str().into() })?;
        Ok(changed_args.map_or(Reply::Proceed, Reply::ProceedWith))
    }

    fn confine(&mut self, permit: Permit) -> anyhow::Result<Reply> {
        let (args, awaited) = confine::rewrite(permit, self.state_folder, &self.session.id)?;
        self.await_result(self.event.call_key(&args)?, awaited)?;
        Ok(Reply::ProceedWith(args))
    }

    fn ask(&mut self, request: &Request) -> anyhow::Result<Reply> {
        self.session.asks_expire = Some(request.expires());
        let approve = approvals::command_to_approve(request, self.unusual_state)?;
        // After a yes in its own prompt, an agent runs the call with no withheld value filled in.
        if self.session.setup.agent.can_ask() && !request.args().to_string().contains("var://") {
            let key = self.event.call_key(&self.event.tool_input)?;
            self.await_result(key, Awaited::Asked { request: request.id().into() })?;
            let how = if request.offers().is_empty() { "Or approve it" } else { "To approve it for longer" };
            return Ok(Reply::Ask(format!(
                "agent-authz asks about {request}\n{how}, in another terminal: {approve}"
            )));
        }
        Ok(Reply::Refuse {
            for_model: format!(
                "{}\nThe user can approve it by running `{approve}` in another terminal. You cannot run that. \
                 Once they have, make the same call again.",
                request.for_model()
            ),
            for_person: Some(format!(
                "agent-authz: a call needs your approval. In another terminal: {approve}"
            )),
        })
    }

    fn await_result(&mut self, key: String, awaited: Awaited) -> anyhow::Result<()> {
        if self.session.pending.len() >= MAX_PENDING_CALLS {
            let oldest = self.session.pending.remove(0);
            self.give_up_on(oldest)?;
        }
        self.session.pending.push(PendingCall { key, awaited });
        Ok(())
    }

    /// Ends a call of which no result came, as when the person declined it in the agent's own prompt. An ask stays
    /// open, to be approved from another terminal.
    fn give_up_on(&self, call: PendingCall) -> anyhow::Result<()> {
        let (ticket, outcome) = match call.awaited {
            Awaited::Permitted { ticket } => (ticket, Outcome::failed("The agent reported no result.")),
            Awaited::Confined { ticket: Some(ticket), .. } => {
                (ticket, Outcome::no_effect("It was never run."))
            }
            Awaited::Confined { ticket: None, .. } | Awaited::Asked { .. } => return Ok(()),
        };
        if let Some(permit) = self.reattach(ticket)? {
            permit.finish(outcome)?;
        }
        Ok(())
    }

    fn finish(&mut self, stage: Stage) -> anyhow::Result<Reply> {
        let agent = self.session.setup.agent;
        // `run` has scanned its output, and put it on record.
        let key = self.event.call_key(&self.event.tool_input)?;
        let has_run = |call: &PendingCall| {
            call.key == key && matches!(call.awaited, Awaited::Confined { ticket: None, .. })
        };
        if let Some(position) = self.session.pending.iter().position(has_run) {
            self.session.pending.remove(position);
            return Ok(Reply::Proceed);
        }
        let result = CallResult::of(agent, stage, self.event)?;
        let permit = match self.take_permit(key)? {
            Some(permit) => permit,
            // opencode reports a refusal as a failure.
            None if stage == Stage::AfterFailedCall && !agent.can_ask() => return Ok(Reply::Proceed),
            None => self.record_unchecked_call()?,
        };
        let seen = permit.finish(result.outcome())?;
        // No agent lets a hook replace the report of a failure.
        let stays = seen.parts() == [result.output] || stage == Stage::AfterFailedCall;
        Ok(if stays { Reply::Proceed } else { Reply::Show(seen) })
    }

    fn take_permit(&mut self, key: String) -> anyhow::Result<Option<Permit>> {
        let Some(position) = self.session.pending.iter().rposition(|call| call.key == key) else {
            return Ok(None);
        };
        match self.session.pending.remove(position).awaited {
            Awaited::Permitted { ticket } => self.reattach(ticket),
            // It may have been put in the background, and be yet to start.
            awaited @ Awaited::Confined { .. } => {
                self.session.pending.push(PendingCall { key, awaited });
                Ok(None)
            }
            // It ran, so the person said yes.
            Awaited::Asked { request } => {
                let answer =
                    agent_authz::Answer::once().by(format!("the user, in {}", self.session.setup.agent));
                Ok(match self.authz.resolve(&request, answer) {
                    Decision::Allow(permit) => Some(permit),
                    _ => None,
                })
            }
        }
    }

    /// Nothing, if a process that was cut off has used the ticket.
    fn reattach(&self, ticket: String) -> anyhow::Result<Option<Permit>> {
        match self.authz.reattach(&Ticket::from(ticket)) {
            Err(agent_authz::Error::UnknownTicket) => Ok(None),
            permit => Ok(Some(permit?)),
        }
    }

    /// A call ran without a permit: its result came late, say, or the person edited it. What it read must still count.
    fn record_unchecked_call(&self) -> anyhow::Result<Permit> {
        let observer = self.state.builder(self.session)?.dangerously_observe_only().build()?;
        match observer.check(self.event.action()?) {
            Decision::Allow(permit) => Ok(permit),
            Decision::Deny(denial) => {
                let reasons: Vec<_> = denial.reasons().iter().map(ToString::to_string).collect();
                anyhow::bail!("the call cannot be put on record: {}", reasons.join(" "))
            }
            Decision::Ask(_) | Decision::Done(_) => anyhow::bail!("the call cannot be put on record"),
        }
    }
}
