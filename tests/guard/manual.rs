//! Policies that are kept in files.

use std::{fs, path::Path};

use agent_authz::{Policy, ReasonKind};

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_stored_policy_of_version_1_still_binds() {
    let authz = Stores::default().open(include_str!("../vectors/policy-1.toml"));
    authz.denies(read("/srv/keys/private"), ReasonKind::Rule);
}

#[test]
fn each_corpus_policy_loads() {
    for folder in ["benches/policies", "benches/policies/actplane"] {
        let files: Vec<_> = fs::read_dir(root().join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_file())
            .collect();
        assert!(files.len() >= 7);
        files.iter().for_each(|file| drop(Policy::load(file).unwrap()));
    }
}
