use std::{
    env,
    ffi::OsString,
    path::PathBuf,
    process::{Command, ExitStatus},
};

use agent_authz::{Outcome, Permit, Seen};

use crate::{Error, Gap, access::Network, bubblewrap::Bubblewrap, confinement::Confinement, host};

/// How permitted commands are confined. One sandbox serves any number of runs and sessions.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sandbox {
    provided: Vec<PathBuf>,
    variables: Vec<OsString>,
    hides_labelled: bool,
    bubblewrap: Option<PathBuf>,
}

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox::new()
    }
}

impl Sandbox {
    /// Provides the system's programs and libraries, and the toolchains that this process would find.
    pub fn new() -> Sandbox {
        let variables = host::variables().map(OsString::from).collect();
        Sandbox { provided: host::paths(), variables, hides_labelled: false, bubblewrap: None }
    }

    /// Provides another file or folder that programs need, for reading, unless a rule names and restricts it.
    pub fn provide(mut self, path: impl Into<PathBuf>) -> Sandbox {
        let path = path.into();
        self.provided.push(std::path::absolute(&path).unwrap_or(path));
        self
    }

    /// Passes on another environment variable. Its value gets no label.
    pub fn pass_variable(mut self, name: impl Into<OsString>) -> Sandbox {
        self.variables.push(name.into());
        self
    }

    /// Hides each file that would add a label other than `untrusted`, unless the command names it. Then a `.env`
    /// in the workspace does not make the session secret at the first `cargo test`.
    pub fn hide_labelled(self) -> Sandbox {
        Sandbox { hides_labelled: true, ..self }
    }

    /// Uses this `bwrap` instead of the system's.
    pub fn bubblewrap(self, program: impl Into<PathBuf>) -> Sandbox {
        Sandbox { bubblewrap: Some(program.into()), ..self }
    }

    /// Prepares the permit's command, and records the labels of all that it could read. Run it at once.
    ///
    /// This goes through the disk and writes to the journal, so async code should call it in a blocking task.
    /// After an error, the call is on record as having had no effect.
    pub fn confine(&self, mut permit: Permit) -> Result<Confined, Error> {
        match self.prepare(&mut permit) {
            Ok((command, gaps)) => Ok(Confined { command, permit, gaps }),
            Err(error) => Err(fail(permit, error)),
        }
    }

    fn prepare(&self, permit: &mut Permit) -> Result<(Command, Vec<Gap>), Error> {
        let bubblewrap = Bubblewrap::find(self.bubblewrap.as_deref());
        // Where nothing can be hidden, labelled files count.
        let bounds = Confinement::of(permit, &self.provided, self.hides_labelled && bubblewrap.is_ok())?;
        let (mut command, gap, creatable) = match bubblewrap {
            Ok(bubblewrap) => {
                let gap = (bounds.network == Network::SomeHosts).then_some(Gap::AnyHost);
                (bubblewrap.command(&bounds, &self.provided)?, gap, bounds.creatable.as_slice())
            }
            Err(gap) => (unconfined(&bounds), Some(gap), [].as_slice()),
        };
        if let Some(gap) = gap.clone().filter(|_| bounds.is_required) {
            return Err(Error::Required(gap));
        }
        command.env_clear().envs(env::vars_os().filter(|(name, _)| self.variables.contains(name)));
        bounds.enter(permit)?;
        Ok((command, gap.into_iter().chain(creatable.iter().cloned().map(Gap::NewFile)).collect()))
    }
}

fn unconfined(bounds: &Confinement) -> Command {
    let mut words = bounds.command.iter();
    let mut command = Command::new(words.next().map_or("", String::as_str));
    command.args(words).current_dir(&bounds.folder);
    command
}

/// A call that never ran must not stay on record as one that may still be running.
fn fail(permit: Permit, error: Error) -> Error {
    permit.finish(Outcome::no_effect(error.to_string())).map_or_else(Error::from, |_| error)
}

/// A command that is ready to run.
#[derive(Debug)]
#[must_use = "the command has not run yet"]
pub struct Confined {
    command: Command,
    permit: Permit,
    gaps: Vec<Gap>,
}

impl Confined {
    /// What will not be enforced. Show it to a person, or drop the command.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// Runs it to its end, with no input. Returns its status, and what the model may see of its standard output
    /// and standard error.
    pub fn run(mut self) -> Result<(ExitStatus, Seen), Error> {
        let output = match self.command.output() {
            Ok(output) => output,
            Err(error) => return Err(fail(self.permit, Error::Process(error))),
        };
        let text =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).concat();
        let outcome = if output.status.success() { Outcome::ok(text) } else { Outcome::failed(text) };
        Ok((output.status, self.permit.finish(outcome)?))
    }

    /// For a time limit, streaming or an async runtime: run the command yourself, then finish the permit.
    /// Killing the process kills all that it started, and so does the end of the thread that spawned it.
    pub fn into_parts(self) -> (Command, Permit) {
        (self.command, self.permit)
    }
}
