//! Code of your own around each call. A hook can only restrict, and an error or a panic in one fails closed.

use std::{fmt::Debug, sync::Arc};

use authz_policy::{Reason, ReasonKind, Verdict};
use fava_graph::{Evidence, Labelling};
use ifc_lattice::{Label, Mark};
use serde_json::Value;

use crate::{Authorizer, Error, Part, error::catching};

/// Why a hook gave no answer.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Runs before each call is judged, and after each result is scanned. No lock is held meanwhile.
pub trait Hook: Debug + Send + Sync {
    /// An error denies the call.
    fn before(&self, call: &mut Proposal) -> Result<(), BoxError> {
        let _ = call;
        Ok(())
    }

    /// An error keeps the result from the model.
    fn after(&self, result: &mut Returned) -> Result<(), BoxError> {
        let _ = result;
        Ok(())
    }

    /// Whether [`after`](Self::after) is to be called. It needs each result whole, so a hook that has no use for it
    /// should say no: results can then be [streamed](crate::Permit::stream).
    fn reads_results(&self) -> bool {
        true
    }
}

/// A call that is about to be judged, with its withheld values filled in.
#[derive(Clone, Debug)]
pub struct Proposal {
    authz: Authorizer,
    tool: Arc<str>,
    pub(crate) args: Value,
    label: Label,
    is_hypothetical: bool,
    pub(crate) raised: Vec<Labelling>,
    pub(crate) reasons: Vec<Reason>,
}

/// A result on its way to the model, after redaction.
#[derive(Clone, Debug)]
pub struct Returned {
    authz: Authorizer,
    tool: Arc<str>,
    pub(crate) parts: Vec<Part>,
    label: Label,
    pub(crate) raised: Vec<Labelling>,
}

fn by_a_hook(mark: Mark) -> Labelling {
    Labelling::new(mark, Evidence::note("a hook labelled it"))
}

impl Proposal {
    pub(crate) fn new(
        authz: Authorizer,
        tool: Arc<str>,
        args: Value,
        label: Label,
        is_hypothetical: bool,
    ) -> Proposal {
        Proposal { authz, tool, args, label, is_hypothetical, raised: Vec::new(), reasons: Vec::new() }
    }

    /// The session. Work that ends later can still raise its label, with [`Authorizer::observe`].
    pub fn session(&self) -> &Authorizer {
        &self.authz
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// The arguments, to rewrite. The rules judge what the last hook leaves.
    pub fn args_mut(&mut self) -> &mut Value {
        &mut self.args
    }

    /// The label of the model's context.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// Whether the call is only being [explained](Authorizer::explain), so that the hook should change nothing.
    pub fn is_hypothetical(&self) -> bool {
        self.is_hypothetical
    }

    /// Puts a mark on the call.
    pub fn raise(&mut self, mark: Mark) {
        self.raised.push(by_a_hook(mark));
    }

    /// Makes the call an ask or a denial at best. The model is shown `why`.
    pub fn object(&mut self, verdict: Verdict, why: &str) {
        let why = self.authz.session.screen.scrub(why.trim_end_matches('.'));
        self.reasons.extend(
            (verdict != Verdict::Allow)
                .then(|| Reason::new(verdict, ReasonKind::Hook, &self.tool, why.into_owned())),
        );
    }
}

impl Returned {
    pub(crate) fn new(authz: Authorizer, tool: Arc<str>, parts: Vec<Part>, label: Label) -> Returned {
        Returned { authz, tool, parts, label, raised: Vec::new() }
    }

    /// The session. Work that ends later can still raise its label, with [`Authorizer::observe`].
    pub fn session(&self) -> &Authorizer {
        &self.authz
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The output.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The output, to rewrite. That lowers no label.
    pub fn parts_mut(&mut self) -> &mut Vec<Part> {
        &mut self.parts
    }

    /// The output's label, before any hook raised it.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// Puts a mark on the result.
    pub fn raise(&mut self, mark: Mark) {
        self.raised.push(by_a_hook(mark));
    }
}

/// Runs each hook in turn, and stops at the first that fails. What it says of that holds no secret.
pub(crate) fn run_hooks(
    authz: &Authorizer,
    mut run: impl FnMut(&dyn Hook) -> Result<(), BoxError>,
) -> Result<(), String> {
    authz.runtime.options.hooks.iter().try_for_each(|hook| {
        let ran = catching(|| Ok(run(&**hook))).unwrap_or_else(|panic: Error| Err(panic.into()));
        ran.map_err(|error| format!("a hook failed: {}", authz.session.screen.scrub(&error.to_string())))
    })
}
