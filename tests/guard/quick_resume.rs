//! A session that is opened from its summary must be judged as one that is replayed in full.

use agent_authz::{Action, Answer, Authorizer, Decision, Label, Outcome, audit::Vault};

use crate::support::*;

const RULES: &str = r#"
allow = ["file:*:{workspace}/**", "exec:{cargo test,git commit,git add,rm,mkdir,echo}", "net:*"]
ask = ["exec:git push", { match = "file:delete:**", when = { loses_work = true } }]
label = [{ on = "file:read:**/.env", as = "secret" }]
forbid = [{ labels = "secret", to = "net:*" }]
require = [
  { before = "exec:git commit", passed = "exec:cargo test", since = "file:write:{workspace}/src/**" },
  { before = "exec:git add", passed = "exec:cargo test", since = "file:write:{workspace}/**", only_if_changed = true },
]
"#;

fn probes() -> Vec<Action> {
    let lines = ["git commit", "git add .", "git push", "rm -r made", "bash run.sh"];
    lines.map(sh).into_iter().chain([fetch("https://a.example")]).collect()
}

fn verdicts(authz: &Authorizer) -> Vec<String> {
    let said =
        |probe| Vec::from_iter(authz.explain(probe).reasons().iter().map(ToString::to_string)).join("\n");
    probes().into_iter().map(said).collect()
}

#[test]
fn random_sessions_get_the_same_reasons_either_way() {
    let text = policy(RULES);
    for seed in 0..6 {
        let (stores, mut random) = (Stores::default(), fastrand::Rng::with_seed(seed));
        let (live, mut running) = (stores.open(&text), Vec::new());
        for step in 0..240 {
            let action = match random.usize(..60) {
                0 if step > 120 => read(".env"),
                0..=2 => sh("mkdir made"),
                3..=5 => sh("git push"),
                6..=9 => write("run.sh", ["echo hi", "git push"][random.usize(..2)]),
                10..=24 => sh("cargo test"),
                25..=32 => write(["src/a.rs", "src/b.rs", "notes.md"][random.usize(..3)], ""),
                _ => read("README.md"),
            };
            match live.check(action) {
                Decision::Allow(permit) => running.push(permit),
                Decision::Ask(request) if random.bool() => live.answer(request.id(), Answer::once()).unwrap(),
                _ => drop(live.observe(Label::UNTRUSTED, "")),
            }
            while !running.is_empty() && random.usize(..4) > 0 {
                let outcome = match random.usize(..20) {
                    0 => Outcome::unknown(),
                    1..=3 => Outcome::failed(""),
                    _ => Outcome::ok(""),
                };
                running.swap_remove(random.usize(..running.len())).finish(outcome).unwrap();
            }
            if random.usize(..80) == 0 {
                live.settle().unwrap();
            }
            if step % 5 == 0 {
                let resumed = stores.builder(&text).quick_resume().build().unwrap();
                assert_eq!(verdicts(&resumed), verdicts(&live), "seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn a_summary_does_not_grow_with_calls_that_leave_nothing_behind() {
    let (stores, text) = (Stores::default(), policy(RULES));
    let (live, mut sizes) = (stores.open(&text), Vec::new());
    for rounds in [50, 500] {
        for _ in 0..rounds {
            live.run(write("src/a.rs", ""), "");
            live.run(sh("cargo test"), "");
        }
        stores.builder(&text).quick_resume().build().unwrap();
        sizes.push(stores.journal.get("session/s", "summary/1").unwrap().unwrap().len());
    }
    assert!(sizes[1] < sizes[0] + 50, "{sizes:?}");
}

#[test]
fn a_damaged_summary_is_replaced_and_one_that_is_ahead_of_its_journal_is_refused() {
    let (stores, text) = (Stores::default(), policy(RULES));
    let live = stores.open(&text);
    (0..20).for_each(|_| drop(live.run(read(".env"), "")));
    stores.journal.put("session/s", "summary/1", b"\x01junk").unwrap();
    assert_eq!(verdicts(&stores.builder(&text).quick_resume().build().unwrap()), verdicts(&live));

    let (summary, emptied) =
        (stores.journal.get("session/s", "summary/1").unwrap().unwrap(), Stores::default());
    emptied.journal.put("session/s", "summary/1", &summary).unwrap();
    assert!(emptied.builder(&text).quick_resume().build().is_err());
}
