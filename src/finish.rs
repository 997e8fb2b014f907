//! What follows a permitted call: scan, label, hooks, settle, journal.

use std::mem::take;

use authz_provenance::ProvenanceDelta;
use authz_session::{
    CallEnd, Change, Ending, NewEntry, Position, Screened, effect_reason, text_of, withheld, written,
};
use ifc_lattice::{Label, Mark};

use crate::{
    Authorizer, Error, Outcome, Part, Seen,
    hook::{Returned, run_hooks},
    in_flight::InFlightCall,
    telemetry::call_span,
};

/// A call's result on its way through the steps.
struct CallResult<'a> {
    outcome: &'a Outcome,
    /// All of the output, unredacted.
    text: &'a str,
    screened: Screened,
    /// The change to journal.
    end: CallEnd,
}

/// `position` is that of the entry that permitted the call.
pub(crate) fn finish(
    authz: &Authorizer,
    call: &mut InFlightCall,
    position: Position,
    outcome: Outcome,
) -> Result<Seen, Error> {
    finish_screened(authz, call, position, outcome, None)
}

/// As [`finish`], for an output that may have been scanned in pieces already.
pub(crate) fn finish_screened(
    authz: &Authorizer,
    call: &mut InFlightCall,
    position: Position,
    outcome: Outcome,
    screened: Option<Screened>,
) -> Result<Seen, Error> {
    let span = call_span!("finish", authz, &call.tool, call.id.as_deref()).entered();
    span.record("outcome", outcome.ending.as_str());
    let authz = &*authz.current()?;
    let text = text_of(&outcome.parts);

    let screened = screened.unwrap_or_else(|| Screened::new(&authz.session.screen, &outcome.parts));
    let end = label(authz, call, position, outcome.ending, &text, &screened)?;
    let mut result = CallResult { outcome: &outcome, text: &text, screened, end };
    run_after_hooks(authz, call, &mut result);
    settle(authz, call, &mut result)?;
    let handle = journal(authz, call, position, &result)?;

    let label = result.label(call);
    let mut parts = match &handle {
        Some(handle) => {
            vec![
                format!("The result is withheld. Write {handle} in an argument to pass it to a tool.").into(),
            ]
        }
        None => result.screened.into_parts(),
    };
    parts.extend(call.note.take().map(Part::Text));
    Ok(Seen { parts, label, handle })
}

impl CallResult<'_> {
    fn label(&self, call: &InFlightCall) -> Label {
        let marks = call.marks.iter().chain(self.end.labels.iter().map(|label| &label.mark));
        marks.filter(|mark| !self.end.sanitizes.contains(mark)).cloned().collect()
    }

    /// What was blocked, or could not be scanned, vouches for nothing and is kept nowhere.
    fn is_readable(&self) -> bool {
        self.screened.parts.is_ok()
    }
}

/// The end of the call, with the labels that its result has beyond the call's own.
pub(crate) fn label(
    authz: &Authorizer,
    call: &InFlightCall,
    position: Position,
    ending: Ending,
    text: &str,
    screened: &Screened,
) -> Result<CallEnd, Error> {
    let is_made_up = call.result.reads_fixtures && screened.has_only_guessed_secrets;
    let found: Vec<_> =
        screened.labels.iter().filter(|label| !is_made_up || label.mark != Mark::Secret).collect();
    // Another session may have labelled a file between the check and the read.
    let mut labels = match call.reads.as_slice() {
        [] => Vec::new(),
        reads => authz.runtime.shared.current(|shared| shared.labels_of(&authz.caller.realm, reads))?,
    };
    let named = call.labels_if_named.iter().filter(|(name, _)| text.contains(name));
    labels.extend(named.map(|(_, label)| label.clone()).chain(found.iter().map(|label| call.located(label))));
    if !labels.is_empty() {
        call.label_files(authz, &labels)?;
    }
    labels.retain(|label| !call.marks.contains(&label.mark));
    let mut labels: Vec<_> = labels.iter().map(|label| call.dated(label)).collect();
    labels.extend(call.result.labels());
    // A sanitizer that leaves a secret in its output has not done its job.
    let is_removed = |mark: &&Mark| ending == Ending::Ok && found.iter().all(|label| label.mark != **mark);
    Ok(CallEnd {
        call: position.entry,
        ending,
        labels,
        sanitizes: call.result.sanitizes.iter().filter(is_removed).cloned().collect(),
        tested: call.tested.clone(),
        successes: (ending == Ending::Ok && !call.successes.is_empty())
            .then(|| (call.successes.clone(), position.time)),
        withheld: false,
        texts: Vec::new(),
        provenance: ProvenanceDelta::default(),
    })
}

