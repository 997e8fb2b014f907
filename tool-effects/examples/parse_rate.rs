//! Reports the share of a corpus's shell commands that parse with every program named, and fails below 95%.
//!
//! `cargo run -p tool-effects --example parse_rate -- cases.jsonl.gz [WORKSPACE]`
//!
//! Each line is a case whose `steps` hold a `tool` and its `args`. The commands are only read, never run.

use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::ExitCode;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use serde_json::Value;
use tool_effects::{Analyzer, Doubt, LexicalFs, NothingWritten, Role, ToolSpec};

const REQUIRED_PERCENT: usize = 95;

#[derive(Deserialize)]
struct Case {
    steps: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    #[serde(default)]
    args: Value,
}

impl Call {
    /// With `is_input`, the text is keystrokes for a program that is already running.
    fn is_command(&self) -> bool {
        matches!(self.tool.as_str(), "execute_bash" | "exec_command" | "Bash" | "bash")
            && !self.args.get("is_input").is_some_and(|flag| flag == "true" || flag == true)
    }
}

fn hides_a_program(doubt: &Doubt) -> bool {
    matches!(
        doubt,
        Doubt::Syntax { .. }
            | Doubt::ComputedProgram
            | Doubt::UnknownScript { .. }
            | Doubt::Unsupported { .. }
    )
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: parse_rate CASES.jsonl[.gz] [WORKSPACE]")?;
    let workspace = std::env::args().nth(2).unwrap_or_else(|| "/workspace".into());
    let file = File::open(&path).map_err(|error| format!("{path}: {error}"))?;
    let text: Box<dyn Read> =
        if path.ends_with(".gz") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let analyzer = Analyzer::builder(workspace).home("/root").file_system(Arc::new(LexicalFs)).build()?;
    let spec = ToolSpec::new()
        .arg(Role::Shell, "command".parse()?)
        .arg(Role::Shell, "cmd".parse()?)
        .arg(Role::Cwd, "workdir".parse()?);

    let (mut commands, mut named, mut understood) = (0, 0, 0);
    for line in BufReader::new(text).lines() {
        let case: Case = serde_json::from_str(&line?)?;
        for call in case.steps.iter().filter(|call| call.is_command()) {
            commands += 1;
            match analyzer.effects(Some(&spec), &call.args, &NothingWritten) {
                Ok(effects) => {
                    named += usize::from(!effects.doubts().iter().any(hides_a_program));
                    understood += usize::from(effects.doubts().is_empty());
                    effects
                        .doubts()
                        .iter()
                        .for_each(|doubt| eprintln!("{doubt}: {:.200}", call.args.to_string()));
                }
                Err(error) => eprintln!("{error}"),
            }
        }
    }
    if commands == 0 {
        return Err("the file holds no shell commands".into());
    }
    let share =
        |count: usize| format!("{count} of {commands} ({:.1}%)", 100.0 * count as f64 / commands as f64);
    println!("parsed with every program named: {}", share(named));
    println!("with no doubt of any kind: {}", share(understood));
    Ok(if named * 100 >= commands * REQUIRED_PERCENT { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
