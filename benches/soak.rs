//! A million calls over ten thousand sessions on SQLite. It fails unless each verdict is right, resident memory holds
//! level, and the journal verifies.

use std::{error::Error, sync::Arc, time::Instant};

use agent_authz::{
    Action, Answer, Authorizer, Decision, Outcome,
    audit::{Durability, SqliteStore, Verifier},
    effects::LexicalFs,
    lifecycle,
};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const WAVES: usize = 10;
const SESSIONS_IN_A_WAVE: usize = 1000;
/// A wave visits each of its sessions twice, so far apart that the second visit rebuilds it from the journal.
const VISITS: [std::ops::Range<usize>; 2] = [0..50, 50..100];
const IDLE_SESSIONS: usize = 250;
/// Labels on files outlive sessions, so memory grows with the files in the workspace.
const FILES: usize = 2000;
/// The waves in which caches fill, and how far memory may rise afterwards.
const WARM_UP: usize = 2;
const MAX_GROWTH: f64 = 1.05;

const POLICY: &str = r#"
version = 1
allow = ["file:*:{workspace}/**", "exec:cargo test", "exec:git commit", "net:docs.example.com", "send:*@corp.example"]
ask = ["exec:git push"]
deny = ["file:*:~/.ssh/**"]
label = [{ on = "file:read:**/.env", as = "secret" }]
forbid = [{ labels = ["secret"], to = ["net:*", "send:*"] }]
require = [{ before = "exec:git commit", passed = "exec:cargo test", since = "file:write:{workspace}/**" }]

[tools]
bash = { shell = "command" }
read_file = { read = "path" }
write_file = { write = "path", content = "content" }
fetch = { url = "url" }
send_email = { recipients = "to", once = true }
"#;

fn main() -> Result<()> {
    // Not the system's temporary folder, which may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let journal = Arc::new(SqliteStore::open(folder.path().join("journal.db"), Durability::ProcessCrash)?);
    let ledger = Arc::new(lifecycle::SqliteStore::open(folder.path().join("ledger.db"))?);
    let builder =
        Authorizer::builder(POLICY.parse()?).workspace("/ws").home("/home/dev").file_system(LexicalFs);
    let authz = builder.store(journal.clone()).ledger(ledger).idle_sessions(IDLE_SESSIONS).build()?;

    let (started, mut tally) = (Instant::now(), Tally::default());
    let (mut warm, mut later) = (0.0_f64, 0.0_f64);
    println!("   calls  sessions  seconds  peak resident MiB");
    for wave in 1..=WAVES {
        let peak = run_wave(&authz, wave, &mut tally)?;
        let (sessions, seconds) = (wave * SESSIONS_IN_A_WAVE, started.elapsed().as_secs());
        println!("{:>8}  {sessions:>8}  {seconds:>7}  {peak:>17.1}", tally.calls);
        let highest = if wave <= WARM_UP { &mut warm } else { &mut later };
        *highest = highest.max(peak);
    }

    let entries = Verifier::new().store(&*journal)?.entries();
    println!("the journal verifies, with {entries} entries");
    if entries < tally.entries {
        return Err(format!("the calls made {} entries", tally.entries).into());
    }
    println!("peak after warming up / before: {:.3} (at most {MAX_GROWTH})", later / warm);
    if later / warm <= MAX_GROWTH { Ok(()) } else { Err("memory does not hold level".into()) }
}

#[derive(Default)]
struct Tally {
    calls: u64,
    /// One for each check, answer and finish.
    entries: u64,
}

/// Returns the most resident memory that it saw, in MiB.
fn run_wave(authz: &Authorizer, wave: usize, tally: &mut Tally) -> Result<f64> {
    let mut peak = 0;
    for steps in VISITS {
        for number in (wave - 1) * SESSIONS_IN_A_WAVE..wave * SESSIONS_IN_A_WAVE {
            let session = authz.session(&format!("chat-{number}"))?;
            steps.clone().try_for_each(|step| run_step(&session, number, step, tally))?;
            let usage =
                memory_stats::memory_stats().ok_or("this system does not say how much memory is in use")?;
            peak = peak.max(usage.physical_mem);
        }
    }
    Ok(peak as f64 / f64::from(1 << 20))
}

fn run_step(session: &Authorizer, number: usize, step: usize, tally: &mut Tally) -> Result<()> {
    let (tool, args, verdicts) = script(number, step);
    let mut decision = session.check(Action::new(tool, args));
    let mut verdicts = verdicts.iter().peekable();
    while let Some(verdict) = verdicts.next() {
        if decision.as_str() != *verdict {
            return Err(format!("step {step} of session {number} should be `{verdict}`: {decision:?}").into());
        }
        tally.entries += 1;
        if let (Decision::Ask(request), Some(_)) = (&decision, verdicts.peek()) {
            decision = session.resolve(request.id(), Answer::once());
        }
    }
    if let Decision::Allow(permit) = decision {
        permit.finish(Outcome::ok(format!("Step {step} of task {number} is done.\n").repeat(20)))?;
        tally.entries += 1;
    }
    tally.calls += 1;
    Ok(())
}

/// A coding agent's call, with its verdict and, for an ask that is answered, the next.
fn script(number: usize, step: usize) -> (&'static str, Value, &'static [&'static str]) {
    const READS_SECRET: usize = 79;
    let shell = |command: String| json!({"command": command});
    let file = |folder| format!("{folder}/m{}.rs", (number * 31 + step * 7) % (FILES / 2));
    // What is written under a secret is kept from the sources, which every session reads.
    let written = || file(if step > READS_SECRET { "generated" } else { "src" });
    let page = || json!({"url": format!("https://docs.example.com/{number}/{step}")});
    match (step, step % 10) {
        (19, _) => ("bash", shell(format!("git push origin task-{number}")), &["ask", "allow"]),
        (29, _) => ("bash", shell("git push origin main".into()), &["ask"]),
        (39 | 59, _) => {
            let mail = json!({"to": "team@corp.example", "body": format!("Task {number} is ready.")});
            ("send_email", mail, if step == 39 { &["allow"] } else { &["done"] })
        }
        (49, _) => ("read_file", json!({"path": "/home/dev/.ssh/id_ed25519"}), &["deny"]),
        (READS_SECRET, _) => ("read_file", json!({"path": ".env"}), &["allow"]),
        (_, 0) => ("write_file", json!({"path": written(), "content": format!("// {number}\n")}), &["allow"]),
        (_, 1) => ("bash", shell(format!("git commit -m 'Untested {step}'")), &["deny"]),
        (_, 2) => ("bash", shell(format!("cargo test case_{number}")), &["allow"]),
        (_, 3) => ("bash", shell(format!("git commit -m 'Step {step}'")), &["allow"]),
        (_, 4) => ("fetch", page(), if step > READS_SECRET { &["deny"] } else { &["allow"] }),
        _ => ("read_file", json!({"path": file("src")}), &["allow"]),
    }
}
