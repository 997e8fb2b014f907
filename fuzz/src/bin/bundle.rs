//! An evidence bundle is parsed and then signed here, so that any history reaches the transition function.
#![no_main]

use agent_authz_fuzz::with_a_bit_changed;
use aid_lifecycle::Bundle;
use ed25519_dalek::{Signer, SigningKey};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    terms: &'a RawValue,
    history: Vec<&'a RawValue>,
}

fn signed(key: &SigningKey, terms: &RawValue, history: &[&RawValue]) -> Bundle {
    let history = serde_json::to_string(history).unwrap();
    let signature = key.sign(format!("aid-lifecycle/bundle/1\0[{terms},{history}]").as_bytes());
    let signature = hex::encode(signature.to_bytes());
    format!(r#"{{"version":1,"terms":{terms},"history":{history},"signature":"{signature}"}}"#)
        .parse()
        .unwrap()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(bundle) = text.parse::<Bundle>() else { return };
    let canonical = bundle.to_string();
    assert_eq!(canonical.parse::<Bundle>().unwrap(), bundle);

    let key = SigningKey::from_bytes(&[99; 32]);
    let public = aid_lifecycle::SigningKey::from_seed(key.as_bytes()).public();
    let verify = |bundle: Bundle| bundle.verify(public);
    assert!(verify(bundle).is_err(), "it was signed with another key");

    let Fields { terms, history } = serde_json::from_str(&canonical).unwrap();
    let bundle = signed(&key, terms, &history);
    let Ok(evidence) = verify(bundle.clone()) else { return };
    let changed = String::from_utf8(with_a_bit_changed(bundle.to_string().as_bytes())).unwrap();
    if let Ok(changed) = changed.parse::<Bundle>() {
        assert!(changed == bundle || verify(changed).is_err());
    }

    // One approval, at most one effect: a history that had its effect admits no other.
    let steps: Vec<Value> = history.iter().map(|step| serde_json::from_str(step.get()).unwrap()).collect();
    let effects = steps.iter().filter(|step| step["event"]["settle"]["result"].is_string());
    let keys: Vec<_> =
        effects.map(|step| step["event"]["settle"]["key"].as_str().unwrap().to_owned()).collect();
    assert_eq!(keys, Vec::from_iter(evidence.effect()));
    if let Some((_, earlier)) = history.split_last() {
        assert!(!verify(signed(&key, terms, earlier)).unwrap().is_final(), "a closed lineage went on");
    }
});
