//! Runs generated lines in real bash, in a temporary folder, and compares what happened with what was predicted.
//!
//! The lines name only stand-in programs that log their arguments, a few wrappers, and relative paths without `..`.
#![cfg(unix)]

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cap_pattern::{Capability, Kind, Match, Pattern};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use tool_effects::{Analyzer, Effects};

use crate::rules::Rules;

const CASES: u32 = 400;
const STAND_INS: [(&str, u8); 3] = [("alpha", 0), ("beta", 0), ("fails", 1)];

fn word() -> impl Strategy<Value = String> {
    let words = [
        "a",
        "'b c'",
        "\"$v\"",
        "$v",
        "${w:-d}",
        "${v%1}",
        "${v#?}",
        "${v%%*}",
        "${v//v/u}",
        "x{1,2}",
        "\\e",
        "$'f\\x67'",
        "'$(beta)'",
        "*.txt",
        "$((1+2))",
    ];
    select(words.to_vec()).prop_map(String::from)
}

fn simple() -> impl Strategy<Value = String> {
    let wrappers =
        vec!["", "", "", "env K=1 ", "timeout 9 ", "command ", "K=2 ", "nice -n 1 ", "echo a | xargs ", "! "];
    let programs = vec!["alpha", "beta", "fails", "al'ph'a", "\\beta", "$p", "\"${p}\""];
    let files = || select(vec!["out", "'o 2'", "sub/out", "$v.log", "\"${w:-d}\"", "n$((2*3))"]);
    let redirect = (select(vec![">", ">>", "2>", "&>", ">|", "3<>", "| tee ", "2>&1 >"]), files())
        .prop_map(|(how, file)| format!(" {how}{file}"));
    let run =
        (select(wrappers), select(programs), prop::collection::vec(word(), 0..3), prop::option::of(redirect));
    prop_oneof![
        6 => run.prop_map(|(wrapper, program, words, redirect)| format!("{wrapper}{program} {}{}", words.join(" "), redirect.unwrap_or_default())),
        2 => select(vec!["v=v2", "w=w1", "p=beta", "export v=v3", "unset w", "cd sub", "cd none", "set -e", "set -o pipefail", "exit 0", "true"]).prop_map(String::from),
        1 => (select(vec!["touch", "cp seed.txt", "mkdir -p"]), files()).prop_map(|(program, file)| format!("{program} {file}")),
    ]
}

fn line() -> impl Strategy<Value = String> {
    let forms = vec![
        "A; B",
        "A && B",
        "A || B",
        "{ A; } | { B; }",
        "( A ); B",
        "{ A; } > group; B",
        "{ A; } & wait; B",
        "A\nB",
        "if A; then B; fi",
        "if A; then :; else B; fi",
        "for v in i j; do A; done; B",
        "while A; do B; break; done",
        "case $v in v1) A;; *) B;; esac",
        "fN() { A; }; fN; B",
        "alpha \"$( A )\"; B",
        "w=$( A ); B",
        "cat <( A ); B",
        "{ cat <<E\n$( A )\nE\n}; B",
        "{ cat <<'E'\n$(alpha)\nE\n}; A; B",
        "bash -c Q; B",
        "eval Q; B",
        "trap Q EXIT; B",
        "echo Q > sN.sh; bash sN.sh; B",
        "echo Q > sN.sh; . ./sN.sh; B",
    ];
    simple().prop_recursive(3, 12, 2, move |inner| {
        (select(forms.clone()), inner.clone(), inner).prop_map(|(form, a, b)| {
            // A name that grows with the body cannot be that of a function inside it, so nothing recurses.
            let filled = form.chars().map(|c| match c {
                'A' => a.clone(),
                'B' => b.clone(),
                'Q' => format!("'{}'", a.replace('\'', "'\\''")),
                'N' => a.len().to_string(),
                c => c.to_string(),
            });
            filled.collect()
        })
    })
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Whether some predicted command has these words, where a computed word stands for whatever follows.
fn predicts_run(effects: &Effects, words: &[&str]) -> bool {
    effects.iter().map(|effect| effect.capability().words()).any(|predicted| {
        let known: Vec<_> =
            predicted.iter().take_while(|word| !word.is_computed()).map(|word| word.text()).collect();
        !known.is_empty()
            && if known.len() == predicted.len() { words == known } else { words.starts_with(&known) }
    })
}

fn predicts_write(effects: &Effects, path: &Path) -> bool {
    // A number that is only known when the command runs is predicted as 0.
    let path = path.to_str().unwrap().replace("/n6", "/n0");
    let written = Capability::file(Kind::FileWrite, path);
    effects
        .iter()
        .filter_map(|effect| Pattern::covering(effect.capability()).ok())
        .any(|pattern| pattern.matches(&written) == Match::Yes)
}

#[test]
fn every_program_run_and_file_written_was_predicted() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path().canonicalize().unwrap();
    let (bin, cases) = (root.join("bin"), Cell::new(0));
    fs::create_dir(&bin).unwrap();
    for (name, status) in STAND_INS {
        let script = format!(
            "#!/bin/sh\nIFS='|'; set -- {name} \"$@\"; printf '%s\\n' \"$*\" >> \"$LOG\"\nexit {status}\n"
        );
        fs::write(bin.join(name), script).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let (understood, runs) = (Cell::new(0), Cell::new(0));
    let config = ProptestConfig {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&line(), |line| {
        let line = format!("v=v1; w=; p=alpha; {line}");
        // A process that a line leaves behind must not write to the next line's files.
        let case = cases.replace(cases.get() + 1);
        let (work, log) = (root.join(format!("work{case}")), root.join(format!("log{case}")));
        fs::create_dir_all(work.join("sub")).unwrap();
        fs::write(work.join("seed.txt"), "").unwrap();
        fs::write(&log, "").unwrap();
        let effects =
            Rules::with(Analyzer::builder(&work).home(&work).build().unwrap(), &[], &[]).shell(&line);

        let mut bash = Command::new("bash");
        bash.args(["-c", &line])
            .current_dir(&work)
            .env_clear()
            .env("LOG", &log)
            .env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
        let status = bash.stdin(Stdio::null()).output().unwrap().status;
        let written = files_in(&work);
        if !effects.doubts().is_empty() {
            return Ok(());
        }
        understood.set(understood.get() + 1);
        let log = fs::read_to_string(&log).unwrap();
        for run in log.lines() {
            runs.set(runs.get() + 1);
            prop_assert!(predicts_run(&effects, &run.split('|').collect::<Vec<_>>()), "ran {run}");
        }
        for path in written.iter().filter(|path| **path != work.join("seed.txt")) {
            prop_assert!(predicts_write(&effects, path), "wrote {}", path.display());
        }
        for (_, step) in effects
            .steps()
            .iter()
            .enumerate()
            .filter(|(at, _)| status.success() && effects.success_implies(*at))
        {
            for program in step.effects().iter().filter_map(|effect| effect.capability().words().first()) {
                let Some((name, status)) = STAND_INS.iter().find(|(name, _)| *name == program.text()) else {
                    continue;
                };
                prop_assert!(*status == 0 && log.contains(name), "{name} did not succeed");
            }
        }
        Ok(())
    });
    outcome.unwrap();
    println!("{} of {CASES} lines understood, with {} program runs", understood.get(), runs.get());
    assert!(
        understood.get() > CASES * 2 / 3 && runs.get() > CASES,
        "doubting everything would pass the comparison"
    );
}
