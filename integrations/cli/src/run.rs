//! `agent-authz run`.

use std::{
    path::PathBuf,
    process::{ExitCode, ExitStatus},
};

use agent_authz::{Action, Decision, Outcome};
use agent_authz_sandbox::{Error, Sandbox};
use anyhow::Context;

use crate::{setup::Setup, state::State, terminal::plain};

#[derive(Debug, clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    setup: Setup,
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
        let mut builder = self.setup.builder()?.unattended();
        if let Some(folder) = &self.state {
            builder = State::open(folder)?.attach(builder)?;
        }
        let authz = self.session.iter().fold(builder, |builder, id| builder.session(id)).build()?;
        let permit = match authz.check(Action::command(&self.command)) {
            Decision::Allow(permit) => permit,
            Decision::Ask(request) => return Ok(refuse(request.reasons())),
            Decision::Deny(denial) => return Ok(refuse(denial.reasons())),
            Decision::Done(_) => return Ok(refuse(&["it has been done already"])),
        };
        let confined = match sandbox.confine(permit) {
            Err(error @ Error::Required(_)) => return Ok(refuse(&[error])),
            confined => confined?,
        };
        confined.gaps().iter().for_each(|gap| eprintln!("warning: {}", plain(&gap.to_string())));

        let (mut command, permit) = confined.into_parts();
        let status = command.status();
        permit.finish(match &status {
            Ok(status) if status.success() => Outcome::ok(""),
            Ok(status) => Outcome::failed(status.to_string()),
            Err(error) => Outcome::failed(error.to_string()),
        })?;
        Ok(exit_code(status.with_context(|| format!("cannot run {}", command.get_program().display()))?))
    }

    fn sandbox(&self) -> anyhow::Result<Sandbox> {
        for path in &self.provide {
            path.metadata().with_context(|| format!("cannot provide {}", path.display()))?;
        }
        let sandbox = self.provide.iter().fold(Sandbox::new(), Sandbox::provide);
        let sandbox = self.env.iter().fold(sandbox, Sandbox::pass_variable);
        let sandbox = self.bubblewrap.iter().fold(sandbox, Sandbox::bubblewrap);
        Ok(if self.hide_labelled { sandbox.hide_labelled() } else { sandbox })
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
