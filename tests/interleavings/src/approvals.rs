use agent_authz::{Action, Answer, Decision};
use serde_json::json;

use crate::{explore::*, world::*};

#[test]
fn an_ask_that_is_answered_thrice_gives_one_permit() {
    ends_in([["allow", "deny", "deny"]], |world| {
        let id = ask(&world.left);
        all(|side| run(world.side(side).resolve(&id, Answer::once())))
    });
}

#[test]
fn only_the_answer_that_wins_has_an_effect() {
    ends_in([("allow", false, "allow"), ("deny", true, "ask")], |world| {
        let id = ask(&world.left);
        let (approved, refused) = both(
            || run(world.left.resolve(&id, Answer::for_session())),
            || world.right.resolve(&id, Answer::refuse()),
        );
        let Decision::Deny(denial) = refused else { panic!("expected a denial: {refused:?}") };
        let is_refusal_heard = denial.for_model().contains("the user refused it");
        (approved, is_refusal_heard, run(world.right.check(call("deploy"))))
    });
}

#[test]
fn asks_that_are_made_at_once_can_each_be_answered() {
    ends_in([["allow"; 3]], |world| {
        all(|side| {
            let own = Action::new("deploy", json!({"side": side}));
            let Decision::Ask(request) = world.side(side).check(own) else { panic!("expected an ask") };
            run(world.side(side + 1).resolve(request.id(), Answer::once()))
        })
    });
}

#[test]
fn the_same_call_asked_at_once_opens_one_ask() {
    ends_in([1], |world| {
        let _: [(); 3] = all(|side| drop(ask(world.side(side))));
        world.left.open_requests().unwrap().len()
    });
}
