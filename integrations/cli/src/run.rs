//! `agent-authz run`.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::{ExitCode, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use agent_authz::{Action, Decision};
use agent_authz_sandbox::{Error, Gap, Sandbox};
use anyhow::Context;
use signal_hook::consts::TERM_SIGNALS;

use crate::{
    hook::confine::take_permit,
    setup::{Judging, Setup},
    state::State,
    terminal::plain,
};

/// The status of a command that was stopped at a limit, as `timeout` gives it.
const AT_LIMIT: u8 = 124;

/// That of one that was interrupted, as a shell gives it.
const INTERRUPTED: u8 = 130;

#[derive(Debug, clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    setup: Option<Setup>,
    /// What the user asked for.
    #[arg(long, value_name = "TEXT", conflicts_with = "call")]
    task: Option<String>,
    #[command(flatten)]
    judging: Judging,
    /// Run the call that a hook has permitted under this id, by the policy of its session.
    #[arg(long, value_name = "ID", hide = true, requires = "session", conflicts_with = "policy")]
    call: Option<String>,
    /// Keep the journal, and the labels of files, in this folder.
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Resume this session, with its labels and facts.
    #[arg(long, value_name = "ID", requires = "state")]
    session: Option<String>,
    /// Another file or folder that programs need to read, such as a toolchain. It can be repeated.
    #[arg(long, value_name = "PATH")]
    provide: Vec<PathBuf>,
    /// Another environment variable to pass on. It can be repeated.
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Hide files that would add a label other than `untrusted`, unless the command names them.
    #[arg(long)]
    hide_labelled: bool,
    /// Stop the command after this long, such as `90s` or `10m`. A bare number is in seconds.
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// Stop the command once it has printed more than this. The default is 64 MiB.
    #[arg(long, value_name = "BYTES")]
    max_output: Option<usize>,
    /// The `bwrap` to use instead of the system's.
    #[arg(long, value_name = "FILE")]
    bubblewrap: Option<PathBuf>,
    /// The program and its arguments.
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

impl Run {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let sandbox = self.sandbox()?;
        let permit = match (&self.call, &self.state, &self.session) {
            (Some(call), Some(state), Some(session)) => {
                take_permit(state, session, call, &self.command.join(" "))?
            }
            _ => match self.check(&sandbox)? {
                Decision::Allow(permit) => permit,
                Decision::Ask(request) => return Ok(refuse(request.reasons())),
                Decision::Deny(denial) => return Ok(refuse(denial.reasons())),
                Decision::Done(_) => return Ok(refuse(&["it has been done already"])),
            },
        };
        // From here on there is something to put in order, and output to show, however the command ends.
        let interrupt = Arc::new(AtomicBool::new(false));
        for &signal in TERM_SIGNALS {
            signal_hook::flag::register(signal, interrupt.clone())?;
        }
        let confined = match sandbox.confine(permit) {
            Err(error @ (Error::Required(_) | Error::Needed(_))) => return Ok(refuse(&[error])),
            confined => confined?,
        };
        // After a hook, the reader is the model, which has no need of a list of names that it could misuse.
        for gap in confined.gaps().iter().filter(|gap| self.call.is_none() || !matches!(gap, Gap::NewFile(_)))
        {
            eprintln!("warning: {}", plain(&gap.to_string()));
        }

        let output = confined.output(Stdio::inherit(), &interrupt)?;
        pass_on(&output.stdout, io::stdout())?;
        pass_on(&output.stderr, io::stderr())?;
        Ok(match output.was_stopped {
            true if interrupt.load(Ordering::Relaxed) => INTERRUPTED.into(),
            true => AT_LIMIT.into(),
            false => exit_code(output.status),
        })
    }

    fn check(&self, sandbox: &Sandbox) -> anyhow::Result<Decision> {
        let setup = self.setup.as_ref().context("name a policy with --policy")?;
        let mut builder = setup.builder(&self.judging)?.unattended();
        if let Some(folder) = &self.state {
            builder = State::open(folder)?.attach(builder)?;
        }
        let authz = self.session.iter().fold(builder, |builder, id| builder.session(id)).build()?;
        self.task.iter().try_for_each(|task| authz.user_said(task))?;
        let action = Action::command(&self.command);
        let can_confine = authz.allows_if_confined()
            && sandbox.probe().inspect_err(|gap| eprintln!("warning: {}", plain(&gap.to_string()))).is_ok();
        Ok(authz.check(if can_confine { action.confined() } else { action }))
    }

    fn sandbox(&self) -> anyhow::Result<Sandbox> {
        for path in &self.provide {
            path.metadata().with_context(|| format!("cannot provide {}", path.display()))?;
        }
        let sandbox = self.provide.iter().fold(Sandbox::new(), Sandbox::provide);
        let sandbox = self.env.iter().fold(sandbox, Sandbox::pass_variable);
        let sandbox = self.bubblewrap.iter().fold(sandbox, Sandbox::bubblewrap);
        let sandbox = self.timeout.into_iter().fold(sandbox, Sandbox::timeout);
        let sandbox = self.max_output.into_iter().fold(sandbox, Sandbox::max_output);
        Ok(if self.hide_labelled || self.call.is_some() { sandbox.hide_labelled() } else { sandbox })
    }
}

fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    match text.parse::<f64>() {
        Ok(_) => humantime::parse_duration(&format!("{text}s")),
        Err(_) => humantime::parse_duration(text),
    }
}

/// A reader that has gone, as `head` does, leaves the command's status as it is.
fn pass_on(bytes: &[u8], mut stream: impl Write) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn refuse(reasons: &[impl ToString]) -> ExitCode {
    reasons.iter().for_each(|reason| eprintln!("refused: {}", plain(&reason.to_string())));
    ExitCode::FAILURE
}

/// As a shell reports it: a signal is 128 and its number.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
