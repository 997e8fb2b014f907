//! One call, made ready to be judged: later steps see only its final arguments.

use authz_policy::{Reason, ReasonKind, Verdict};
use fava_graph::Labelling;
use serde_json::Value;

use crate::{
    Action, Authorizer, Error,
    action::{is_within_limits, too_large},
    hook::{Proposal, run_hooks},
    shared::View,
    withheld,
};

pub(crate) struct Case<'a> {
    pub(crate) authz: &'a Authorizer,
    pub(crate) action: &'a Action,
    /// The arguments as they were given, in their one spelling.
    pub(crate) text: String,
    pub(crate) shared: View<'a>,
    /// Why it could not be made ready.
    unready: Option<Box<Reason>>,
    /// The arguments to judge, if they are not the ones that were given.
    pub(crate) rewritten: Option<Box<Value>>,
    /// The withheld values that it uses.
    pub(crate) uses: Vec<usize>,
    /// What hooks have put on it.
    pub(crate) raised: Vec<Labelling>,
    /// The objections so far.
    pub(crate) reasons: Vec<Reason>,
}

impl<'a> Case<'a> {
    /// Hooks may be slow or call the authorizer, so this holds no lock while they run.
    #[inline]
    pub(crate) fn new(
        authz: &'a Authorizer,
        action: &'a Action,
        oversized: Option<Reason>,
        is_hypothetical: bool,
    ) -> Case<'a> {
        let text = serde_json::to_string(&action.args).unwrap_or_default();
        let (uses, raised) = Default::default();
        let mut case = Case {
            authz,
            action,
            text,
            shared: View::assuming(&authz.runtime().shared),
            unready: None,
            rewritten: None,
            uses,
            raised,
            reasons: oversized.map_or_else(Vec::new, |reason| vec![reason]),
        };
        case.unready = case.prepare(is_hypothetical).unwrap_or_else(|error| Some(Box::new(error.into())));
        case
    }

    fn prepare(&mut self, is_hypothetical: bool) -> Result<Option<Box<Reason>>, Error> {
        // No entry will confirm an explanation, and no hook may run during a pause.
        if is_hypothetical || !self.authz.runtime().options.hooks.is_empty() {
            self.shared.refresh()?;
            if let Some(reason) = self.stopped() {
                return Ok(Some(reason));
            }
        }
        if self.reasons.is_empty() {
            self.fill_in_withheld()?;
            self.run_hooks(is_hypothetical)?;
        }
        Ok(None)
    }

    /// Why it is denied unjudged, even in observe mode.
    pub(crate) fn stopped(&self) -> Option<Box<Reason>> {
        self.unready.clone().or_else(|| self.authz.caller.stopped(self.authz.runtime()))
    }

    pub(crate) fn args(&self) -> &Value {
        self.rewritten.as_deref().unwrap_or(&self.action.args)
    }

    /// Whether its arguments may hold something that neither the model nor the journal may be shown.
    pub(crate) fn is_confidential(&self) -> bool {
        let found = || self.authz.session.screen.secrets().scan_json(self.args());
        !self.uses.is_empty() || !found().is_ok_and(|found| found.is_empty())
    }

    fn fill_in_withheld(&mut self) -> Result<(), Error> {
        if !withheld::is_mentioned_in(&self.text) {
            return Ok(());
        }
        let session = &self.authz.session;
        match session.inspect(|state| Ok(withheld::resolve(session, state, &self.action.args)))? {
            Ok(None) => {}
            Ok(Some(resolved)) => (self.rewritten, self.uses) = (Some(resolved.args.into()), resolved.uses),
            Err(reason) => self.reasons.push(reason),
        }
        Ok(())
    }

    fn run_hooks(&mut self, is_hypothetical: bool) -> Result<(), Error> {
        let (authz, tool) = (self.authz, &self.action.tool);
        if authz.runtime().options.hooks.is_empty() {
            return Ok(());
        }
        let mut call =
            Proposal::new(authz.clone(), tool.clone(), self.args().clone(), authz.label()?, is_hypothetical);
        let failure = run_hooks(authz, |hook| hook.before(&mut call)).err();
        // A hook's error may quote what it was given.
        let failure = failure.map(|why| if self.uses.is_empty() { why } else { "a hook failed".into() });
        self.reasons.extend(failure.map(|why| Reason::new(Verdict::Deny, ReasonKind::Hook, tool, why)));
        self.reasons.extend(call.reasons);
        self.raised = call.raised;
        if !is_within_limits(&call.args) {
            self.reasons.push(too_large(tool));
        } else if call.args != *self.args() {
            self.rewritten = Some(call.args.into());
        }
        Ok(())
    }
}
