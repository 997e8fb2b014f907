//! Seeded schedules of faults, through the facade. `AGENT_AUTHZ_TEST_SCHEDULES` says how many.

use std::{collections::BTreeMap, env, time::Duration};

use agent_authz::{Action, Decision, EffectStatus, Evidence, Policy, audit::Verifier, lifecycle::LineageId};
use fastrand::Rng;

use crate::{
    bank::{Abilities, CLOSED, DAY},
    shop::*,
};

const STEPS: usize = 12;
/// Any leak of quota would keep one of the calls from ever running.
const RULES: &str = "ask = [{ match = 'tool:{refund,ship}', when = { arg = 'order', regex = '^big' } }]
    quota = [{ on = 'tool:{refund,ship}', limit = 4, scope = 'agent' }]";
const ORDERS: [&str; 4] = ["refund", "big refund", "shipment", "big shipment"];

fn call(order: &str) -> Action {
    if order.ends_with("shipment") { ship(order) } else { refund(order) }
}

fn count(usual: u64) -> u64 {
    env::var("AGENT_AUTHZ_TEST_SCHEDULES").map_or(usual, |count| count.parse().unwrap())
}

/// Each mix of abilities but the empty one, with its policy.
fn variants() -> Vec<(Abilities, Policy)> {
    let abilities =
        |bits: u8| Abilities { looks_up: bits & 1 > 0, keeps_keys: bits & 2 > 0, fences: bits & 4 > 0 };
    (1..8).map(|bits| (abilities(bits), policy(abilities(bits), RULES))).collect()
}

/// What callers were told of an effect.
type Told = Vec<(LineageId, EffectStatus)>;

/// One thing that an agent or an operator does, whatever comes of it.
fn act(shop: &Shop, process: &Process, dice: &mut Rng) -> Told {
    let order = if dice.u8(..12) == 0 { CLOSED } else { dice.choice(ORDERS).unwrap() };
    match dice.u8(..20) {
        0..3 => {
            let recovered = process.recover().unwrap_or_default();
            return recovered.iter().map(|effect| (effect.effect(), effect.status())).collect();
        }
        3 => shop.bank.let_delayed_requests_arrive(),
        4 if dice.u8(..3) == 0 => drop(process.pause()),
        4 | 5 => drop(process.unpause()),
        6 => drop(process.approved(refund(if order == CLOSED { CLOSED } else { "refund" }))),
        _ => match process.approved(call(order)) {
            Decision::Allow(permit) => return vec![(permit.effect().unwrap(), process.carry_out(permit))],
            Decision::Done(receipt) => return vec![(receipt.effect(), EffectStatus::Done)],
            Decision::Ask(_) | Decision::Deny(_) => {}
        },
    }
    Vec::new()
}

/// How each effect ended, over all schedules.
#[derive(Debug, Default)]
struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn add(&mut self, what: impl Into<String>) {
        *self.0.entry(what.into()).or_default() += 1;
    }

    /// With the faults over, recovers, retries each call, and holds the records against the bank's books.
    fn audit(&mut self, shop: &Shop, mut told: Told, keys_may_be_old: bool) {
        let (process, bank) = (shop.start(), &shop.bank);
        process.unpause().unwrap();
        bank.let_delayed_requests_arrive();
        let recovered = process.recover().unwrap();
        told.extend(recovered.iter().map(|effect| (effect.effect(), effect.status())));
        let unknown: Vec<_> =
            recovered.iter().filter(|effect| effect.status() == EffectStatus::Unknown).collect();
        for effect in &unknown {
            let Abilities { looks_up, keeps_keys, fences } = bank.abilities;
            let can_tell = keeps_keys && !keys_may_be_old
                || match bank.has_paid(&format!("{}-1", effect.effect())) {
                    true => looks_up || fences && effect.tool() == "refund",
                    false => fences,
                };
            assert!(!can_tell, "{:?} could have told: {effect}", bank.abilities);
            self.add("left unknown, as the bank cannot tell");
        }
        for order in ORDERS {
            match process.approved(call(order)) {
                Decision::Allow(permit) => assert_eq!(process.carry_out(permit), EffectStatus::Done),
                Decision::Done(_) => {}
                refused => {
                    assert!(!unknown.is_empty() && bank.payments_for(order) <= 1, "{order}: {refused:?}");
                    continue;
                }
            }
            assert_eq!(bank.payments_for(order), 1, "{order}");
        }
        for (effect, status) in told.into_iter().filter(|(_, status)| *status != EffectStatus::Unknown) {
            assert_eq!(bank.has_paid(&format!("{effect}-1")), status == EffectStatus::Done, "{effect}");
            self.add(format!("reported as {status}"));
        }
        for (paid_under, _) in bank.books(|books| books.payments.clone()) {
            let effect: LineageId = paid_under.strip_suffix("-1").unwrap().parse().unwrap();
            let evidence = Evidence::verify(process.evidence(effect, &key()).unwrap(), key().did()).unwrap();
            if unknown.iter().all(|unknown| unknown.effect() != effect) {
                assert_eq!(evidence.history().effect(), Some(paid_under));
                let result = evidence.entries().iter().find(|entry| entry.outcome() == "ok").unwrap();
                self.add(format!(
                    "paid, and known from {}",
                    Some(result.decided_by()).filter(|by| !by.is_empty()).unwrap_or("the tool")
                ));
            }
        }
    }

    fn assert_reaches_every_way(&self, schedules: u64) {
        println!("{schedules} schedules: {:#?}", self.0);
        for way in ["the provider", "the tool", "a lookup", "a redelivery"] {
            assert!(
                self.0.contains_key(&format!("paid, and known from {way}")),
                "no effect was known from {way}"
            );
        }
    }
}

