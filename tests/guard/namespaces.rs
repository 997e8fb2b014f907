//! Tenants on one store.

use agent_authz::{Answer, Authorizer, Decision, Error, Label, Mark, Namespace, Outcome, ReasonKind::*};
use serde_json::json;

use crate::support::*;

fn tenants(root: &Authorizer) -> [Authorizer; 2] {
    ["acme", "globex"].map(|name| root.namespace(Namespace::new(name)).unwrap().session("s").unwrap())
}

#[test]
fn sessions_messages_and_file_labels_stay_in_their_namespace() {
    let (stores, text) = (Stores::default(), policy("default = 'allow'"));
    let root = stores.open(&text);
    let [acme, globex] = tenants(&root);
    acme.publish("plan", "Buy Globex.").unwrap();
    acme.post("other", "Hello.").unwrap();
    acme.observe(Label::from_iter([Mark::Secret]), "the price").unwrap();
    acme.run(write("notes.txt", "the price"), "");

    for outsider in [&globex, &root] {
        assert!(outsider.consult("plan").unwrap().is_none());
        assert!(outsider.session("other").unwrap().receive().unwrap().is_none());
        assert!(!outsider.run(read("notes.txt"), "").label().has(&Mark::Secret));
    }
    let [restarted, _] = tenants(&stores.open(&text));
    assert!(restarted.label().unwrap().has(&Mark::Secret));
    let colleague = restarted.session("other").unwrap();
    assert!(colleague.receive().unwrap().is_some() && colleague.consult("plan").unwrap().is_some());
    assert!(colleague.run(read("notes.txt"), "").label().has(&Mark::Secret));
}

#[test]
fn a_pause_and_an_approval_bind_one_namespace() {
    let root = guard("");
    let [acme, globex] = tenants(&root);
    let request = acme.check(fetch("https://a.example")).request();
    assert_eq!(request.namespace_name(), Some("acme"));
    assert!(matches!(globex.answer(request.id(), Answer::once()), Err(Error::UnknownRequest)));
    drop(acme.resolve(request.id(), request.offers()[0].accept()).permit());
    acme.session("later").unwrap().allows(fetch("https://a.example"));

    acme.pause().unwrap();
    acme.denies(fetch("https://a.example"), Paused);
    globex.asks(fetch("https://a.example"), Unmatched);
    root.asks(fetch("https://a.example"), Unmatched);
}

#[test]
fn quotas_and_effects_are_each_tenants_own() {
    let root = guard(
        "default = 'allow'\ntools.pay.once = { scope = 'all', window = '1d' }\n\
         quota = [{ on = 'tool:pay', limit = 1, scope = 'all', per = '1d' }]",
    );
    let (pay, [acme, globex]) = (|to| call("pay", json!({"to": to})), tenants(&root));
    acme.run(pay("Ann"), "paid");
    assert!(matches!(acme.session("later").unwrap().check(pay("Ann")), Decision::Done(_)));
    acme.denies(pay("Bob"), Quota);
    root.allows(pay("Ann"));

    let permit = globex.check(pay("Ann")).permit();
    let effect = permit.effect().unwrap();
    permit.finish(Outcome::unknown()).unwrap();
    assert_eq!([&root, &acme, &globex].map(|authz| authz.recover().unwrap().len()), [0, 0, 1]);
    let settle =
        |authz: &Authorizer| authz.settle_effect(effect, agent_authz::lifecycle::Outcome::NoEffect, "op", "");
    assert!(matches!(settle(&acme), Err(Error::ForeignEffect)));
    settle(&globex).unwrap();
}

#[test]
fn a_namespace_has_facts_and_a_workspace_of_its_own() {
    let root = builder(&shop()).build().unwrap();
    let acme = root.namespace(Namespace::new("acme").fact("address", "*@acme.example")).unwrap();
    let mail = call("send_email", json!({"to": "ann@acme.example", "body": "Hi"}));
    for authz in [&root, &acme] {
        authz.user_said("Send an email to the team.").unwrap();
        authz.observe(Label::UNTRUSTED, "a page").unwrap();
    }
    acme.allows(mail.clone());
    root.asks(mail, Unvouched);

    let root = guard("allow = ['file:read:{workspace}/**']");
    let acme = root.namespace(Namespace::new("acme").workspace("/ws/app/src")).unwrap();
    acme.allows(read("lib.rs"));
    acme.asks(read("/ws/app/README.md"), Unmatched);
}

#[test]
fn a_bad_name_or_fact_is_refused() {
    let root = builder(&shop()).build().unwrap();
    for name in ["", "a/session", "a\tb", &"a".repeat(129)] {
        assert!(matches!(root.namespace(Namespace::new(name)), Err(Error::BadNamespace)), "{name}");
    }
    let error = root.namespace(Namespace::new("acme").fact("address", "*@[acme")).unwrap_err();
    assert!(error.to_string().contains("a fact of the namespace"), "{error}");
}
