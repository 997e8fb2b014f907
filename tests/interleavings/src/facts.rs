use agent_authz::{Delegation, Outcome};

use crate::{explore::*, world::*};

#[test]
fn a_write_in_flight_voids_a_fact() {
    ends_in(STOPPED, |world| {
        run(world.left.check(call("test")));
        let mut writing = None;
        against(
            || writing = Some(permit(world.left.check(write("lib.rs")))),
            || run(world.right.check(call("commit"))),
        )
    });
}

#[test]
fn a_test_that_a_write_overlaps_shows_nothing() {
    ends_in([(Began::Before, "deny"), (Began::Before, "allow"), (Began::After, "allow")], |world| {
        let writing = permit(world.left.check(write("lib.rs")));
        let end_write = || drop(writing.finish(Outcome::ok("")).unwrap());
        let (began, _) = against(end_write, || run(world.right.check(call("test"))));
        (began, run(world.left.check(call("commit"))))
    });
}

#[test]
fn a_write_that_begins_during_a_test_wins_whichever_ends_first() {
    ends_in(["deny"], |world| {
        let testing = permit(world.left.check(call("test")));
        both(|| testing.finish(Outcome::ok("")).unwrap(), || run(world.right.check(write("lib.rs"))));
        run(world.left.check(call("commit")))
    });
}

/// The child locks its parent's session, while the parent locks the child's.
#[test]
fn a_sub_agents_write_voids_its_parents_fact() {
    ends_in(STOPPED, |world| {
        let delegate = || world.right.delegate(Delegation::to("child"), "Edit it.").unwrap();
        delegate();
        run(world.left.check(call("test")));
        let child = world.left.session("child").unwrap();
        against(
            || assert_eq!(run(child.check(write("lib.rs"))), "allow"),
            || {
                let verdict = run(world.right.check(call("commit")));
                delegate();
                verdict
            },
        )
    });
}
