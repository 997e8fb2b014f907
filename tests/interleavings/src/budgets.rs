use agent_authz::Outcome;

use crate::{explore::*, world::*};

/// A rival is denied while the effect is in flight, and is told its result afterwards.
const ONE_EFFECT: [[&str; 2]; 2] = [["allow", "deny"], ["allow", "done"]];

#[test]
fn an_effect_happens_once_in_a_session() {
    ends_in(ONE_EFFECT, |world| all(|side| run(world.side(side).check(call("refund")))));
}

#[test]
fn an_effect_happens_once_across_sessions() {
    ends_in(ONE_EFFECT, |world| {
        all(|side| run(world.side(side).session(&side.to_string()).unwrap().check(call("refund"))))
    });
}

#[test]
fn a_retry_runs_only_after_the_first_try_is_known_to_have_had_no_effect() {
    ends_in([(Began::Before, "deny"), (Began::Before, "allow"), (Began::After, "allow")], |world| {
        let first = permit(world.left.check(call("refund")));
        let fail = || drop(first.finish(Outcome::no_effect("refused")).unwrap());
        against(fail, || run(world.right.check(call("refund"))))
    });
}

#[test]
fn a_quota_is_neither_exceeded_nor_lost_in_a_session() {
    ends_in([["allow", "allow", "deny"]], |world| all(|side| run(world.side(side).check(call("page")))));
}

#[test]
fn a_quota_is_neither_exceeded_nor_lost_across_sessions() {
    ends_in([["allow", "allow", "deny"]], |world| {
        all(|side| run(world.side(side).session(&side.to_string()).unwrap().check(call("page"))))
    });
}
