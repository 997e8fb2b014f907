//! The input is read as an export, as a store's file, and as the body of a frame whose hash is right.
#![no_main]

use std::sync::Arc;

use agent_authz_fuzz::{now, with_a_bit_changed};
use audit_chain::{
    Chain, Checkpoint, Durability, Entry, Error, FileStore, Frame, Head, MemoryStore, Notary, Record,
    SigningKey, Store, Verifier,
};
use sha2::{Digest, Sha256};

const SIGNED: [&[u8]; 2] = [
    include_bytes!("../../../audit-chain/tests/vectors/valid.jsonl"),
    include_bytes!("../../../audit-chain/tests/vectors/whole-value.jsonl"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    export(input);
    frame(input);
    if input.starts_with(b"{") {
        file(input);
    }
});

fn key() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

fn verifies(export: &[u8]) -> bool {
    Verifier::new().key(key().did()).export(export).is_ok()
}

/// An export's entries, however it spells and interleaves them.
fn entries(export: &[u8]) -> Vec<Entry> {
    let text = String::from_utf8_lossy(export);
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_ascii());
    let mut entries: Vec<Entry> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    entries.sort_by(|a, b| a.chain().cmp(b.chain()));
    entries
}

/// Only what was signed verifies.
fn export(input: &[u8]) {
    if verifies(input) {
        assert!(SIGNED.map(entries).contains(&entries(input)));
    }
    if let Ok(checkpoint) = String::from_utf8_lossy(input).parse::<Checkpoint>() {
        assert_eq!(checkpoint.to_string().parse::<Checkpoint>().unwrap().to_string(), checkpoint.to_string());
    }
}

/// What a store accepts survives an export, and no change to that export goes unseen.
fn frame(body: &[u8]) {
    let hash: [u8; 32] = Sha256::digest([b"audit-chain/entry\0", body].concat()).into();
    let store = Arc::new(MemoryStore::new());
    store.append("a", Head::EMPTY, &Frame::new(Head::new(1, hash.into()), body)).unwrap();
    let mut read = Vec::new();
    let keep = |entry: &Entry| {
        read.push(entry.clone());
        Ok::<_, Error>(())
    };
    let accepted = Chain::new(store.clone(), "a").unwrap().catch_up(keep).is_ok();
    assert_eq!(Verifier::new().store(&*store).is_ok(), accepted);

    let mut export = Vec::new();
    if accepted && Notary::new(store, key()).export(&mut export, now()).is_ok() {
        assert_eq!(entries(&export), read);
        assert!(verifies(&export));
        let changed = with_a_bit_changed(&export);
        assert!(!verifies(&changed) || entries(&changed) == read);
    }
}

/// A store that opens and verifies can be written to, and then verifies still.
fn file(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(FileStore::JOURNAL), input).unwrap();
    let open = || FileStore::open(folder.path(), Durability::ProcessCrash).map(Arc::new);
    let Ok(store) = open() else { return };
    let Ok(before) = Verifier::new().store(&*store) else { return };
    let mut chain = Chain::new(store, "a").unwrap();
    chain.catch_up(|_| Ok::<_, Error>(())).unwrap();
    chain.append(&Record::new(now(), "check")).unwrap();
    assert_eq!(Verifier::new().store(&*open().unwrap()).unwrap().entries(), before.entries() + 1);
}
