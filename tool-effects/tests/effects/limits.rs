use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tool_effects::{Analyzer, ArgumentError, Doubt, Effects, Entry, FileSystem, Limit, NothingWritten, Role};

use crate::rules::{Rules, spec};

fn analyze(command: &str) -> Result<Effects, ArgumentError> {
    let rules = Rules::new(&[], &["exec:rm", "file:read:**/.env"]);
    rules.analyzer.effects(
        Some(&spec(&[(Role::Shell, "command")])),
        &json!({ "command": command }),
        &NothingWritten,
    )
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}ls{}", open.repeat(depth), close.repeat(depth))
}

fn numbered(name: &str, count: usize) -> String {
    (0..count).map(|number| format!("{name}{number} ")).collect()
}

/// Without the guards, these overflow the parser's stack or keep it busy for hours.
#[test]
fn commands_past_a_limit_are_refused() {
    for (command, limit) in [
        ("a".repeat(Limit::CommandBytes.value() + 1), Limit::CommandBytes),
        (nested("{ ", "; }", 5000), Limit::Nesting),
        (nested("( ", "", 40), Limit::Nesting),
        (nested("case a in a) ", "", 40), Limit::Nesting),
        (nested("if ls; then ", "; fi", 5000), Limit::Nesting),
        (nested("$(", ")", 100), Limit::Nesting),
        (nested("$(", ")", 5000), Limit::Expansions),
        (nested("${a:-", "}", 100), Limit::Nesting),
        (nested("env ", "", 100), Limit::Nesting),
        (nested("eval ", "", 100), Limit::Nesting),
        (format!("[[ {}a ]]", "! ".repeat(5000)), Limit::Nesting),
        ("f() { f; }; f".into(), Limit::Nesting),
        ("ls;".repeat(3000), Limit::Steps),
        (format!("echo {}", "{a,b}".repeat(40)), Limit::ExpandedBytes),
        (format!("a=x; {}", "a=$a$a; ".repeat(40)), Limit::ExpandedBytes),
        (
            format!("echo {} | xargs -I% echo {}", "a".repeat(50_000), "%".repeat(50_000)),
            Limit::ExpandedBytes,
        ),
        (format!("find {} -exec ls {} +", "a ".repeat(5000), "b ".repeat(5000) + "{}"), Limit::ExpandedBytes),
        (format!("cat {}", numbered("f", 20_001)), Limit::Effects),
        (format!("{} ls", numbered("v", 1001).replace(' ', "=x ")), Limit::Variables),
        (format!("export {}; ls", numbered("v", 1001)), Limit::Variables),
        (format!("echo {} | tee {}", "a".repeat(100_000), numbered("f", 1000)), Limit::TextBytes),
        (format!("echo {} > f; cat {}", "a".repeat(100_000), "<f ".repeat(1000)), Limit::TextBytes),
        (format!("echo {} {}", "a".repeat(100_000), "| cat ".repeat(1000)), Limit::TextBytes),
        (format!("a={}; {}", "a".repeat(100_000), "a+=b ".repeat(1000)), Limit::TextBytes),
    ] {
        assert_eq!(analyze(&command).err(), Some(limit.into()), "{command:.40}");
    }
}

#[test]
fn large_honest_commands_are_within_the_limits() {
    let file = format!("cat > a.js <<'E'\n{}E\n", "if (a) { f(`${b}`, $(c)); }\n".repeat(900));
    for command in
        [file, nested("{ ", "; }", 10), "ls src;".repeat(1500), format!("rm {}", "a ".repeat(5000))]
    {
        assert_eq!(analyze(&command).map(|effects| effects.doubts().to_vec()), Ok(vec![]), "{command:.40}");
    }
}

#[test]
fn a_value_past_a_limit_is_unknown() {
    let words = |count| numbered("f", count);
    let pushed = |count| format!("{}{}rm a", "pushd . && ".repeat(count), "popd && ".repeat(count));
    let folders = |count| numbered("cd d", count).replace(" cd", "; cd");
    for (within, past) in [
        (
            format!("for a in {}; do rm $a; done", words(128)),
            format!("for a in {}; do rm $a; done", words(129)),
        ),
        (pushed(32), pushed(33)),
        (
            format!("ln -s a b; rm {}c", "src/../".repeat(32)),
            format!("ln -s a b; rm {}c", "src/../".repeat(33)),
        ),
        ("rm {1..128}".into(), "rm {1..129}".into()),
        (format!("a={}; rm ${{a%b}}", "a".repeat(512)), format!("a={}; rm ${{a%b}}", "a".repeat(513))),
        (format!("{}; rm a", folders(2)), format!("{}; rm a", folders(3))),
        (format!("cd {} && rm a", "a/".repeat(4000)), format!("cd {} && rm a", "a/".repeat(4100))),
        (format!("rm {}", "a/".repeat(4000)), format!("rm {}", "a/".repeat(4100))),
    ] {
        assert_eq!(analyze(&within).unwrap().doubts(), [], "{within:.40}");
        assert_ne!(analyze(&past).unwrap().doubts(), [], "{past:.40}");
    }
}

#[test]
fn a_glob_that_is_not_followed_stands_for_its_whole_folder() {
    for glob in [".[[:alpha:]]nv", ".[[=e=]]nv", ".[x[.e.]]nv", &format!(".e{}", "*".repeat(300))] {
        let effects = analyze(&format!("cat {glob}")).unwrap();
        let reads_all =
            effects.iter().any(|effect| effect.capability().to_string() == "file:read:/ws/app/**");
        assert!(reads_all, "{glob}: {effects:?}");
    }
}

#[test]
fn a_folder_with_too_many_entries_is_a_doubt() {
    #[derive(Debug)]
    struct Crowded(usize);

    impl FileSystem for Crowded {
        fn entry(&self, _: &str) -> std::io::Result<Entry> {
            Ok(Entry::Folder)
        }

        fn list(&self, _: &str, limit: usize) -> std::io::Result<Vec<(String, Entry)>> {
            Ok(vec![("a".into(), Entry::File); self.0.min(limit)])
        }

        fn ignores_case(&self, _: &str) -> bool {
            false
        }
    }

    let doubts = |entries| {
        let analyzer = Analyzer::builder("/ws").file_system(Arc::new(Crowded(entries))).build().unwrap();
        let rules = Rules::with(analyzer, &[], &["file:read:**/.env"]);
        rules.call(&[(Role::ReadTree, "path")], json!({"path": "."})).doubts().to_vec()
    };
    assert_eq!(doubts(1000), []);
    assert!(matches!(doubts(250_001)[..], [Doubt::LargeFolder { .. }]));
}

const PIECES: &str = "ls|rm|sed|awk|find|xargs|git|tar|sh -c|eval|cd|for a in|do|done|if|then|fi|case|esac|in|f()|-exec|-i|-I|--|a=|é|語|\
    $|$(|${|$((|(|)|{|}|[[|]]|[|]|'|\"|`|\\|<|>|<<|<<E|E|&|;|;;|*|~|,|..|/|#|%|:|!|@|0|\n| | | | ";

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_step_or_a_limit(pieces in prop::collection::vec(prop::sample::select(PIECES.split('|').chain(["|"]).collect::<Vec<_>>()), 0..14)) {
        match analyze(&pieces.concat()) {
            Ok(effects) => prop_assert!(!effects.steps().is_empty()),
            Err(error) => prop_assert!(matches!(error, ArgumentError::TooLarge(_))),
        }
    }
}
