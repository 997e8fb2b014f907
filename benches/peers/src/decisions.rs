//! `check` against each peer's decision.

use crate::{
    Result,
    guards::{Cedar, Ours, Recorder, Regorus},
    report::{Bar, Report},
    timing::interleave,
    workload::{Workload, kilobyte},
};

const ROUNDS: usize = 60;
/// A turn starts with cold caches. A short one would charge that mostly to whoever is fastest.
const BATCH: usize = 1024;

pub fn measure(report: &mut Report) -> Result<()> {
    for (rules, lead) in [(10, 2.0), (100, 3.0), (1000, 10.0)] {
        check_alone(report, rules, lead)?;
    }
    check_and_finish(report)
}

fn check_alone(report: &mut Report, rules: usize, lead: f64) -> Result<()> {
    let workload = Workload::new("/data", rules);
    let (reader, writer) = (Ours::new(&workload, "read")?, Ours::new(&workload, "write")?);
    let (cedar, mut regorus) = (Cedar::new(&workload)?, Regorus::new(&workload)?);
    let mut recorder = Recorder::new()?;
    let [reads, writes, recording, cedar, typed, regorus] = interleave(
        ROUNDS,
        BATCH,
        [
            &mut |number| reader.check(workload.call(number)),
            &mut |number| writer.check(workload.call(number)),
            &mut |number| recorder.record(workload.call(number)),
            &mut |number| cedar.check(workload.call(number)),
            &mut |number| cedar.check_typed(workload.call(number)),
            &mut |number| regorus.check(workload.call(number)),
        ],
    )?;
    let contenders = [
        ("ours", &reads),
        ("writing", &writes),
        ("recording", &recording),
        ("Cedar", &cedar),
        ("typed", &typed),
        ("regorus", &regorus),
    ];
    report.times(&format!("{rules} rules"), &contenders);
    let lead_of = |ours| cedar.over(ours).min(regorus.over(ours));
    report.hold(&format!("fastest peer / check, {rules} rules"), lead_of(&reads), Bar::AtLeast(lead));
    report.figure("fastest peer / check of a write, which also labels its new file", lead_of(&writes));
    report.figure("fastest peer / scanning and recording alone, with no decision", lead_of(&recording));
    report.figure("Cedar with a typed context instead of JSON / check", typed.over(&reads));
    Ok(())
}

fn check_and_finish(report: &mut Report) -> Result<()> {
    let workload = Workload::new("/data", 100);
    let (ours, cedar) = (Ours::new(&workload, "read")?, Cedar::new(&workload)?);
    let mut step = |number| {
        let (checking, finishing) = ours.step(workload.allowed_call(number), kilobyte(number))?;
        Ok(checking + finishing)
    };
    let [ours, cedar] =
        interleave(ROUNDS, BATCH, [&mut step, &mut |number| cedar.check(workload.allowed_call(number))])?;
    report.times("100 rules, every call allowed", &[("check and finish", &ours), ("Cedar", &cedar)]);
    report.hold("check and finish with 1 KB scanned / Cedar's decision", ours.over(&cedar), Bar::AtMost(1.0));
    Ok(())
}