fn start(shop: &Shop, dice: &mut Rng) -> Process {
    let process = shop.start();
    process.line.faults.throw(Some(dice.fork()));
    process
}

#[test]
fn no_schedule_of_faults_repeats_an_effect_or_loses_its_record() {
    let (schedules, variants, mut tally) = (count(300), variants(), Tally::default());
    for seed in 0..schedules {
        println!("seed {seed}");
        let dice = &mut Rng::with_seed(seed);
        let (abilities, policy) = dice.choice(&variants).unwrap().clone();
        let (mut shop, mut told, mut keys_may_be_old) = (Shop::under(policy, abilities), Told::new(), false);
        let mut processes = [(); 2].map(|()| start(&shop, dice));
        let (interrupter, interruptions) = std::sync::mpsc::channel();
        for _ in 0..STEPS {
            match dice.u8(..40) {
                0..3 => shop.wait(Duration::from_mins(6)),
                3 => {
                    shop.bank.let_delayed_requests_arrive();
                    shop.wait(DAY);
                    shop.bank.books(|books| books.keys.clear());
                    keys_may_be_old = true;
                }
                4..7 => {
                    processes.iter().for_each(|process| process.line.faults.crash());
                    shop.disk = shop.disk.after_power_loss();
                    tally.add("power losses");
                }
                _ => {}
            }
            for process in processes.iter_mut().filter(|process| process.line.faults.is_dead()) {
                *process = start(&shop, dice);
                tally.add("restarts");
            }
            dice.shuffle(&mut processes);
            let [process, other] = processes.clone();
            if dice.bool() {
                let (shop, mut dice, interrupter) = (shop.clone(), dice.fork(), interrupter.clone());
                let interruption = move || interrupter.send(act(&shop, &other, &mut dice)).unwrap();
                *process.line.meanwhile.lock().unwrap() = Some(Box::new(interruption));
            }
            told.extend(act(&shop, &process, dice));
            *process.line.meanwhile.lock().unwrap() = None;
        }
        told.extend(interruptions.try_iter().flatten());
        tally.audit(&shop, told, keys_may_be_old);
        Verifier::new().store(&**shop.disk.store()).unwrap();
    }
    tally.assert_reaches_every_way(schedules);
}

/// Two real processes work on each schedule at once, and a crash ends one.
#[cfg(all(feature = "postgres", feature = "sqlite"))]
mod two_processes {
    use std::{
        io::{self, BufRead, BufReader, Lines, Write},
        path::Path,
        process::{Child, ChildStdout, Command, Stdio},
        sync::Arc,
    };

    use agent_authz::{
        audit::{self, Durability},
        lifecycle,
    };

    use super::*;
    use crate::{
        bank::Bank,
        database::new_schema,
        faults::{Disk, Faults},
    };

    const TEST: &str = "schedules::two_processes::on_postgres_repeat_no_effect_and_lose_no_record";
    const DATABASE: &str = "AGENT_AUTHZ_TEST_SCHEMA";
    const BANK: &str = "AGENT_AUTHZ_TEST_BANK";

