//! Real processes, racing and killed, against a provider whose effects are files.
#![cfg(any(feature = "sqlite", feature = "postgres"))]

use std::{
    env, fs,
    io::{BufRead, BufReader},
    ops::Range,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use aid_lifecycle::*;

use crate::{bank::*, rig::*};

on_stores!(two_processes_pay_each_order_once, killed_processes_pay_each_order_once);

/// Each key is a file, made in one step, that holds the order paid or is empty for a fence.
struct FileBank(PathBuf);

impl FileBank {
    fn decide(&self, delivery: &Delivery<'_>, content: &str) -> Result<Attestation, BoxError> {
        let draft = tempfile::NamedTempFile::new_in(&self.0)?;
        fs::write(&draft, content)?;
        // The first decision under a key stands.
        let _ = draft.persist_noclobber(self.0.join(delivery.idempotency_key()).with_extension("key"));
        Ok(self.lookup(delivery)?.unwrap())
    }
}

impl Provider for FileBank {
    fn account(&self) -> &str {
        "files"
    }

    fn key_lifetime(&self) -> Duration {
        Duration::MAX
    }

    fn state(&self, _: &Request) -> Result<String, BoxError> {
        Err("it has no state".into())
    }

    fn deliver(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        self.decide(delivery, delivery.request().args()?["order"].as_str().unwrap())
    }

    fn lookup(&self, delivery: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let key = delivery.idempotency_key();
        let order = fs::read_to_string(self.0.join(key).with_extension("key")).ok();
        Ok(order.map(|order| {
            Attestation::new(key, if order.is_empty() { Outcome::NoEffect } else { Outcome::Done(order) })
        }))
    }

    fn fence(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        self.decide(delivery, "")
    }
}

/// Recovers whatever is unsettled, even another process's live attempt, and pays the next order, until all are paid.
#[test]
#[ignore = "a child process of other tests"]
fn child_agent() {
    let Ok(address) = env::var("LEDGER_SITE") else { return };
    let number = |name| env::var(name).unwrap().parse::<u32>().unwrap();
    // Each generation starts later than its predecessor's unclaimed reservations expire.
    let ahead = number("GENERATION") * HOUR;
    let ledger = Ledger::open(connect(&address)).unwrap().with_clock(move || SystemTime::now() + ahead);
    let bank = Arc::new(FileBank(env::var("BANK").unwrap().into()));
    let boundary = Boundary::new(ledger.clone(), key(1)).with_provider("bank", bank);
    let spend = |capability: Capability, request: &Request| match boundary.claim(&capability.invoke(
        actor(),
        request.clone(),
        &HOLDER,
    ))? {
        Admission::Granted(claim) => boundary.commit(claim, request),
        Admission::Done(receipt) => Ok(Status::Done(receipt)),
    };
    let pay = |request: &Request| {
        for lineage in ledger.unsettled()? {
            if boundary.fence(lineage.id())? == Status::Fenced {
                match boundary.succeed(lineage.id()) {
                    Ok(successor) => drop(spend(successor, lineage.request())?),
                    Err(_) => ledger.release(lineage.id())?,
                }
            }
        }
        match boundary.issue(boundary.bind(&intent(request.clone()))?.lineage(), &actor(), None)? {
            Admission::Granted(capability) => spend(capability, request),
            Admission::Done(receipt) => Ok(Status::Done(receipt)),
        }
    };
    for order in number("FIRST")..number("END") {
        println!("paying {order}");
        loop {
            match pay(&refund(&order.to_string())) {
                Ok(Status::Done(_)) => break,
                Ok(_) | Err(Error::Refused(_)) => thread::sleep(Duration::from_millis(fastrand::u64(..5))),
                Err(error) => panic!("{error}"),
            }
        }
    }
}

fn agent(site: &Site, generation: usize, orders: Range<usize>) -> Child {
    Command::new(env::current_exe().unwrap())
        .args(["--exact", "processes::child_agent", "--ignored", "--nocapture", "--quiet"])
        .envs(
            [("GENERATION", generation), ("FIRST", orders.start), ("END", orders.end)]
                .map(|(name, n)| (name, n.to_string())),
        )
        .env("LEDGER_SITE", &site.address)
        .env("BANK", site.dir.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn assert_each_order_paid_once(site: &Site, orders: usize, agents: impl IntoIterator<Item = Child>) {
    assert!(agents.into_iter().all(|agent| agent.wait_with_output().unwrap().status.success()));
    let files = fs::read_dir(&site.dir).unwrap().map(|file| file.unwrap().path());
    let keys = files.filter(|path| path.extension().is_some_and(|extension| extension == "key"));
    let mut paid: Vec<usize> =
        keys.filter_map(|path| fs::read_to_string(path).unwrap().parse().ok()).collect();
    paid.sort_unstable();
    assert_eq!(paid, (0..orders).collect::<Vec<_>>());
    let ledger = Ledger::open(site.store()).unwrap();
    assert_eq!(
        (ledger.spent(&budget()).unwrap(), ledger.unsettled().unwrap().len()),
        (900 * orders as u64, 0)
    );
}

fn two_processes_pay_each_order_once(site: &Site) {
    const ORDERS: usize = 60;
    assert_each_order_paid_once(site, ORDERS, [agent(site, 0, 0..ORDERS), agent(site, 0, 0..ORDERS)]);
}

/// Each agent has orders without end, so every kill strikes one at work.
fn killed_processes_pay_each_order_once(site: &Site) {
    const KILLS: usize = 100;
    let ledger = Ledger::open(site.store()).unwrap();
    let (mut dice, mut order, mut mid_effect) = (fastrand::Rng::with_seed(1), 0, 0);
    let mut generation = 0;
    while generation < KILLS || mid_effect < 5 {
        assert!(generation < 10 * KILLS, "only {mid_effect} kills left an outcome unknown");
        let mut child = agent(site, generation, order..u32::MAX as usize);
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut orders =
            lines.filter_map(|line| line.unwrap().strip_prefix("paying ")?.parse::<usize>().ok());
        order = orders.nth(dice.usize(..2)).unwrap();
        // On a busy machine a payment takes longer, so the window widens until kills fall inside one.
        let window = 12_000 << (generation.saturating_sub(KILLS) / 25).min(6);
        thread::sleep(Duration::from_micros(dice.u64(..window)));
        child.kill().unwrap();
        child.wait().unwrap();
        order = orders.last().unwrap_or(order);
        mid_effect += usize::from(!ledger.unsettled().unwrap().is_empty());
        generation += 1;
    }
    println!("{mid_effect} of {generation} kills left an attempt unsettled, over {} orders", order + 1);
    assert_each_order_paid_once(site, order + 1, [agent(site, generation, 0..order + 1)]);
}
