//! Runs a process within limits of time and output.

use std::{
    fmt,
    io::{self, Read},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

/// How often the limits are looked at while a process is silent.
const TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) time: Option<Duration>,
    pub(crate) output: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { time: None, output: 64 << 20 }
    }
}

/// Why a process was killed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Time(Duration),
    Output(usize),
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Time(time) => write!(f, "the command was stopped at its time limit of {time:?}"),
            Stop::Output(bytes) => {
                write!(f, "the command was stopped at its limit of {bytes} bytes of output")
            }
            Stop::Interrupted => f.write_str("the command was interrupted"),
        }
    }
}

pub(crate) struct Ended {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    pub(crate) stop: Option<Stop>,
}

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

pub(crate) fn spawn(command: &mut Command, stdin: Stdio) -> io::Result<Child> {
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// Collects the output of a process until it ends, passes a limit or `interrupt` is set.
pub(crate) fn wait(mut child: Child, limits: Limits, interrupt: &AtomicBool) -> io::Result<Ended> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let collected = collect(&mut child, limits, interrupt, &mut stdout, &mut stderr);
    if !matches!(collected, Ok(None)) {
        child.kill()?;
        // Scanning would not know the first half of a secret.
        for bytes in [&mut stdout, &mut stderr] {
            bytes.truncate(bytes.iter().rposition(u8::is_ascii_whitespace).map_or(0, |last| last + 1));
        }
    }
    Ok(Ended { status: child.wait()?, stdout, stderr, stop: collected? })
}

fn collect(
    child: &mut Child,
    limits: Limits,
    interrupt: &AtomicBool,
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
) -> io::Result<Option<Stop>> {
    let (started, chunks) = (Instant::now(), read_streams(child)?);
    loop {
        let room = limits.output - stdout.len() - stderr.len();
        let received = match chunks.recv_timeout(TICK) {
            Ok(Chunk::Stdout(bytes)) => Some((&mut *stdout, bytes)),
            Ok(Chunk::Stderr(bytes)) => Some((&mut *stderr, bytes)),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) if child.try_wait()?.is_some() => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(Duration::from_millis(1));
                None
            }
        };
        if let Some((stream, bytes)) = received {
            stream.extend_from_slice(bytes.get(..room).unwrap_or(&bytes));
            if bytes.len() > room {
                return Ok(Some(Stop::Output(limits.output)));
            }
        }
        if let Some(time) = limits.time.filter(|&time| started.elapsed() >= time) {
            return Ok(Some(Stop::Time(time)));
        }
        if interrupt.load(Ordering::Relaxed) {
            return Ok(Some(Stop::Interrupted));
        }
    }
}

fn read_streams(child: &mut Child) -> io::Result<Receiver<Chunk>> {
    let (sender, chunks) = mpsc::sync_channel(4);
    if let Some((stdout, stderr)) = child.stdout.take().zip(child.stderr.take()) {
        forward(stdout, Chunk::Stdout, sender.clone())?;
        forward(stderr, Chunk::Stderr, sender)?;
    }
    Ok(chunks)
}

fn forward(
    mut stream: impl Read + Send + 'static,
    chunk: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    let read_all = move || {
        loop {
            match stream.read(&mut buffer) {
                Ok(length @ 1..) if sender.send(chunk(buffer.split_at(length).0.into())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    };
    thread::Builder::new().spawn(read_all).map(drop)
}
