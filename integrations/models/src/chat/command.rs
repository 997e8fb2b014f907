//! A model that is a program.

use std::{
    io::{self, Read, Write},
    iter,
    process::{self, Child, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use super::{ChatError, Endpoint, MAX_BYTES, MAX_MESSAGE_CHARS, Question};

const EXIT_POLL: Duration = Duration::from_millis(2);

#[derive(Clone)]
pub(super) struct Command {
    pub(super) program: String,
    arguments: Vec<String>,
}

impl Command {
    pub(super) fn new(mut words: impl Iterator<Item = String>) -> Result<Command, ChatError> {
        let program = words.next().ok_or(ChatError::Setting("the model's command is empty"))?;
        Ok(Command { program, arguments: words.collect() })
    }

    pub(super) fn words(&self) -> Vec<String> {
        iter::once(&self.program).chain(&self.arguments).cloned().collect()
    }

    pub(super) fn ask(&self, question: &Question, timeout: Duration) -> Result<String, ChatError> {
        let input = question.to_string();
        if input.len() > MAX_BYTES {
            return Err(ChatError::TooLarge { bytes: input.len(), limit: MAX_BYTES });
        }
        let mut child = process::Command::new(&self.program)
            .args(&self.arguments)
            .env(Endpoint::COMMAND_VARIABLE, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| self.failed(format!("cannot be started: {error}")))?;
        let answer = self.converse(&mut child, input, timeout);
        // It has ended already, unless it was late or printed too much.
        let _ = child.kill().and_then(|()| child.wait());
        answer
    }

    fn converse(&self, child: &mut Child, input: String, timeout: Duration) -> Result<String, ChatError> {
        let deadline = Instant::now() + timeout;
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let stdin = child.stdin.take();
        // A program may answer without reading it all.
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));

        let answer = stdout.recv_timeout(time_left()).map_err(|_| ChatError::Timeout(timeout))?;
        let answer = answer.map_err(|error| self.failed(format!("printed no text: {error}")))?;
        if answer.len() > MAX_BYTES {
            return Err(self.failed(format!("printed more than {MAX_BYTES} bytes")));
        }
        let status = loop {
            match child.try_wait().map_err(|error| ChatError::Transport(error.into()))? {
                Some(status) => break status,
                None if time_left().is_zero() => return Err(ChatError::Timeout(timeout)),
                None => thread::sleep(EXIT_POLL),
            }
        };
        if status.success() {
            return Ok(answer);
        }
        let said = stderr.recv_timeout(time_left()).ok().and_then(Result::ok).unwrap_or_default();
        let said: String = said.trim().chars().take(MAX_MESSAGE_CHARS).collect();
        Err(self.failed(format!("ended with {status}. {said}")))
    }

    fn failed(&self, how: String) -> ChatError {
        ChatError::Transport(format!("`{}` {}", self.program, how.trim_end()).into())
    }
}

/// Reads a pipe on a thread of its own, so that neither it nor a program that keeps it open can hold the caller up.
fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<String>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || pipe.map(|pipe| sender.send(io::read_to_string(pipe.take(MAX_BYTES as u64 + 1)))));
    receiver
}
