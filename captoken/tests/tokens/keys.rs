use std::fs;

use base64::prelude::*;
use captoken::{Did, SigningKey};

use crate::support::*;

const DID: &str = "did:key:z6Mkon3Necd6NkkyfoGoHxid2znGc59LU3K7mubaRcFbLfLX";

/// The lines of key 1's file, as RFC 8410 and OpenSSL lay it out.
fn pem() -> [String; 3] {
    let der = [hex::decode("302e020100300506032b657004220420").unwrap(), vec![1; 32]].concat();
    let boundary = |side| format!("-----{side} PRIVATE KEY-----");
    [boundary("BEGIN"), BASE64_STANDARD.encode(der), boundary("END")]
}

#[test]
fn a_key_file_is_private_standard_and_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("root.pem");
    key(1).save(&path).unwrap();
    assert!(refusal(key(2).save(&path)).contains("root.pem"));
    assert!(fs::read_to_string(&path).unwrap().lines().eq(pem()));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777, 0o600);
    assert_eq!(SigningKey::load(&path).unwrap().did(), key(1).did());
}

#[test]
fn a_key_file_saved_by_an_editor_is_the_same_key() {
    for line_end in ["\r\n", "  \n", "\t\r\n    "] {
        let text = format!("\u{feff}{}{line_end}{line_end}", pem().join(line_end));
        assert_eq!(SigningKey::from_pem(&text).unwrap().did(), key(1).did());
    }
}

#[test]
fn a_key_file_past_the_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("{:>4096}", pem().join("\n"))).unwrap();
    assert_eq!(SigningKey::load(&file).unwrap().did(), key(1).did());
    fs::write(&file, format!("{:>4097}", pem().join("\n"))).unwrap();
    assert!(refusal(SigningKey::load(&file)).contains("limit of 4096 bytes"));
}

#[test]
fn a_file_that_is_no_key_is_named_but_not_quoted() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "hunter2").unwrap();
    let expected = "not an unencrypted Ed25519 private key in PKCS #8 PEM form";
    assert_eq!(refusal(SigningKey::load(&file)), format!("key file {}: {expected}", file.path().display()));
}

#[test]
fn secrets_are_not_printed() {
    assert_eq!(format!("{:?}", key(1)), format!("SigningKey({DID})"));
    let token = mint(&grant(2, &[]));
    let printed = format!("{:?}", verifier().verify(token.as_str(), at(0)).unwrap());
    assert!(!printed.contains(token.as_str().rsplit('.').next().unwrap()));
}

#[test]
fn only_a_whole_ed25519_did_is_read() {
    assert_eq!(DID.parse::<Did>().unwrap(), key(1).did());
    let did = |codec: [u8; 2], key: &[u8]| {
        format!("did:key:z{}", bs58::encode([&codec, key].concat()).into_string())
    };
    for text in
        ["did:web:example.com", &format!("{DID}a"), &did([0xed, 1], &[0; 32]), &did([0xec, 1], &[1; 32])]
    {
        assert_eq!(refusal(text.parse::<Did>()), "not an Ed25519 `did:key`");
    }
}
