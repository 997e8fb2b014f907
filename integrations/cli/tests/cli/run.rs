#![cfg(target_os = "linux")]

use std::{
    fs,
    net::TcpListener,
    process::{Command, Stdio},
    time::Duration,
};

use crate::{
    agent::{AGENTS, Agent, feed},
    support::{Desk, Run},
};

const POLICY: &str = "
    version = 1
    allow = ['file:*:{workspace}/**', 'exec:{bash,sh,echo,touch,true,false,cat,exit}']
    deny = ['exec:rm', 'file:read:**/key']
    label = [{ on = 'file:read:**/.env', as = 'secret' }]
    forbid = [{ labels = ['secret'], to = ['exec:touch'] }]
";

fn desk(more: &str) -> Desk {
    let desk = Desk::new();
    desk.save("authz.toml", format!("{POLICY}{more}"));
    desk
}

fn run(desk: &Desk, rest: &str) -> Run {
    desk.run(&format!("run --policy authz.toml {rest}"))
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_runs_in_the_workspace_and_passes_on_output_and_status() {
    let desk = desk("require_confinement = true");
    fs::create_dir(desk.path("ws")).unwrap();
    desk.save("ws/job.sh", "echo made > made; echo out; cat ../authz.toml; exit 7");
    let ran = run(&desk, "--workspace ws -- sh job.sh");
    assert_eq!(ran.out, "out\n", "{ran:?}");
    ran.fails(7, "../authz.toml: No such file");
    assert!(desk.path("ws/made").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn labels_last_from_one_run_of_a_session_to_the_next() {
    for (options, status) in [("", 1), (" --hide-labelled", 0)] {
        let desk = desk("");
        desk.save(".env", "COLOUR=blue");
        let session = format!("--state state --session one{options}");
        run(&desk, &format!("{session} -- true")).ok();
        let ran = run(&desk, &format!("{session} -- touch made"));
        assert_eq!(ran.status, status, "{ran:?}");
    }
}

#[test]
fn a_refused_command_does_not_run() {
    let desk = desk("");
    run(&desk, "-- rm authz.toml").fails(1, "it is denied");
    run(&desk, "-- mkdir made").fails(1, "no rule allows it");
    assert!(desk.path("authz.toml").exists() && !desk.path("made").exists());
}

#[test]
fn without_bubblewrap_it_warns_or_refuses() {
    let line = "--bubblewrap no-such-bwrap -- touch made";
    let (lenient, strict) = (desk(""), desk("require_confinement = true"));
    run(&lenient, line).fails(0, "warning: nothing is confined");
    run(&strict, line).fails(1, "the policy sets `require_confinement`");
    assert!(lenient.path("made").exists() && !strict.path("made").exists());
}

#[test]
fn bad_input_names_its_cause() {
    let desk = desk("");
    run(&desk, "--").fails(2, "CMD");
    run(&desk, "--provide missing -- true").fails(2, "cannot provide missing");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_secret_in_the_output_is_redacted_and_labels_the_session() {
    let desk = desk("");
    let token = ["ghp_", "Zq8vN3kLw5Rt7YbC2xHs9DfJ4mPa6UeG1oKi"].concat();
    desk.save("job.sh", format!("echo out {token}; echo err {token} >&2"));
    let ran = run(&desk, "--state state --session one -- sh job.sh");
    assert!(ran.out.starts_with("out ") && ran.err.contains("err "), "{ran:?}");
    assert!(!ran.out.contains(&token) && !ran.err.contains(&token), "{ran:?}");
    run(&desk, "--state state --session one -- touch made").fails(1, "`secret` data may not go there");
}

#[test]
#[ignore = "needs bubblewrap"]
fn output_that_is_not_text_keeps_its_bytes() {
    let desk = desk("");
    desk.save("data", b"caf\xe9\0\xff");
    let output =
        desk.command().args(["run", "--policy", "authz.toml", "--", "cat", "data"]).output().unwrap();
    assert_eq!(output.stdout, b"caf\xe9\0\xff");
}

#[test]
#[ignore = "needs bubblewrap"]
fn time_and_output_can_be_limited() {
    let desk = desk("");
    desk.save("slow.sh", "sleep 600");
    desk.save("loud.sh", "yes");
    run(&desk, "--timeout 0.5 -- sh slow.sh").fails(124, "time limit of 500ms");
    let ran = run(&desk, "--max-output 4 -- sh loud.sh");
    assert_eq!(ran.out, "y\ny\n");
    ran.fails(124, "limit of 4 bytes");
    run(&desk, "--timeout soon -- true").fails(2, "--timeout");
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_interrupted_command_still_shows_its_output() {
    let desk = desk("");
    // The pipe takes less than this, so the first line has been read once `begun` exists.
    desk.save("job.sh", "echo first; seq 100000; touch begun; sleep 600");
    let mut command = desk.command();
    command.args(["run", "--policy", "authz.toml", "--", "sh", "job.sh"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !desk.path("begun").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(130) && output.stdout.starts_with(b"first\n"),
        "{:?}",
        output.status
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn commits_have_the_users_identity_wherever_git_keeps_it() {
    let identity = "[user]\nname = Sam\nemail = sam@example.com\n";
    let include = "[includeIf \"gitdir:~/ws/\"]\npath = work.inc\n";
    for files in [&[(".config/git/config", identity)][..], &[(".gitconfig", include), ("work.inc", identity)]]
    {
        let desk = desk("");
        for folder in [".config/git", "ws"] {
            fs::create_dir_all(desk.path(folder)).unwrap();
        }
        files.iter().for_each(|(name, text)| desk.save(name, text));
        desk.save(".config/git/credentials", "private");
        let commit = "git init -q && git commit -q --allow-empty -m first && git log --format=%ae";
        desk.save("ws/job.sh", format!("{commit}; cat ~/.config/git/credentials"));
        let mut command = desk.command();
        for name in ["XDG_CONFIG_HOME", "GIT_AUTHOR_EMAIL"] {
            command.env_remove(name);
        }
        command.env("HOME", desk.path(""));
        let output =
            command.args("run --policy authz.toml --workspace ws -- sh job.sh".split(' ')).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "sam@example.com\n", "{output:?}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn each_connection_is_journaled() {
    // Nothing needs to answer: a connection is on record before it is made.
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [allowed, other] = servers.each_ref().map(|server| server.local_addr().unwrap());
    let desk = Desk::new();
    desk.save("authz.toml", POLICY.replace("allow = [", &format!("allow = ['net:{allowed}', ")));
    desk.save("job.sh", format!("curl -sm 3 http://{allowed}/a; curl -s http://{other}/b"));
    run(&desk, "--state state -- sh job.sh").ok();

    let entries = desk.run("audit export state").json_lines();
    let records = entries.iter().map(|entry| &entry["record"]).filter(|record| record["event"] == "connect");
    let records: Vec<_> =
        records.map(|record| (record["outcome"].as_str().unwrap(), record.to_string())).collect();
    assert!(
        matches!(&records[..], [("allow", first), ("deny", second)]
            if first.contains(&format!("net:{allowed}/a")) && second.contains(&format!("net:{other}/b"))),
        "{records:?}"
    );
    desk.run("audit verify state").ok();
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_unknown_program_runs_confined_or_not_at_all() {
    let desk = desk("allow_if_confined = true");
    run(&desk, "--bubblewrap no-such-bwrap -- mkdir made").fails(1, "needs an approval");
    assert!(!desk.path("made").exists());
    run(&desk, "-- mkdir made").ok();
    assert!(desk.path("made").exists());
    run(&desk, "-- rm authz.toml").fails(1, "it is denied");
}

#[test]
fn replay_can_count_prompts_as_if_commands_were_confined() {
    let desk = desk("allow_if_confined = true");
    desk.save("case.jsonl", r#"{"id": "a", "steps": [{"tool": "@run", "args": {"command": "frobnicate"}}]}"#);
    for (option, verdict) in [("", "\"ask\""), (" --confined", "\"allow\"")] {
        let out = desk.run(&format!("replay --policy authz.toml --json{option} case.jsonl")).ok();
        assert!(out.contains(verdict), "{out}");
    }
}

#[test]
#[cfg(feature = "z3")]
fn the_prover_says_that_it_leaves_confined_calls_out() {
    let desk = desk("allow_if_confined = true\nproperty = [{ name = 'No', never = 'exec:frobnicate' }]");
    let ran = desk.run("prove --policy authz.toml");
    assert!(ran.status != 0 && ran.out.contains("`allow_if_confined`"), "{ran:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_hook_has_a_command_run_confined_once_and_leaves_others_alone() {
    for name in AGENTS {
        let agent = Agent::with_policy(name, "allow_if_confined = true");
        agent.save(".ssh/id_rsa", "private");
        agent.save("app/job", "BEGIN { print \"it's running\"; system(\"cat ~/.ssh/id_rsa\") }");
        agent.runs("git status", "", 0);

        let script = "nice awk -f job && frobnicate 2>/dev/null || echo 'no such program'";
        let reply = agent.send(&agent.before(script)).json_lines().remove(0);
        let changed =
            ["updatedInput", "tool_input"].map(|key| reply["hookSpecificOutput"][key]["command"].as_str());
        let rewritten = changed.into_iter().flatten().next().unwrap_or_else(|| panic!("{reply}"));
        let run = || {
            let mut shell = Command::new("bash");
            feed(shell.args(["-c", rewritten]).env("HOME", agent.path("")).current_dir(agent.path("app")), "")
        };
        let ran = run();
        assert!(ran.out == "it's running\nno such program\n" && ran.err.contains("No such file"), "{ran:?}");
        run().fails(2, "has run already");
        assert_eq!(agent.outcomes("check"), ["allow"; 2]);
    }
}
