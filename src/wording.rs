//! How reasons are put to a model.

use authz_policy::eval::Assessment;

/// A model needs a few reasons to change course, not all of them.
const REASONS_FOR_MODEL: usize = 3;

/// The assessment as anyone but an approver may see it: of a confidential call, it quotes nothing.
pub(crate) fn presentable(assessment: Assessment, is_confidential: bool) -> Assessment {
    if is_confidential { assessment.concealed() } else { assessment }
}

pub(crate) fn for_model(opening: &str, assessment: &Assessment) -> String {
    let reasons = assessment.reasons().iter().take(REASONS_FOR_MODEL).map(ToString::to_string);
    [opening.into()].into_iter().chain(reasons).collect::<Vec<_>>().join("\n")
}
