use cap_pattern::Pattern;
use ifc_lattice::Mark;
use schemars::JsonSchema;
use serde::Deserialize;
use tool_effects::ArgPath;

use super::{
    budget::{OnceForms, OnceKey, Window},
    shapes::List,
};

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
    /// Only once a session has made this many such calls, or they would come to more than this `amount`.
    pub(crate) more_than: Option<f64>,
    /// With `more_than`: the argument that is summed, in place of counting calls.
    #[schemars(with = "Option<String>")]
    pub(crate) amount: Option<ArgPath>,
    /// With `more_than`: in any stretch of this length, such as `1d`.
    #[schemars(with = "Option<String>")]
    pub(crate) per: Option<Window>,
    /// With `more_than`: only calls that are the same count together. `true`, or the arguments that make them so.
    #[serde(default)]
    #[schemars(with = "OnceForms")]
    pub(crate) same: OnceKey,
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
        let is_about_history =
            !claim.carrying.is_empty() || !claim.after.is_empty() || !claim.unless_passed.is_empty();
        let is_narrowed = is_about_history
            || claim.even_if_approved
            || claim.more_than.is_some()
            || !claim.except.is_empty();
        let says_how_to_count = claim.amount.is_some() || claim.per.is_some() || claim.same.0.is_some();
        if claim.never.is_empty() == claim.possible.is_empty() {
            Err("a property needs either `never` or `possible`")
        } else if claim.never.is_empty() && is_narrowed {
            Err("`possible` goes with no key but `name`")
        } else if !claim.since.is_empty() && claim.unless_passed.is_empty() {
            Err("`since` needs `unless_passed`")
        } else if claim.only_if_changed && claim.since.is_empty() {
            Err("`only_if_changed` needs `since`")
        } else if says_how_to_count && claim.more_than.is_none() {
            Err("`amount`, `per` and `same` need `more_than`")
        } else if claim.more_than.is_some() && is_about_history {
            Err("`more_than` goes with none of `carrying`, `after` and `unless_passed`")
        } else if claim.more_than.is_some_and(|most| !(0.0..f64::INFINITY).contains(&most)) {
            Err("`more_than` must be a number, and not negative")
        } else {
            Ok(Property(claim))
        }
    }
}
