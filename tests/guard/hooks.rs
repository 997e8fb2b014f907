use std::{
    sync::{Mutex, mpsc},
    time::Duration,
};

use agent_authz::{Authorizer, BoxError, Deadline, Hook, Mark, Proposal, ReasonKind, Returned, Verdict};
use serde_json::json;

use crate::support::*;

#[derive(Debug)]
struct Before(fn(&mut Proposal) -> Result<(), BoxError>);

#[derive(Debug)]
struct After(fn(&mut Returned) -> Result<(), BoxError>);

impl Hook for Before {
    fn before(&self, call: &mut Proposal) -> Result<(), BoxError> {
        self.0(call)
    }
}

impl Hook for After {
    fn after(&self, result: &mut Returned) -> Result<(), BoxError> {
        self.0(result)
    }
}

fn with(hook: impl Hook + 'static) -> Authorizer {
    builder(EXAMPLE).hook(hook).build().unwrap()
}

#[test]
fn the_rules_judge_what_a_hook_leaves() {
    let authz = with(Before(|call| {
        call.args_mut()["path"] = format!("{}/x", call.args()["path"].as_str().ok_or("no path")?).into();
        Ok(())
    }));
    assert_eq!(authz.check(read("src")).permit().args(), &json!({"path": "src/x"}));
    authz.denies(read("~/.ssh"), ReasonKind::Rule);
}

#[test]
fn a_hook_can_only_restrict() {
    let authz = with(Before(|call| {
        call.object(if call.tool() == "read_file" { Verdict::Ask } else { Verdict::Allow }, "it looks odd");
        call.raise(Mark::Secret);
        call.session().label().map(drop).map_err(Into::into)
    }));
    authz.asks(read("a"), ReasonKind::Hook);
    authz.denies(sh("git push -f"), ReasonKind::Rule);
    authz.denies(fetch("https://docs.example.com"), ReasonKind::Flow);

    let authz = with(After(|result| {
        *result.parts_mut() = vec!["a summary".into()];
        result.raise(Mark::Secret);
        Ok(())
    }));
    assert_eq!(authz.run(read("a"), "text").to_string(), "a summary");
    authz.denies(fetch("https://docs.example.com"), ReasonKind::Flow);
}

#[test]
fn an_error_or_a_panic_fails_closed() {
    for hook in [Before(|_| Err("no answer".into())), Before(|_| panic!("no answer"))] {
        assert!(with(hook).check(read("a")).denial().for_model().contains("no answer"));
    }
    for hook in [After(|_| Err("no answer".into())), After(|_| panic!("no answer"))] {
        assert_eq!(
            with(hook).run(read("a"), "text").to_string(),
            "Nothing of this can be shown: a hook failed."
        );
    }
}

#[test]
fn a_missed_deadline_is_an_error() {
    #[derive(Debug)]
    struct Stuck(Mutex<mpsc::Receiver<()>>);

    impl Hook for Stuck {
        fn before(&self, _: &mut Proposal) -> Result<(), BoxError> {
            Ok(self.0.lock().unwrap().recv()?)
        }
    }

    let (_release, stuck) = mpsc::channel();
    let authz = with(Deadline::new(Stuck(stuck.into()), Duration::from_millis(1)));
    assert!(authz.check(read("a")).denial().for_model().contains("missed its deadline"));

    let prompt = Before(|call| {
        call.object(Verdict::Ask, "it looks odd");
        Ok(())
    });
    with(Deadline::new(prompt, Duration::from_hours(1))).asks(read("a"), ReasonKind::Hook);
}
