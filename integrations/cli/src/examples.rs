//! Runs a policy's `[[example]]` tables, in a made-up workspace. Nothing is executed, and no disk is read.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

use agent_authz::{Action, Authorizer, Decision, Outcome, Policy, Reason, Verdict, effects::MemoryFs};
use anyhow::{Context, bail};
use authz_policy::{
    FileExamples,
    compile::COMMAND_TOOL,
    example::{Act, Call, Example, Expectation, Step},
};
use serde_json::json;

const WORKSPACE: &str = "/workspace";
const HOME: &str = "/home/user";

/// The tools for `read`, `write`, `delete` and `fetch`.
const TOOLS: &str = r#"
[tools]
"@read" = { read = "path" }
"@write" = { write = "path", content = "text" }
"@delete" = { delete = "path" }
"@fetch" = { url = "url" }
"#;

/// How many examples a policy has, and what is wrong with those that fail.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) count: usize,
    pub(crate) failures: Vec<String>,
}

pub(crate) fn run_all(policy: &Policy) -> anyhow::Result<Report> {
    let mut report = Report::default();
    for FileExamples { examples, file_alone } in policy.examples() {
        let (whole, alone) = (Runner::new(policy)?, Runner::over_allow_all(&file_alone)?);
        for (place, example) in examples {
            let (runner, wanted, expected): (_, &[Verdict], _) = match example.expect {
                Expectation::Allow => (&whole, &[Verdict::Allow], "allow"),
                Expectation::Ask => (&whole, &[Verdict::Ask], "ask"),
                Expectation::Deny => (&whole, &[Verdict::Deny], "deny"),
                Expectation::Passes => (&alone, &[Verdict::Allow], "it to pass"),
                Expectation::Refused => (&alone, &[Verdict::Ask, Verdict::Deny], "a refusal"),
            };
            let name = example.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            let (verdict, reasons) = runner.run(example).with_context(|| format!("{place}{name}"))?;
            if !wanted.contains(&verdict) {
                let why: String = reasons.iter().map(|reason| format!(" {reason}")).collect();
                report.failures.push(format!("{place}{name}: expected {expected}, and got {verdict}.{why}"));
            }
            report.count += 1;
        }
    }
    Ok(report)
}

#[derive(Debug)]
pub(crate) struct Runner(Policy);

impl Runner {
    fn new(policy: &Policy) -> anyhow::Result<Runner> {
        Ok(Runner(policy.over(&format!("version = 1\n{TOOLS}").parse()?)?))
    }

    /// For a file that only restricts.
    pub(crate) fn over_allow_all(file: &Policy) -> anyhow::Result<Runner> {
        Ok(Runner(file.over(&format!("version = 1\ndefault = 'allow'\n{TOOLS}").parse()?)?))
    }

    /// The verdict on the example's last call, and the reasons for it.
    pub(crate) fn run(&self, example: &Example) -> anyhow::Result<(Verdict, Vec<Reason>)> {
        let Some((Step::Call(last), earlier)) = example.steps.split_last() else {
            bail!("an example must end with a call");
        };
        let now = Arc::new(Mutex::new(SystemTime::UNIX_EPOCH));
        let authz = self.session(&example.files, now.clone())?;
        for step in earlier {
            match step {
                Step::User(text) => authz.user_said(text)?,
                Step::Wait(time) => {
                    let mut now = now.lock().unwrap_or_else(PoisonError::into_inner);
                    *now = now.checked_add(*time).context("it waits for too long")?;
                }
                Step::Call(call) => drop(perform(&authz, call)?),
            }
        }
        perform(&authz, last)
    }

    fn session(&self, files: &[String], now: Arc<Mutex<SystemTime>>) -> anyhow::Result<Authorizer> {
        let absolute = |file: &String| match file.strip_prefix("~/") {
            Some(in_home) => format!("{HOME}/{in_home}"),
            None if file.starts_with('/') => file.clone(),
            None => format!("{WORKSPACE}/{file}"),
        };
        let disk =
            files.iter().map(absolute).fold(MemoryFs::new().folder(WORKSPACE), |disk, file| disk.file(&file));
        let builder = Authorizer::builder(self.0.clone())
            .workspace(WORKSPACE)
            .home(HOME)
            .file_system(disk)
            .clock(move || *now.lock().unwrap_or_else(PoisonError::into_inner))
            .dangerously_observe_only();
        Ok(builder.build()?)
    }
}

/// Makes the call whatever its verdict. A repeat of an at-most-once effect counts as denied.
fn perform(authz: &Authorizer, call: &Call) -> anyhow::Result<(Verdict, Vec<Reason>)> {
    let action = match &call.act {
        Act::Run(command) => Action::new(COMMAND_TOOL, json!({"command": command})),
        Act::Read(path) => Action::new("@read", json!({"path": path})),
        Act::Write { path, text } => Action::new("@write", json!({"path": path, "text": text})),
        Act::Delete(path) => Action::new("@delete", json!({"path": path})),
        Act::Fetch(url) => Action::new("@fetch", json!({"url": url})),
        Act::Tool { name, args } => Action::new(name, args.clone()),
    };
    let permit = match authz.check(call.cwd.iter().fold(action, Action::cwd)) {
        Decision::Allow(permit) => permit,
        Decision::Deny(denial) => return Ok((Verdict::Deny, denial.reasons().into())),
        Decision::Ask(_) | Decision::Done(_) => bail!("a call could not be made"),
    };
    let judged = (if permit.is_retry() { Verdict::Deny } else { permit.verdict() }, permit.reasons().into());
    let result = call.result.as_str();
    permit.finish(if call.fails { Outcome::failed(result) } else { Outcome::ok(result) })?;
    Ok(judged)
}
