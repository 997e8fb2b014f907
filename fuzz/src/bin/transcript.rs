//! Cases and transcripts. Their reader is private to the command line, so its files are compiled in here.
#![no_main]

#[path = "../../../integrations/cli/src/replay/cases.rs"]
#[allow(dead_code, reason = "the rest of the command line is left out")]
mod cases;
#[path = "../../../integrations/cli/src/input.rs"]
#[allow(dead_code, reason = "the rest of the command line is left out")]
mod input;
#[path = "../../../integrations/cli/src/replay/transcript.rs"]
mod transcript;

use agent_authz::ir::InputError;
use cases::Event;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let read = cases::parse("cases", text);
    match &read {
        Ok(cases) => cases.iter().for_each(|case| assert_results_follow_calls(&case.events)),
        Err(error) => {
            let line = error.downcast_ref().map_or(1, InputError::line);
            assert!((1..=text.split('\n').count()).contains(&line), "{error}");
        }
    }
    let saved = cases::parse("cases", &agent_authz_fuzz::saved_on_windows(text));
    assert_eq!(format!("{:?}", saved.ok()), format!("{:?}", read.ok()));
});

fn assert_results_follow_calls(events: &[Event]) {
    let mut running = Vec::new();
    for event in events {
        match event {
            Event::Call { .. } => running.push(true),
            Event::Result { call, .. } => assert!(std::mem::take(&mut running[*call])),
            _ => {}
        }
    }
}