fn run_after_hooks(authz: &Authorizer, call: &InFlightCall, result: &mut CallResult<'_>) {
    if !authz.runtime.options.has_result_hooks() {
        return;
    }
    let label = result.label(call);
    let Some(parts) = result.screened.parts.as_mut().ok().filter(|parts| !parts.is_empty()) else { return };
    let mut returned = Returned::new(authz.clone(), call.tool.clone(), take(parts), label);
    let ran = run_hooks(authz, |hook| if hook.reads_results() { hook.after(&mut returned) } else { Ok(()) });
    result.end.sanitizes.retain(|mark| returned.raised.iter().all(|label| label.mark != *mark));
    result.end.labels.extend(returned.raised);
    // A hook's error may quote the result, so it never goes to the model, and not always to the log.
    let may_quote = !call.result.is_withheld && !call.is_confidential;
    result.screened.parts = ran.map(|()| returned.parts).map_err(|error| {
        tracing::error!(error = may_quote.then_some(error), "a hook failed, so a result is withheld");
        "a hook failed".into()
    });
}

/// Stores what must be there before the entry is: a withheld result, written texts, and the ledger's outcome.
fn settle(authz: &Authorizer, call: &mut InFlightCall, result: &mut CallResult<'_>) -> Result<(), Error> {
    let (environment, session) = (&authz.runtime.environment, &authz.session);
    let succeeded = result.outcome.ending == Ending::Ok;
    result.end.withheld = call.result.is_withheld && result.is_readable() && !result.outcome.parts.is_empty();
    if result.end.withheld {
        withheld::keep(session, result.end.call, result.text)?;
    }
    if succeeded {
        result.end.texts = written::keep(session, result.end.call, &call.texts)?;
    }
    if let Some(effect) = call.effect.filter(|_| succeeded) {
        let (label, parts) = match result.end.withheld {
            true => (Label::CLEAN, vec![Part::from("The result is withheld.")]),
            false => (result.label(call), result.screened.clone().into_parts()),
        };
        environment.keep_result(effect, &label, parts)?;
    }
    match call.claim.take() {
        Some(claim) if succeeded => claim.succeeded(environment)?,
        Some(claim) if result.outcome.had_no_effect => claim.had_no_effect(environment)?,
        Some(claim) => claim.left_in_doubt(environment)?,
        None => {}
    }
    call.notify_ancestors(authz)
}

/// Records the end of the call, which establishes facts. Returns the result's handle, if it is withheld.
fn journal(
    authz: &Authorizer,
    call: &InFlightCall,
    position: Position,
    result: &CallResult<'_>,
) -> Result<Option<String>, Error> {
    let label = result.label(call);
    let has_fixture_secret =
        call.result.reads_fixtures && result.screened.marks().any(|mark| mark == Mark::Secret);
    let is_quotable = !call.result.is_withheld
        && call.streamed.is_empty()
        && !has_fixture_secret
        && result.screened.is_quotable(&authz.session.screen, &result.outcome.parts, &label);
    let excerpt = authz.runtime.environment.excerpt(result.text, is_quotable);
    let mut parts: Vec<_> =
        result.outcome.parts.iter().filter(|_| result.is_readable()).map(Part::text).collect();
    // Of a stream that was dropped or blocked, the model has seen the start. That can contest a value, but not vouch.
    let is_cut_short = parts.is_empty() && !call.streamed.is_empty();
    parts.extend(is_cut_short.then(|| call.streamed.as_str().into()));
    let succeeded = result.end.ending == Ending::Ok && !is_cut_short;

    let mut transaction = authz.session.begin();
    loop {
        let state = transaction.state()?;
        let mut end = result.end.clone();
        if let Some(lookup) = &call.lookup {
            let reading = authz.policy().read_result(&call.tool, &state.origins, lookup, &parts, succeeded);
            for (fingerprint, source) in &reading.sources {
                authz.session.keep_source(fingerprint, source)?;
            }
            end.provenance = reading.delta;
        }
        // A call ends only once, but an append that reported a failure may have landed, or recovery may have ended it.
        let changes = match state.is_running(position.entry) {
            true => vec![Change::Finished(end)],
            false if end.withheld => Vec::new(),
            false => vec![Change::Observed(label.marks().collect())],
        };
        let entry = NewEntry {
            agent: &authz.caller.agent,
            tool: &call.tool,
            result: Some(excerpt.clone()),
            outcome: result.end.ending.as_str(),
            started: Some(position.time),
            label: Some(label.clone()),
            decided_by: result.outcome.learnt_by.into(),
            reasons: Vec::from_iter(call.effect.map(effect_reason)),
            ..NewEntry::of("finish", changes)
        };
        if transaction.append(entry)?.is_some() {
            break;
        }
    }
    transaction.tidy();
    let number = transaction.state()?.withheld_count();
    Ok(result.end.withheld.then(|| format!("{}{number}", withheld::SCHEME)))
}
