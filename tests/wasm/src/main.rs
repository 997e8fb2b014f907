//! Parses a policy and judges calls with an injected file system, clock and source of ids. `.ci/steps/targets` runs it
//! on `wasm32-unknown-unknown`, where any use of the real ones traps.

use std::{
    error::Error,
    process::ExitCode,
    sync::atomic::{AtomicU8, Ordering},
    time::{Duration, SystemTime},
};

use agent_authz::{Action, Authorizer, Decision, Outcome, effects::MemoryFs};
use serde_json::json;

static DRAWS: AtomicU8 = AtomicU8::new(0);

fn verdicts() -> Result<[&'static str; 4], Box<dyn Error>> {
    let authz = Authorizer::builder("version = 1\nextends = ['builtin:coding-agent']".parse()?)
        .workspace("/app")
        .home("/home/dev")
        .file_system(MemoryFs::new().file("/app/.env").symlink("/app/key", "/home/dev/.ssh/id"))
        .clock(|| SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000))
        .randomness(|bytes| {
            bytes.fill(DRAWS.fetch_add(1, Ordering::Relaxed));
            Ok(())
        })
        .build()?;
    authz.user_said("Push my branch.")?;
    Ok(["cat key", "git push", "cat .env", "git push"].map(|command| {
        match authz.check(Action::new("bash", json!({"command": command}))) {
            Decision::Allow(permit) => permit.finish(Outcome::ok("A=1")).map_or("error", |_| "allow"),
            other => other.as_str(),
        }
    }))
}

fn main() -> ExitCode {
    match verdicts() {
        Ok(["deny", "ask", "allow", "deny"]) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::from(1),
        Err(_) => ExitCode::from(2),
    }
}
