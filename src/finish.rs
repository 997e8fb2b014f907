//! What follows from a permitted call: scan, label, redact, post-hooks, facts, the reservation, the journal.

use std::sync::Arc;

use authz_policy::Lesson;
use fava_graph::Labelling;
use ifc_lattice::{Label, Mark};

use crate::{
    Authorizer, Error, Outcome, Part, Seen,
    aftermath::Aftermath,
    hook::{Returned, run_hooks},
    journal::Draft,
    outcome::{Ending, text_of},
    screening::Screened,
    session::{Change, Finished, Landed, State},
    withheld, written,
};

impl Aftermath {
    pub(crate) fn finish(
        &mut self,
        authz: &Authorizer,
        Landed { entry: call, time: started }: Landed,
        tool: &Arc<str>,
        outcome: Outcome,
    ) -> Result<Seen, Error> {
        let (Outcome { ending, parts, had_no_effect }, session) = (outcome, &*authz.session);
        let _span =
            tracing::info_span!("finish", session = session.id, tool = &**tool, outcome = ending.as_str())
                .entered();
        let (runtime, text, succeeded) = (&session.runtime, text_of(&parts), ending == Ending::Ok);

        let mut screened = Screened::new(&session.screen, &parts);
        let mut finished = self.labelled(authz, call, ending, &screened.labels)?;
        run_post_hooks(authz, tool, &mut screened, &mut finished, &self.marks);
        let label = label_of(&self.marks, &finished);
        let may_quote = !self.returns.withheld && session.may_quote(&parts, &screened, &label);
        // What was blocked, or was not scanned, vouches for nothing and is kept nowhere.
        let is_readable = screened.parts.is_ok();
        finished.withheld = self.returns.withheld && is_readable && !parts.is_empty();
        if finished.withheld {
            session.keep(&withheld::raw_name(call), text.as_bytes())?;
        }
        if succeeded {
            finished.texts = written::keep(session, call, &self.texts)?;
        }
        let (shown, shown_label) = match finished.withheld {
            true => (vec![Part::from("The result is withheld.")], Label::CLEAN),
            false => (screened.into_parts(), label.clone()),
        };
        match self.claim.take() {
            Some(claim) if succeeded => claim.succeeded(runtime, &shown_label, &shown)?,
            Some(claim) if had_no_effect => claim.had_no_effect(runtime)?,
            Some(claim) => claim.left_in_doubt(runtime)?,
            None => {}
        }
        self.disturb_ancestors(authz)?;

        let excerpt = runtime.excerpt(&text, may_quote);
        let record = |state: &mut State| {
            let mut finished = finished.clone();
            if let Some(vouching) = self.vouching.as_ref().filter(|_| succeeded && is_readable) {
                finished.lesson = runtime.rules.read(tool, &state.origins, &vouching.outlook, &text);
            }
            // An append that reported a failure may have landed, and a call ends only once.
            let changes = Vec::from_iter(state.is_running(call).then_some(Change::Finished(finished)));
            let draft = Draft {
                agent: &authz.caller.agent,
                tool,
                result: Some(excerpt.clone()),
                outcome: ending.as_str(),
                started: Some(started),
                label: Some(label.clone()),
                ..Draft::of("finish", changes)
            };
            Ok((draft, ()))
        };
        let number = session.commit(record, |(), _, state| state.withheld.len())?;
        session.tidy();
        Ok(if finished.withheld {
            withheld::seen(number, label)
        } else {
            Seen { parts: shown, label, handle: None }
        })
    }

    /// The end of the call, with the labels that its result has beyond the call's own.
    fn labelled(
        &self,
        authz: &Authorizer,
        call: u64,
        ending: Ending,
        found: &[Labelling],
    ) -> Result<Finished, Error> {
        // Another session may have labelled a file between the check and the read.
        let (shared, mut labels) = (&authz.runtime().shared, Vec::new());
        if !self.reads.is_empty() {
            shared.current(|shared| shared.add_labels(&authz.caller.realm, &self.reads, &mut labels))?;
        }
        labels.extend(found.iter().cloned());
        labels.retain(|label| !self.marks.contains(&label.mark));
        if !labels.is_empty() {
            self.label_files(authz, &labels)?;
        }
        labels.extend(self.returns.labels());
        // A sanitizer that leaves a secret in its output has not done its job.
        let is_removed =
            |mark: &&Mark| ending == Ending::Ok && found.iter().all(|label| label.mark != **mark);
        let sanitizes = self.returns.sanitizes.iter().filter(is_removed).cloned().collect();
        let (tested, texts, lesson) = (self.tested.clone(), Vec::new(), Lesson::default());
        Ok(Finished { call, ending, labels, sanitizes, tested, withheld: false, texts, lesson })
    }
}

fn label_of(calls_marks: &[Mark], finished: &Finished) -> Label {
    let marks = calls_marks.iter().chain(finished.labels.iter().map(|label| &label.mark));
    marks.filter(|mark| !finished.sanitizes.contains(mark)).cloned().collect()
}

fn run_post_hooks(
    authz: &Authorizer,
    tool: &Arc<str>,
    screened: &mut Screened,
    finished: &mut Finished,
    calls_marks: &[Mark],
) {
    let Ok(parts) = &mut screened.parts else { return };
    if authz.runtime().options.hooks.is_empty() || parts.is_empty() {
        return;
    }
    let mut result =
        Returned::new(authz.clone(), tool.clone(), std::mem::take(parts), label_of(calls_marks, finished));
    let ran = run_hooks(authz, |hook| hook.after(&mut result));
    finished.sanitizes.retain(|mark| result.raised.iter().all(|label| label.mark != *mark));
    finished.labels.extend(result.raised);
    // A hook's error may quote the result, so it goes to the log and not to the model.
    screened.parts = ran.map(|()| result.parts).map_err(|error| {
        tracing::error!(error, "a result is withheld");
        "a hook failed".into()
    });
}
