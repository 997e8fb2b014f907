//! What the async handle adds to a check, and how long 1,000 busy sessions keep a timer waiting.

use std::{
    error::Error,
    hint::black_box,
    time::{Duration, Instant},
};

use agent_authz::{
    Action, AsyncAuthorizer, AsyncDecision, Authorizer, Builder, Decision, Outcome, StateFolder,
};
use serde_json::json;
use tokio::{task::JoinSet, time::sleep};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SESSIONS: usize = 1_000;
const CALLS_PER_SESSION: usize = 10;
const TICK: Duration = Duration::from_millis(1);

fn builder() -> Result<Builder> {
    Ok(Authorizer::builder("version = 1\nallow = ['tool:look']".parse()?))
}

fn look() -> Action {
    Action::new("look", json!({"at": "this"}))
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
}

/// With `idle`, the threads have time to fall asleep before each check.
async fn added_time(checks: usize, idle: Option<Duration>) -> Result<()> {
    let authz = builder()?.build_async().await?;
    let (mut direct, mut awaited) = (Vec::new(), Vec::new());
    let pause = || async {
        if let Some(idle) = idle {
            sleep(idle).await;
        }
    };
    for _ in 0..checks {
        pause().await;
        let (action, start) = (look(), Instant::now());
        let Decision::Allow(permit) = authz.blocking().check(action) else { return Err("refused".into()) };
        direct.push(start.elapsed());
        black_box(permit.finish(Outcome::ok(""))?);
    }
    for _ in 0..checks {
        pause().await;
        let (action, start) = (look(), Instant::now());
        let AsyncDecision::Allow(permit) = authz.check(action).await else { return Err("refused".into()) };
        awaited.push(start.elapsed());
        black_box(permit.finish(Outcome::ok("")).await?);
    }
    let (direct, awaited) = (percentile(&mut direct, 50), percentile(&mut awaited, 50));
    println!(
        "a check after {idle:?}: {direct:.1?} direct, {awaited:.1?} awaited, {:.1?} more",
        awaited.saturating_sub(direct)
    );
    Ok(())
}

async fn session(authz: AsyncAuthorizer, id: usize) -> Result<()> {
    let session = authz.session(&id.to_string()).await?;
    for _ in 0..CALLS_PER_SESSION {
        session.check(look()).await.run(|_| async { Outcome::ok("") }).await?;
    }
    Ok(())
}

async fn timer_under_load(store: &str, builder: Builder) -> Result<()> {
    let (authz, start) = (builder.build_async().await?, Instant::now());
    let mut sessions: JoinSet<_> = (0..SESSIONS).map(|id| session(authz.clone(), id)).collect();
    let mut ticks = Vec::new();
    while !sessions.is_empty() {
        let tick = Instant::now();
        sleep(TICK).await;
        ticks.push(tick.elapsed());
        while let Some(ended) = sessions.try_join_next() {
            ended??;
        }
    }
    let [median, slowest] = [50, 100].map(|percent| percentile(&mut ticks, percent));
    println!(
        "{store}: {:.1?} in all; a 1 ms timer took {median:.1?}, at most {slowest:.1?}",
        start.elapsed()
    );
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let state = tempfile::tempdir()?;
    tokio::spawn(added_time(20_000, None)).await??;
    tokio::spawn(added_time(500, Some(TICK))).await??;
    tokio::spawn(timer_under_load("memory", builder()?)).await??;
    tokio::spawn(timer_under_load("SQLite", builder()?.state(&StateFolder::open(state.path())?)?)).await?
}