    /// Gives the shop of each seed. Each has a bank that can tell every outcome.
    fn shops(database: &str, bank: &Path) -> impl Fn(u64) -> Shop + use<> {
        let journal = Arc::new(audit::PostgresStore::connect(database, Durability::PowerLoss).unwrap());
        let ledger = Arc::new(lifecycle::PostgresStore::connect(database).unwrap());
        let (bank, mut variants) = (Arc::new(lifecycle::SqliteStore::open(bank).unwrap()), variants());
        variants.retain(|(can, _)| can.keeps_keys || can.looks_up && can.fences);
        move |seed| {
            let (abilities, policy) = variants[seed as usize % variants.len()].clone();
            let bank = Bank { store: bank.clone(), row: seed.to_string(), abilities };
            Shop {
                policy,
                disk: Disk::of(journal.clone()),
                ledger: ledger.clone(),
                bank,
                ahead: Arc::default(),
            }
        }
    }

    /// Reads the seeds of a shop and of its dice, and prints what it is told.
    fn work(shop_of: impl Fn(u64) -> Shop) {
        for line in io::stdin().lines() {
            let [shop, dice] = serde_json::from_str(&line.unwrap()).unwrap();
            let (shop, dice) = (shop_of(shop), &mut Rng::with_seed(dice));
            let process = shop.start_with(Faults::that_really_crash()).unwrap();
            process.line.faults.throw(Some(dice.fork()));
            for (effect, status) in (0..STEPS / 2).flat_map(|_| act(&shop, &process, dice)) {
                println!("\ntold {effect} {status}");
            }
            println!("\nready");
        }
    }

    struct Worker(Child, Lines<BufReader<ChildStdout>>);

    impl Worker {
        fn spawn(database: &str, bank: &Path) -> Worker {
            let mut command = Command::new(env::current_exe().unwrap());
            command
                .args(["--exact", TEST, "--ignored", "--nocapture"])
                .env(DATABASE, database)
                .env(BANK, bank);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            Worker(child, lines)
        }

        /// Whether it got through without a crash.
        fn run(&mut self, shop: u64, dice: u64, told: &mut Told) -> bool {
            writeln!(self.0.stdin.as_ref().unwrap(), "[{shop}, {dice}]").unwrap();
            for line in self.1.by_ref().map(Result::unwrap) {
                if line == "ready" {
                    return true;
                } else if let Some((effect, said)) =
                    line.strip_prefix("told ").and_then(|rest| rest.split_once(' '))
                {
                    let status = [EffectStatus::Done, EffectStatus::NoEffect]
                        .into_iter()
                        .find(|it| it.as_str() == said);
                    told.extend(status.map(|status| (effect.parse().unwrap(), status)));
                }
            }
            assert_eq!(self.0.wait().unwrap().code(), Some(9));
            false
        }
    }

    impl Drop for Worker {
        fn drop(&mut self) {
            // This closes its input.
            self.0.wait().unwrap();
        }
    }

    #[test]
    #[ignore = "needs PostgreSQL: run under scripts/with-postgres"]
    fn on_postgres_repeat_no_effect_and_lose_no_record() {
        if let (Ok(database), Ok(bank)) = (env::var(DATABASE), env::var(BANK)) {
            return work(shops(&database, bank.as_ref()));
        }
        let (database, folder) = (new_schema("schedules"), tempfile::tempdir().unwrap());
        let (bank, schedules, mut tally) = (folder.path().join("bank"), count(30), Tally::default());
        let shop_of = shops(&database, &bank);
        let mut workers = [(); 2].map(|()| Worker::spawn(&database, &bank));
        for seed in 0..schedules {
            println!("seed {seed}");
            let run = |number: u64, worker: &mut Worker| {
                let mut told = Told::new();
                // After its first crash, it goes on while the other may still be at work.
                let crashes = (0..2).take_while(|life| {
                    let has_crashed = !worker.run(seed, seed * 4 + number * 2 + life, &mut told);
                    has_crashed.then(|| *worker = Worker::spawn(&database, &bank)).is_some()
                });
                (crashes.count(), told)
            };
            let [one, other] = &mut workers;
            let ends = std::thread::scope(|scope| {
                let first = scope.spawn(|| run(0, one));
                [run(1, other), first.join().unwrap()]
            });
            (0..ends[0].0 + ends[1].0).for_each(|_| tally.add("restarts"));
            tally.audit(&shop_of(seed), ends.into_iter().flat_map(|(_, told)| told).collect(), false);
        }
        Verifier::new().store(&**shop_of(0).disk.store()).unwrap();
        tally.assert_reaches_every_way(schedules);
    }
}
