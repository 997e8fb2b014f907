//! Fetching from a hub on loopback, and loading folders that hold no usable model.

use std::fs;

use agent_authz_models::{Embedder, Hub, ModelError, Ner};

use crate::server::Server;

/// It has every file but `tokenizer.json`, and answers for that with `status`.
fn hub(status: u16) -> Server {
    Server::start(move |request| {
        (if request.path.ends_with("/tokenizer.json") { status } else { 200 }, request.path.clone())
    })
}

#[test]
fn a_model_is_downloaded_once() {
    let (server, cache) = (hub(404), tempfile::tempdir().unwrap());
    let hub = Hub::new(&server.url, cache.path()).unwrap();
    let folder = hub.fetch("someone/tiny@v1.0").unwrap();
    let pooling = fs::read_to_string(folder.join("1_Pooling/config.json")).unwrap();
    assert_eq!(pooling, "/someone/tiny/resolve/v1.0/1_Pooling/config.json");
    assert!(!folder.join("tokenizer.json").exists());

    let requests = server.received().len();
    assert_eq!(hub.fetch("someone/tiny@v1.0").unwrap(), folder);
    assert_eq!(server.received().len(), requests);
    assert_ne!(hub.fetch("someone/tiny").unwrap(), folder);
}

#[test]
fn a_failed_download_leaves_nothing_behind() {
    for (server, expected) in
        [(hub(503), "tokenizer.json"), (Server::start(|_| (404, String::new())), "config.json")]
    {
        let cache = tempfile::tempdir().unwrap();
        let error = Hub::new(&server.url, cache.path()).unwrap().fetch("someone/tiny").unwrap_err();
        assert!(matches!(&error, ModelError::Download { url, .. } if url.ends_with(expected)), "{error}");
        assert_eq!(fs::read_dir(cache.path().join("someone/tiny")).unwrap().count(), 0);
    }
}

#[test]
fn a_name_cannot_lead_out_of_the_cache() {
    let (server, cache) = (hub(404), tempfile::tempdir().unwrap());
    let hub = Hub::new(&server.url, cache.path().join("deep/inside")).unwrap();
    for name in ["", "tiny", "../tiny", "a/b/c", "a/..", "a/b@..", "a/b?c", "a/b@"] {
        assert!(matches!(hub.fetch(name), Err(ModelError::Setting(_))), "{name}");
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_folder_that_cannot_be_used_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let with = |config: &str| {
        fs::write(folder.path().join("config.json"), config).unwrap();
        Ner::load(&folder).unwrap_err().to_string()
    };
    assert!(Embedder::load(&folder).unwrap_err().to_string().contains("1_Pooling"));
    assert!(with("{\n,").contains("config.json:2"));
    assert!(with(r#"{"architectures": ["BertModel"]}"#).contains("not a model ForTokenClassification"));
    let other =
        r#"{"architectures": ["T5ForTokenClassification"], "id2label": {"0": "O"}, "model_type": "t5"}"#;
    assert!(with(&format!("\u{feff}{other}")).contains(r#"a "t5" model, not BERT or DistilBERT"#));
}

#[test]
fn both_forms_of_a_pooling_file_are_read() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    for (pooling, refusal) in [
        (r#"{"pooling_mode": "mean"}"#, None),
        (r#"{"pooling_mode_cls_token": true, "pooling_mode_max_tokens": false}"#, None),
        (r#"{"pooling_mode": "lasttoken"}"#, Some("pools by lasttoken")),
        (
            r#"{"pooling_mode_cls_token": false, "pooling_mode_max_tokens": true}"#,
            Some("pools by max_tokens"),
        ),
    ] {
        fs::write(folder.path().join("1_Pooling/config.json"), pooling).unwrap();
        // With no model in the folder, loading fails later if not here.
        let error = Embedder::load(&folder).unwrap_err().to_string();
        assert!(refusal.map_or(!error.contains("1_Pooling"), |why| error.contains(why)), "{error}");
    }
}
