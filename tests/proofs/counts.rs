//! Quotas, `once`, joins and expiry.

use agent_authz::proofs::{Answer, Conclusion};

use crate::support::*;

fn claim(rules: &str, claim: &str) -> Answer {
    let text = format!("version = 1\nallow = ['tool:*']\n{rules}\n[[property]]\nname = 'it'\n{claim}");
    prover().prove(&text.parse().unwrap()).unwrap().remove(0)
}

#[track_caller]
fn assert_undecided(answer: &Answer) {
    assert!(matches!(answer.conclusion(), Conclusion::Undecided(_)), "{answer:#?}");
}

#[test]
fn a_quota_proves_its_limit_and_no_lower_one() {
    let quota = "quota = [{ on = 'tool:refund', limit = 3 }]";
    assert_proved(&claim(quota, "never = 'tool:refund'\nmore_than = 3\neven_if_approved = true"));
    assert_eq!(counterexample(&claim(quota, "never = 'tool:refund'\nmore_than = 2")).steps().len(), 3);
    assert_eq!(
        counterexample(&claim(quota, "never = 'tool:{refund,pay}'\nexcept = 'tool:refund'\nmore_than = 3"))
            .steps()
            .len(),
        4
    );
}

#[test]
fn quotas_add_up() {
    let quotas =
        "quota = [{ on = 'tool:a', limit = 2 }, { on = 'tool:b', limit = 3 }, { on = 'tool:*', limit = 90 }]";
    assert_proved(&claim(quotas, "never = 'tool:{a,b}'\nmore_than = 5"));
    assert!(!claim(quotas, "never = 'tool:{a,b}'\nmore_than = 4").holds());
}

#[test]
fn an_amount_is_bounded_within_its_window() {
    let quota = "quota = [{ on = 'tool:refund', amount = 'cents', limit = 500, per = '1d' }]";
    let at_most = |rest| claim(quota, &format!("never = 'tool:refund'\namount = 'cents'\n{rest}"));
    assert_proved(&at_most("more_than = 500\nper = '1h'"));
    assert_proved(&at_most("more_than = 3500\nper = '7d'"));
    assert_eq!(counterexample(&at_most("more_than = 499\nper = '1d'")).steps()[0].args["cents"], 500);
    // It is false, but only after a day.
    assert_undecided(&at_most("more_than = 500"));
}

#[test]
fn a_limit_on_each_call_bounds_no_sum() {
    let rule = "deny = [{ match = 'tool:refund', when = { arg = 'cents', min = 101 } }]";
    let answer = claim(rule, "never = 'tool:refund'\namount = 'cents'\nmore_than = 500");
    assert!(counterexample(&answer).steps().len() > 5);
}

#[test]
fn a_quota_under_a_condition_proves_nothing() {
    let quota = "quota = [{ on = 'tool:refund', limit = 1, when = { label = 'secret' } }]";
    counterexample(&claim(quota, "never = 'tool:refund'\nmore_than = 1"));
}

#[test]
fn once_proves_that_no_effect_is_repeated_unasked() {
    let once = "tools.refund.once = ['order']";
    let twice = |rest| claim(once, &format!("never = 'tool:refund'\nmore_than = 1\n{rest}"));
    assert_proved(&twice("same = ['order']"));
    assert_proved(&twice("same = true"));
    for other_orders in ["", "same = ['customer']"] {
        assert_eq!(counterexample(&twice(other_orders)).steps().len(), 2);
    }
    assert!(!twice("same = ['order']\neven_if_approved = true").holds());

    let by_all = claim("tools.refund.once = true", "never = 'tool:refund'\nmore_than = 1\nsame = ['order']");
    let steps = counterexample(&by_all).steps();
    assert!(steps[0].args["order"] == steps[1].args["order"] && steps[0].args != steps[1].args);
}

#[test]
fn a_small_quota_bears_on_what_is_possible() {
    let task = "possible = ['tool:a', 'tool:b', 'tool:a']";
    let with_limit = |limit| claim(&format!("quota = [{{ on = 'tool:{{a,b}}', limit = {limit} }}]"), task);
    assert_eq!(*with_limit(2).conclusion(), Conclusion::Impossible);
    assert!(with_limit(3).holds());
    assert_proved(&claim("quota = [{ on = 'tool:a', limit = 0 }]", "never = 'tool:a'"));
}

fn requiring(keys: &str) -> String {
    format!("require = [{{ before = 'tool:refund', passed = 'tool:get_order'{keys} }}]")
}

#[test]
fn a_join_or_an_expiry_still_proves_the_order_and_is_named() {
    for keys in [", same_arg = 'order'", ", within = '1h'"] {
        let answer = claim(&requiring(keys), "never = 'tool:refund'\nunless_passed = 'tool:get_order'");
        assert_proved(&answer);
        assert!(
            answer.approximated().iter().any(|part| part.contains("the time or the value")),
            "{answer:#?}"
        );
        assert!(claim(&requiring(keys), "possible = ['tool:refund']").holds());
    }
}

#[test]
fn adding_a_join_or_an_expiry_narrows_and_dropping_one_is_never_proved() {
    let with = |keys| policy(&format!("allow = ['tool:*']\n{}", requiring(keys)));
    let open = policy("allow = ['tool:*']");
    for keys in [", same_arg = 'order'", ", within = '1h'"] {
        assert_proved(&prover().diff(&open, &with(keys)).unwrap());
        assert_proved(&prover().diff(&with(keys), &with(keys)).unwrap());
        assert!(!prover().diff(&with(keys), &with("")).unwrap().holds());
    }
    assert!(!prover().diff(&with(", within = '1h'"), &with(", within = '2h'")).unwrap().holds());
}

#[test]
fn excusing_a_command_is_never_proved_harmless() {
    let rule = "default = 'allow'\n[[require]]\nbefore = 'exec:git commit'\npassed = 'exec:make lint'\nsince = 'file:write:**'";
    let (strict, excusing) = (policy(rule), policy(&format!("{rule}\nunaffected_by = 'exec:make docs'")));
    assert!(!prover().diff(&strict, &excusing).unwrap().holds());
    assert_proved(&prover().diff(&excusing, &strict).unwrap());
}
