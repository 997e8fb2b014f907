//! The committed vectors, which no release may stop reading, and the format's limits.

use std::{fs, sync::Arc};

use audit_chain::*;

use crate::support::*;

const VALID: &str = include_str!("../vectors/valid.jsonl");

fn verify(text: &str) -> Result<Report, Error> {
    Verifier::new().key(key(1).did()).export(text.as_bytes())
}

#[test]
fn the_valid_vector_is_what_this_release_writes() {
    let store = Arc::new(MemoryStore::new());
    let mut chain = write(store.clone(), "a", &["pruned"]);
    chain.snapshot(at(1), b"state").unwrap();
    chain.append(&refusal()).unwrap();
    write(store.clone(), "b", &["one"]);
    let mut notary = Notary::new(store, key(1));
    notary.prune(at(2), at(2)).unwrap();
    notary.rotate(key(2), at(3)).unwrap();
    assert_eq!(export(&notary), VALID);
    assert_eq!(verify(VALID).unwrap().entries(), 3);
}

#[test]
fn the_invalid_vectors_are_refused() {
    for (text, expected) in [
        (
            include_str!("../vectors/altered.jsonl"),
            r#"line 2: entry 3 of chain "a": its content does not match"#,
        ),
        (include_str!("../vectors/cut-tail.jsonl"), r#"entry 3 of chain "a": it is missing"#),
        (include_str!("../vectors/bad-signature.jsonl"), "line 4: the checkpoint's signature is not valid"),
        (
            include_str!("../vectors/newer-version.jsonl"),
            "line 1: it has journal format version 2, and this release reads version 1",
        ),
    ] {
        assert_fails(verify(text), expected);
    }
}

#[test]
fn a_store_of_a_newer_version_is_refused_by_name() {
    let site = Site::new("file");
    fs::write(site.dir.path().join(FileStore::JOURNAL), include_str!("../vectors/newer-version.jsonl"))
        .unwrap();
    assert_fails(open(&site.address), "version 2");

    let store = Arc::new(MemoryStore::new());
    store.append("a", Head::EMPTY, &Frame::new(Head::new(1, [0; 32].into()), [2])).unwrap();
    assert_fails(Verifier::new().store(&*store), "version 2");

    #[cfg(feature = "sqlite")]
    {
        let site = Site::new("sqlite");
        site.open();
        let database = rusqlite::Connection::open(site.dir.path().join("journal.db")).unwrap();
        database.execute("UPDATE audit_format SET version = 2", []).unwrap();
        assert_fails(open(&site.address), "version 2");
    }
}

#[test]
fn files_read_the_same_as_editors_save_them() {
    let as_saved =
        |text: &str| [format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), text.trim_end().to_owned()];
    for text in as_saved(VALID) {
        assert_eq!(verify(&text).unwrap().entries(), 3);
    }
    let site = Site::new("file");
    let path = site.dir.path().join(FileStore::JOURNAL);
    write(site.open(), "a", &["one", "two"]);
    for text in as_saved(&fs::read_to_string(&path).unwrap()) {
        fs::write(&path, text).unwrap();
        let other_process = site.open();
        write(site.open(), "a", &["three"]);
        assert_eq!(read(other_process, "a"), ["one", "two", "three"]);
    }
}

#[test]
fn text_is_cut_on_a_character_boundary_and_digested_whole() {
    let key = DigestKey::new(&[7; 32]);
    for prefix in ["", "a", "ab"] {
        let texts = ["1", "2"].map(|end| format!("{prefix}{}{end}", "語".repeat(2000)));
        let [one, other] = texts.each_ref().map(|text| Excerpt::new(text, usize::MAX, &key));
        assert_eq!(one.digest(), Some(key.digest(texts[0].as_bytes())));
        assert!(one.is_cut() && (4094..=4096).contains(&one.text().len()));
        assert_eq!(one.text(), other.text());
        assert_ne!(one.digest(), other.digest());
    }
    assert_ne!(key.digest(b"1234"), DigestKey::new(&[8; 32]).digest(b"1234"));
}

#[test]
fn a_value_that_is_kept_whole_has_no_digest() {
    let store = Arc::new(MemoryStore::new());
    let whole = Excerpt::new("four", 4, &DigestKey::new(&[7; 32]));
    assert_eq!((whole.text(), whole.is_cut(), whole.digest()), ("four", false, None));
    Chain::new(store.clone(), "a").unwrap().append(&Record::new(at(1), "check").arguments(whole)).unwrap();
    let vector = include_str!("../vectors/whole-value.jsonl");
    assert_eq!(export(&Notary::new(store, key(1))), vector);
    assert_eq!(verify(vector).unwrap().entries(), 1);
}

#[cfg(feature = "sqlite")]
#[test]
fn a_chain_in_sqlite_cannot_run_into_the_next() {
    let site = Site::new("sqlite");
    let at = |seq| Frame::new(Head::new(seq, [1; 32].into()), []);
    site.open().append("a", Head::EMPTY, &at((1 << 35) - 1)).unwrap();
    assert_fails(
        site.open().append("a", at((1 << 35) - 1).head(), &at(1 << 35)),
        "fewer than 34359738368 entries",
    );
}

#[test]
fn limits_are_refused_by_name() {
    let store = Arc::new(MemoryStore::new());
    for name in ["", "#checkpoints", "a\0b", &"x".repeat(513)] {
        assert!(matches!(Chain::new(store.clone(), name), Err(Error::BadName)));
    }
    let mut chain = write(store, "a", &[]);
    assert_fails(chain.snapshot(at(0), &vec![0; Frame::MAX_BYTES]), "the limit is 67108864");
    assert_eq!(chain.head(), Head::EMPTY);
}

#[test]
fn keys_are_named_as_did_key_and_never_printed() {
    // The first Ed25519 test vector of the did:key method, whose seed is all zeros.
    let did = "did:key:z6MkiTBz1ymuepAQ4HEHYSF1H8quG5GLVVQR3djdX3mDooWp";
    assert_eq!(did.parse::<Did>().unwrap(), key(0).did());
    assert_eq!(format!("{:?}", key(0)), format!("SigningKey({did})"));
    for bad in ["", "did:key:z", "did:web:example.com", &format!("{did}1"), &did.replace("z6Mk", "z6LS")] {
        assert!(matches!(bad.parse::<Did>(), Err(Error::BadKey)));
    }
}
