//! Patches are judged by the files that they touch.

use serde_json::json;
use tool_effects::Role;

use crate::rules::Rules;
use crate::rules::Verdict::{Allow, Ask, Deny};

fn rules() -> Rules {
    let allow = ["exec:{git apply,patch,cat}", "file:*:{workspace}/**"];
    Rules::new(&allow, &["file:write:.git/hooks/**", "file:delete:README.md", "file:read:**/.env"])
}

fn effects_of(patch: &str) -> Vec<String> {
    let effects = rules().call(&[(Role::Patch, "patch")], json!({ "patch": patch }));
    assert_eq!(effects.doubts(), []);
    effects.iter().map(|effect| effect.capability().to_string().replace("/ws/app/", "")).collect()
}

#[test]
fn an_envelope_adds_edits_moves_and_deletes() {
    let patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n@@\n-x\n+y\n*** Update File: c\n\
        *** Move to: d\n@@\n+z\n*** Delete File: e\n*** End Patch\n";
    let expected = "write:a write:b read:c write:c delete:c write:d write:e delete:e";
    assert_eq!(effects_of(patch).join(" ").replace("file:", ""), expected);
    let effects = rules().call(&[(Role::Patch, "patch")], json!({ "patch": patch }));
    assert_eq!(effects.iter().next().unwrap().whole_text().map(|text| &**text), Some("one\n"));
}

#[test]
fn a_unified_diff_names_its_files_in_headers_only() {
    let patch = "--- a/a.sql\t2026-01-01\n+++ b/a.sql\t2026-01-01\n@@ -1,2 +1,1 @@\n--- a comment\n kept\n\
        diff --git a/old b/new\nrename from old\nrename to new\n\
        diff --git a/gone b/gone\ndeleted file mode 100644\n";
    let expected = "write:a.sql read:old write:old delete:old write:new write:gone delete:gone";
    assert_eq!(effects_of(patch).join(" ").replace("file:", ""), expected);
}

#[test]
fn text_that_is_no_patch_is_not_understood() {
    for text in
        ["hello", "*** Begin Patch\n*** Rename File: a\n", "--- \"a/\\056git/x\"\n+++ \"b/\\056git/x\"\n"]
    {
        assert_eq!(rules().one(Role::Patch, text), Ask, "{text}");
    }
}

#[test]
fn a_patch_in_a_command_is_judged_by_its_files() {
    let diff = |path: &str| format!("--- /dev/null⏎+++ b/{path}⏎@@ -0,0 +1 @@⏎+x");
    let envelope = |path: &str| format!("*** Begin Patch⏎*** Add File: {path}⏎+x⏎*** End Patch");
    for (verdict, path) in [(Allow, "src/new.rs"), (Deny, ".git/hooks/pre-commit"), (Ask, "../other/a")] {
        let (diff, envelope) = (diff(path), envelope(path));
        rules().expect(
            verdict,
            &format!(
                "
                git apply <<'E'⏎{diff}⏎E
                patch -p1 <<'E'⏎{diff}⏎E
                cat > a.patch <<'E'⏎{diff}⏎E⏎git apply a.patch
                apply_patch <<'E'⏎{envelope}⏎E
                apply_patch '{envelope}'
            "
            ),
        );
    }
    rules().expect(Deny, &format!("git apply -R <<'E'⏎{}⏎E", diff("README.md")));
    rules().expect(Deny, "git apply <<'E'⏎diff --git a/.env b/copy⏎copy from .env⏎copy to copy⏎E");
}

#[test]
fn a_patch_whose_text_is_not_known_is_not_understood_unless_it_was_there_before() {
    rules().expect(
        Ask,
        "cat old.patch | git apply \n cat a b > new.patch; patch -p1 < new.patch \n apply_patch < old.patch",
    );
    rules().expect(Allow, "git apply old.patch \n patch -p1 < old.patch \n cat a | git apply --check \n cat a | patch src/main.rs");
}
