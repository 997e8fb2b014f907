use cap_pattern::Pattern;
use ifc_lattice::Mark;
use schemars::JsonSchema;
use serde::Deserialize;

use super::shapes::List;

/// A claim whose keys fit together.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Claim")]
pub(crate) struct Property(pub(crate) Claim);

/// A claim about every sequence of calls. It has `never` or `possible`, and decides no call.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    /// What the claim is called in answers.
    pub(crate) name: String,
    /// Capabilities that no call has without an approval, under the conditions below.
    #[serde(default)]
    pub(crate) never: List<Pattern>,
    /// Patterns that `never` leaves out.
    #[serde(default)]
    pub(crate) except: List<Pattern>,
    /// Only for a call that carries all of these labels.
    #[serde(default)]
    pub(crate) carrying: List<Mark>,
    /// Only once a call, this one included, has had one of these capabilities.
    #[serde(default)]
    pub(crate) after: List<Pattern>,
    /// Only while none of these capabilities has succeeded.
    #[serde(default)]
    pub(crate) unless_passed: List<Pattern>,
    /// The capabilities after which `unless_passed` must succeed again.
    #[serde(default)]
    pub(crate) since: List<Pattern>,
    /// Whether nothing is owed until something in `since` has happened.
    #[serde(default)]
    pub(crate) only_if_changed: bool,
    /// Whether the call must be denied, so that no approval lets it run.
    #[serde(default)]
    pub(crate) even_if_approved: bool,
    /// A task that needs no approval: one call for each pattern, in this order, with any calls between.
    #[serde(default)]
    pub(crate) possible: List<Pattern>,
}

impl TryFrom<Claim> for Property {
    type Error = &'static str;

    fn try_from(claim: Claim) -> Result<Property, &'static str> {
        let is_narrowed = claim.even_if_approved
            || !claim.carrying.is_empty()
            || [&claim.except, &claim.after, &claim.unless_passed].iter().any(|list| !list.is_empty());
        if claim.never.is_empty() == claim.possible.is_empty() {
            Err("a property needs either `never` or `possible`")
        } else if claim.never.is_empty() && is_narrowed {
            Err("`possible` goes with no key but `name`")
        } else if !claim.since.is_empty() && claim.unless_passed.is_empty() {
            Err("`since` needs `unless_passed`")
        } else if claim.only_if_changed && claim.since.is_empty() {
            Err("`only_if_changed` needs `since`")
        } else {
            Ok(Property(claim))
        }
    }
}
