//! What is known of a permitted call's consequences when it is checked.

use std::mem::take;

use authz_policy::{Call, Fingerprint, Returns, Vouching};
use cap_pattern::Capability;
use fava_graph::{Fact, Labelling};
use smallvec::SmallVec;

use crate::{
    Authorizer, Error,
    case::Case,
    judge::Judgement,
    reservation::Claimed,
    runtime::Runtime,
    session::{Called, Marks, Place, State},
    written::{self, Writing},
};

#[derive(Debug)]
pub(crate) struct Aftermath {
    pub(crate) returns: Returns,
    pub(crate) tested: Vec<Fact>,
    pub(crate) vouching: Option<Box<Vouching>>,
    pub(crate) reads: SmallVec<[Capability; 1]>,
    pub(crate) writes: Vec<Capability>,
    pub(crate) texts: Vec<Writing>,
    /// The sessions that delegated to this one, and the facts of theirs that the call voids.
    disturbs: Option<Box<(Vec<String>, Vec<Fact>)>>,
    pub(crate) marks: Marks,
    pub(crate) claim: Option<Box<Claimed>>,
}

impl Aftermath {
    /// The call is about to be permitted, so its files carry its labels however it ends. Also says what to record.
    pub(crate) fn begin(
        case: &Case<'_>,
        state: &State,
        judgement: &mut Judgement<'_>,
    ) -> Result<(Called, Aftermath), Error> {
        let (authz, call, plan) = (case.authz, judgement.call, judgement.plan);
        let (runtime, ancestors) = (authz.runtime(), &state.descent.ancestors);
        let mut aftermath = Aftermath {
            returns: runtime.rules.returns(call),
            tested: plan.tests().into(),
            vouching: judgement.vouching.take(),
            reads: SmallVec::new(),
            writes: call.writes().map(|effect| effect.capability().clone()).collect(),
            texts: written::writings(&authz.session, call),
            disturbs: (!ancestors.is_empty()).then(|| Box::new((ancestors.clone(), plan.voids().into()))),
            marks: take(&mut judgement.marks),
            claim: None,
        };
        call.reads().for_each(|read| aftermath.reads.push(read.clone()));
        aftermath.label_files(authz, &[])?;
        let called = Called {
            tool: case.action.tool.clone(),
            op: call.op(),
            labels: take(&mut judgement.labels),
            uses: case.uses.clone(),
            sealed: aftermath.returns.withheld || !aftermath.returns.sanitizes.is_empty(),
            writes: (!plan.voids().is_empty()).then(|| writes_fingerprint(runtime, call)),
            voids: plan.voids().into(),
            files: aftermath.places(),
            lesson: aftermath
                .vouching
                .as_mut()
                .map(|vouching| take(&mut vouching.if_run))
                .unwrap_or_default(),
        };
        Ok((called, aftermath))
    }

    fn places(&self) -> Vec<Place> {
        self.texts.iter().map(|writing| writing.place).collect()
    }

    /// Once when the call starts and once when it ends, so that no test of an ancestor's can straddle it unseen.
    pub(crate) fn disturb_ancestors(&self, authz: &Authorizer) -> Result<(), Error> {
        let Some((ancestors, facts)) = self.disturbs.as_deref() else { return Ok(()) };
        authz.disturb(ancestors, facts, &self.places())
    }

    pub(crate) fn label_files(&self, authz: &Authorizer, more: &[Labelling]) -> Result<(), Error> {
        if self.writes.is_empty() {
            return Ok(());
        }
        let fetched = if self.returns.brings_data { self.returns.labels() } else { Vec::new() };
        let marks: Vec<_> =
            self.marks.iter().chain(fetched.iter().chain(more).map(|label| &label.mark)).cloned().collect();
        authz.label_files(&self.writes, &marks)
    }
}

fn writes_fingerprint(runtime: &Runtime, call: &Call<'_>) -> Fingerprint {
    let effects: Vec<_> = call.effectful().map(Capability::to_string).collect();
    runtime.fingerprint(&effects.iter().map(String::as_str).collect::<Vec<_>>())
}
