use std::{fs, time::Duration};

use agent_authz::{Action, ConfinementError, Verdict};
use agent_authz_sandbox::{Error, Gap, Sandbox};
use serde_json::json;

use crate::support::{Site, WORKSPACE, allowed, bash};

#[test]
#[ignore = "needs bubblewrap"]
fn cargo_test_works_and_meets_an_obligation() {
    let rest = "require_confinement = true\n\
                require = [{ before = 'exec:git commit', passed = 'exec:cargo test' }]";
    let site = Site::new(WORKSPACE, rest, &["ws/src/lib.rs"]);
    fs::write(site.path("ws/Cargo.toml"), "[package]\nname = 'small'\nedition = '2024'").unwrap();
    for (sum, commit) in [(5, Verdict::Deny), (4, Verdict::Allow)] {
        fs::write(site.path("ws/src/lib.rs"), format!("#[test] fn adds() {{ assert_eq!(2 + 2, {sum}); }}"))
            .unwrap();
        let (status, seen) = site.confine("cargo test").run().unwrap();
        assert!(seen.to_string().contains("running 1 test"), "{seen}");
        assert_eq!(status.success(), sum == 4, "{seen}");
        assert_eq!(site.authz.explain(bash("git commit -m fix")).verdict(), commit);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_runs_in_its_folder_with_its_words_as_given() {
    let site = Site::new(WORKSPACE, "", &["ws/sub/a"]);
    let output = |action| {
        let confined = Sandbox::new().confine(allowed(site.authz.check(action))).unwrap();
        confined.run().unwrap().1.to_string()
    };
    assert_eq!(output(Action::new("bash", json!({"command": "ls", "workdir": "sub"}))), "a\n");
    assert_eq!(output(Action::command(&["echo", "$HOME; *"])), "$HOME; *\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_chosen_variables_are_passed_on() {
    // Cargo sets this one for tests.
    let (site, name) = (Site::new(WORKSPACE, "", &[]), "CARGO_PKG_NAME");
    for (sandbox, passed) in [(Sandbox::new(), false), (Sandbox::new().pass_variable(name), true)] {
        let (_, seen) = sandbox.confine(site.permit("env")).unwrap().run().unwrap();
        assert_eq!(seen.to_string().contains(name), passed);
    }
}

#[test]
fn without_bubblewrap_it_says_so_or_refuses() {
    // One is missing, and the other fails.
    for program in ["/no/such/bwrap", "/bin/false"] {
        let sandbox = Sandbox::new().bubblewrap(program);
        let site = Site::new(WORKSPACE, "", &[]);
        let confined = sandbox.confine(site.permit("touch made")).unwrap();
        assert!(matches!(confined.gaps(), [Gap::Unconfined(_)]));
        assert!(confined.run().unwrap().0.success() && site.path("ws/made").exists());

        let strict = Site::new(WORKSPACE, "require_confinement = true", &[]);
        let refused = sandbox.confine(strict.permit("touch made"));
        assert!(matches!(refused, Err(Error::Required(Gap::Unconfined(_)))), "{refused:?}");
    }
}

#[test]
fn a_permit_for_anything_else_runs_nothing() {
    let site = Site::new(WORKSPACE, "", &[]);
    let permit =
        allowed(site.authz.check(Action::new("read", json!({"path": "a", "command": "touch made"}))));
    let refused = Sandbox::new().confine(permit);
    assert!(matches!(refused, Err(Error::Bounds(ConfinementError::NotACommand(_)))), "{refused:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_is_stopped_at_its_time_limit_with_all_that_it_started() {
    let site = Site::new(WORKSPACE, "", &[]);
    let script = "echo begun; flock held sleep 600 & until ! flock -n held true; do :; done; echo held; wait";
    let sandbox = Sandbox::new().timeout(Duration::from_secs(5));
    let (status, seen) = sandbox.confine(site.permit(script)).unwrap().run().unwrap();
    assert!(!status.success());
    assert_eq!(
        seen.to_string(),
        "begun\nheld\nagent-authz: the command was stopped at its time limit of 5s\n"
    );
    // This would wait for the sleep, if that had survived.
    fs::File::open(site.path("ws/held")).unwrap().lock().unwrap();
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_is_cut_at_its_limit_and_never_inside_a_word() {
    let site = Site::new(WORKSPACE, "", &[]);
    let run = |script| Sandbox::new().max_output(12).confine(site.permit(script)).unwrap().run().unwrap();
    let (status, seen) = run("yes word");
    assert!(!status.success());
    assert_eq!(
        seen.to_string(),
        "word\nword\nagent-authz: the command was stopped at its limit of 12 bytes of output\n"
    );
    assert_eq!(run("printf 123456789012").1.to_string(), "123456789012");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_kernels_settings_are_read_only_even_for_root() {
    let site = Site::new(WORKSPACE, "", &[]);
    fs::write(site.path("ws/job.sh"), "find /proc/sys/kernel /proc/sys/vm -type f -writable").unwrap();
    let (_, seen) = site.confine("sh job.sh").run().unwrap();
    assert_eq!(seen.to_string(), "");
}
