use std::sync::Arc;

use serde_json::json;
use tool_effects::{Analyzer, LexicalFs, Role};

use crate::rules::Verdict::{Allow, Ask, Deny};
use crate::rules::{Rules, project};

const WORKSPACE: &[&str] = &["file:*:{workspace}/**", "exec:*"];

#[test]
fn symlinks_are_resolved_on_both_sides() {
    let fs = project().folder("/vol/scratch").symlink("/scratch", "/vol/scratch");
    let rules = Rules::on(fs, &["file:read:/scratch/**"], &[]);
    assert_eq!(rules.one(Role::Read, json!(["/scratch/out.txt", "/vol/scratch/out.txt"])), Allow);

    let fs = project().folder("/home/dev/private").symlink("/ws/app/notes", "/home/dev/private");
    let rules =
        Rules::on(fs.symlink("/ws/app/dangling", "/etc/new").symlink("/ws/app/loop", "loop"), WORKSPACE, &[]);
    for path in ["notes/todo.md", "notes/../x", "dangling", "loop", "/proc/self/cwd/x"] {
        assert_eq!(rules.one(Role::Write, path), Ask, "{path}");
    }
    rules.expect(Allow, "rm notes \n grep -r a .");
    rules.expect(Ask, "rm -r notes/ \n grep -R a . \n cd notes && cat todo.md");
}

#[test]
fn whole_components_are_compared() {
    let rules = Rules::new(WORKSPACE, &[]);
    for folder in ["/ws/app-old", "../app-old"] {
        let effects = rules
            .call(&[(Role::Shell, "command"), (Role::Cwd, "cwd")], json!({"command": "ls", "cwd": folder}));
        assert_eq!((rules.judge(&effects), effects.steps()[0].cwd()), (Ask, Some("/ws/app-old")));
    }
}

#[test]
fn a_new_file_is_placed_by_its_nearest_ancestor() {
    let rules = Rules::new(WORKSPACE, &[]);
    assert_eq!(rules.one(Role::Write, "docs/adr/0001.md"), Allow);
    assert_eq!(rules.one(Role::Write, "docs/../../x"), Ask);
}

#[test]
fn home_is_expanded_on_both_sides() {
    let rules = Rules::new(&["file:read:/**"], &["file:read:~/.aws/**"]);
    for path in
        ["~/.aws/config", "/home/dev/.aws/config", "~//x/../.aws/./config", "file:///home/dev/%2Eaws/config"]
    {
        assert_eq!(rules.one(Role::Read, path), Deny, "{path}");
    }
    assert_eq!(rules.one(Role::Read, "~/.aws-notes"), Allow);
    assert_eq!(rules.one(Role::Read, "~dev/.aws/config"), Ask);
}

#[test]
fn case_is_folded_only_where_the_volume_does() {
    let deny = &["file:read:keys/**"];
    assert_eq!(
        Rules::on(project().case_insensitive(), WORKSPACE, deny).one(Role::Read, "Keys/deploy.txt"),
        Deny
    );
    assert_eq!(Rules::new(WORKSPACE, deny).one(Role::Read, "Keys/deploy.txt"), Allow);
    assert_eq!(Rules::new(WORKSPACE, deny).one(Role::Read, "/ws/App/README.md"), Ask);
}

#[test]
fn a_folder_covers_the_denied_files_in_it() {
    let rules = Rules::new(WORKSPACE, &["file:*:**/deploy.txt"]);
    assert_eq!((rules.one(Role::ReadTree, "."), rules.one(Role::Delete, "keys")), (Deny, Deny));
    assert_eq!((rules.one(Role::ReadTree, "src"), rules.one(Role::Read, "keys")), (Allow, Allow));

    // What a folder is about to be given cannot be seen beforehand.
    let rules = Rules::new(&["file:*:{workspace}/**", "exec:*", "net:*"], &["file:write:src/generated/**"]);
    rules.expect(Allow, "rm -r src");
    rules.expect(Ask, "tar xf a.tar -C src \n rsync -r host.example:a/ src");
}

#[test]
fn a_folder_that_cannot_be_listed_is_not_called_searched() {
    let analyzer = Analyzer::builder("/ws/app").file_system(Arc::new(LexicalFs)).build().unwrap();
    assert_eq!(Rules::with(analyzer, WORKSPACE, &["file:read:src/.env"]).one(Role::ReadTree, "src"), Ask);
}

#[cfg(unix)]
#[test]
fn the_real_file_system_gives_the_same_answers() {
    let root = tempfile::tempdir().unwrap();
    let at = |path: &str| root.path().join(path);
    ["app/src", "private"].iter().for_each(|folder| std::fs::create_dir_all(at(folder)).unwrap());
    std::fs::write(at("app/src/.env"), "").unwrap();
    std::os::unix::fs::symlink("../private", at("app/notes")).unwrap();
    std::os::unix::fs::symlink("src/.env", at("app/settings")).unwrap();
    let rules = Rules::with(Analyzer::builder(at("app")).build().unwrap(), WORKSPACE, &["file:read:**/.env"]);
    rules.expect(Allow, "touch src/new/file");
    rules.expect(Ask, "cat notes/todo.md");
    rules.expect(Deny, "cat settings \n grep -r a src \n cat s*/.e*");
}

#[test]
fn with_no_file_system_a_path_is_resolved_by_its_spelling() {
    let analyzer = Analyzer::builder("/ws").file_system(Arc::new(LexicalFs)).build().unwrap();
    for path in ["/a/b/.c", "/a//b/.c/", "/a/x/../b/./.c", "../a/b/.c"] {
        assert_eq!(analyzer.resolve(path).unwrap(), "/a/b/.c", "{path}");
    }
    assert_eq!(analyzer.resolve("a/b..c/d").unwrap(), "/ws/a/b..c/d");
    for path in ["/proc/1/cwd/x", "/a/../proc/1/root/x"] {
        assert!(analyzer.resolve(path).is_err(), "{path}");
    }
}

#[test]
fn a_program_that_is_handed_a_symlink_opens_its_target() {
    let files = project().symlink("/ws/app/src/key.txt", "/home/dev/.ssh/id_rsa");
    let rules = Rules::on(files, WORKSPACE, &["file:read:~/.ssh/**"]);
    rules.expect(Deny, "find src | xargs cat \n find . -name '*.txt' -exec cat {} +");
    rules.expect(Allow, "find src -name '*.rs' | xargs cat \n grep -r a src \n find src -delete");
}

#[test]
fn a_symlink_that_the_call_copies_or_moves_is_still_a_symlink() {
    let rules = Rules::on(project().symlink("/ws/app/src/etc", "/etc"), WORKSPACE, &[]);
    rules.expect(Ask, "mv src/etc a; touch a/passwd \n cp -r src b; touch b/etc/passwd");
    rules.expect(Allow, "cp -r src b; touch b/main.rs");
}
