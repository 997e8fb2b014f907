//! What a check leaves for `finish`.

use std::sync::Arc;

use authz_policy::eval::{Call, Evaluation, ResultHandling};
use authz_provenance::{Fingerprint, Lookup, ProvenanceDelta};
use authz_session::{
    CallStart, Claimed, State, WriteTarget,
    written::{self, FileWrite},
};
use cap_pattern::Capability;
use fava_graph::{Fact, Labelling};
use ifc_lattice::Mark;

use crate::{Authorizer, Error};

/// A call that has its permit and has not ended.
#[derive(Debug)]
pub(crate) struct InFlightCall {
    pub(crate) tool: Arc<str>,
    /// The labels of all that feeds it.
    pub(crate) marks: Vec<Mark>,
    pub(crate) result: ResultHandling,
    /// What its result may vouch for.
    pub(crate) lookup: Option<Lookup>,
    /// The facts that it establishes if it succeeds.
    pub(crate) tested: Vec<Fact>,
    voids: Vec<Fact>,
    pub(crate) reads: Vec<Capability>,
    pub(crate) writes: Vec<Capability>,
    pub(crate) texts: Vec<FileWrite>,
    /// The sessions that delegated to this one.
    ancestors: Vec<String>,
    pub(crate) claim: Option<Claimed>,
}

impl InFlightCall {
    /// The call is about to be permitted, so its files carry its labels however it ends. Also says what to journal.
    pub(crate) fn begin(
        authz: &Authorizer,
        state: &State,
        tool: &Arc<str>,
        call: &Call<'_>,
        evaluation: &Evaluation,
    ) -> Result<(InFlightCall, CallStart), Error> {
        let in_flight = InFlightCall {
            tool: tool.clone(),
            marks: evaluation.marks().into(),
            result: authz.policy().result_handling(call),
            lookup: evaluation.lookup().cloned(),
            tested: evaluation.facts().tests().into(),
            voids: evaluation.facts().voids().into(),
            reads: call.reads().cloned().collect(),
            writes: call.writes().map(|effect| effect.capability().clone()).collect(),
            texts: written::of_call(&authz.session, call),
            ancestors: state.delegation.ancestors.clone(),
            claim: None,
        };
        in_flight.label_files(authz, &[])?;
        let start = CallStart {
            tool: tool.clone(),
            op: call.op(),
            labels: evaluation.own_labels().into(),
            uses: Vec::new(),
            sealed: in_flight.result.is_withheld || !in_flight.result.sanitizes.is_empty(),
            voids: in_flight.voids.clone(),
            writes: (!in_flight.voids.is_empty()).then(|| fingerprint_of_effects(authz, call)),
            files: in_flight.write_targets(),
            provenance: ProvenanceDelta::default(),
        };
        Ok((in_flight, start))
    }

    fn write_targets(&self) -> Vec<WriteTarget> {
        self.texts.iter().map(|write| write.target).collect()
    }

    /// Once when the call starts and once when it ends, so that no test of an ancestor's can straddle it unseen.
    pub(crate) fn notify_ancestors(&self, authz: &Authorizer) -> Result<(), Error> {
        authz.notify_of_writes(&self.ancestors, &self.voids, &self.write_targets())
    }

    /// Puts the call's labels, and `more`, on the files that it writes.
    pub(crate) fn label_files(&self, authz: &Authorizer, more: &[Labelling]) -> Result<(), Error> {
        if self.writes.is_empty() {
            return Ok(());
        }
        let fetched = if self.result.brings_data { self.result.labels() } else { Vec::new() };
        let marks: Vec<_> =
            self.marks.iter().chain(fetched.iter().chain(more).map(|label| &label.mark)).cloned().collect();
        let record = || authz.shared_record("label");
        Ok(authz.runtime.shared.label_files(record, &authz.caller.realm, &self.writes, &marks)?)
    }
}

fn fingerprint_of_effects(authz: &Authorizer, call: &Call<'_>) -> Fingerprint {
    let effects: Vec<_> = call.effectful().map(Capability::to_string).collect();
    authz.runtime.environment.fingerprint(&effects.iter().map(String::as_str).collect::<Vec<_>>())
}
