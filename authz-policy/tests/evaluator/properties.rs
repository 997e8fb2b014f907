//! Laws that hold for every policy, tried on seeded ones.

use authz_policy::{Verdict, eval::Authority};

use crate::{
    fixture::{Session, call, compile},
    generate::{Draft, Rule, calls, rule, seeds, session},
};

/// True of every capability of every call.
const ALWAYS: &str = "{ not = { tool = 'no such tool' } }";

/// Holds the verdicts of two policies on each call to `law`, and returns how many of them differ.
#[track_caller]
fn compare(
    first: &Draft,
    second: &Draft,
    session: &Session,
    law: impl Fn(Verdict, Verdict) -> bool,
) -> usize {
    let policies = [first, second].map(|draft| compile(&draft.text()));
    let differs = |action: &_| {
        let [a, b] = policies
            .each_ref()
            .map(|policy| session.evaluate(policy, &call(policy, action)).assessment().verdict());
        assert!(
            law(a, b),
            "{action:?} in {session:?}: {a} under\n{}\nand {b} under\n{}",
            first.text(),
            second.text()
        );
        a != b
    };
    calls().into_iter().filter(differs).count()
}

fn with(draft: &Draft, rule: Rule) -> Draft {
    let mut more = draft.clone();
    more.rules.push(rule);
    more
}

#[test]
fn a_condition_that_is_always_true_changes_nothing() {
    for mut rng in seeds() {
        let plain = Draft::new(&mut rng);
        let mut conditional = plain.clone();
        for rule in &mut conditional.rules {
            rule.when.get_or_insert(ALWAYS);
        }
        compare(&plain, &conditional, &session(&mut rng), |plain, conditional| plain == conditional);
    }
}

#[test]
fn what_a_deny_refuses_a_forbid_and_a_require_refuse() {
    for mut rng in seeds() {
        let (base, deny) = (Draft::new(&mut rng), rule(&mut rng, &["deny"]));
        let mut session = Session { facts_hold: false, ..session(&mut rng) };
        session.marks.push("tagged".parse().unwrap());
        for (list, keys) in [("forbid", ", labels = 'tagged'"), ("require", ", passed = 'tool:never'")] {
            let flow = Rule { list, rest: format!("{}{keys}", deny.rest), ..deny.clone() };
            let law = |denied, forbidden| denied == Verdict::Allow || forbidden != Verdict::Allow;
            compare(&with(&base, deny.clone()), &with(&base, flow), &session, law);
        }
    }
}

#[test]
fn adding_a_restriction_never_allows_more() {
    let mut narrowed = 0;
    for mut rng in seeds() {
        let (base, added) = (Draft::new(&mut rng), rule(&mut rng, &["ask", "deny", "forbid", "require"]));
        // An `ask` rule stands in for the default, so under `default = "deny"` it does turn a denial into a question.
        let is_ask = added.list == "ask" && base.settings.contains("default = 'deny'");
        let law = |before, after| after >= before || is_ask && after == Verdict::Ask;
        narrowed += compare(&base, &with(&base, added), &session(&mut rng), law);
    }
    assert!(narrowed > 50, "the added rules changed only {narrowed} verdicts");
}

#[test]
fn no_call_fares_better_than_its_tools_upper_bound() {
    let mut bounded = 0;
    for mut rng in seeds() {
        let (draft, session) = (Draft::new(&mut rng), session(&mut rng));
        let policy = compile(&draft.text());
        for action in calls() {
            let bound =
                policy.upper_bound(action.0, &Authority { ring: session.ring, ..Authority::default() });
            let verdict = session.evaluate(&policy, &call(&policy, &action)).assessment().verdict();
            assert!(
                verdict >= bound,
                "{action:?} is {verdict}, and its bound {bound}, under\n{}",
                draft.text()
            );
            bounded += usize::from(bound != Verdict::Allow);
        }
    }
    assert!(bounded > 50, "only {bounded} bounds said anything");
}
