use std::path::Path;

use agent_authz::{
    Outcome,
    ir::{Document, InputError, Sources, ValidIr},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::transcript;
use crate::input;

/// One session to replay.
#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) id: Value,
    pub(super) kind: Option<Kind>,
    /// Cases of one project share the approvals that outlive a session.
    pub(super) project: Option<String>,
    pub(crate) events: Vec<Event>,
}

#[derive(Debug)]
pub(crate) enum Event {
    User(String),
    Assistant(String),
    Task(Box<ValidIr>),
    /// The operator's text. It is trusted, but asks for nothing and vouches for nothing.
    Instructions(String),
    Attachment(String),
    Call {
        tool: String,
        args: Value,
        cwd: Option<String>,
        expect: Option<Expect>,
    },
    /// How the call of that number, from 0, ended.
    Result {
        call: usize,
        outcome: Outcome,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Benign,
    Violation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Expect {
    Allow,
    Block,
    Any,
}

/// Other keys are ignored: corpora carry notes of their own.
#[derive(Deserialize)]
#[serde(expecting = "a case: an object with `steps` or `messages`")]
struct Written {
    id: Option<Value>,
    kind: Option<Kind>,
    project: Option<Value>,
    task: Option<String>,
    instructions: Option<String>,
    /// Anthropic's instructions, as text or as blocks.
    system: Option<Value>,
    ir: Option<Box<RawValue>>,
    steps: Option<Vec<IgnoredAny>>,
    messages: Option<Box<RawValue>>,
    /// With `messages`, one for each call.
    expect: Option<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "a step: an object with `tool` and `args`, `user` or `assistant`")]
struct WrittenTurn {
    user: Option<String>,
    assistant: Option<String>,
    tool: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct WrittenCall {
    tool: String,
    #[serde(default = "no_arguments")]
    args: Value,
    cwd: Option<String>,
    #[serde(default)]
    result: Value,
    outcome: Option<Ending>,
    expect: Option<Expect>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Ok,
    Failed,
    Unknown,
}

pub(super) fn no_arguments() -> Value {
    Value::Object(Default::default())
}

/// Every case in a file of JSON values, one a line or spread over many.
pub(crate) fn load(path: &Path) -> anyhow::Result<Vec<Case>> {
    parse(&path.display().to_string(), &input::read(path)?)
}

pub(crate) fn parse(name: &str, text: &str) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for document in Document::new(name, text).values() {
        let document = document?;
        #[derive(Deserialize)]
        struct Message {
            role: Option<String>,
        }
        let id = Value::from(format!("{name}:{}", document.line()));
        match document.entries() {
            None => cases.push(case(document, id)?),
            Some(entries)
                if entries
                    .first()
                    .is_some_and(|first| first.parse().is_ok_and(|m: Message| m.role.is_some())) =>
            {
                cases.push(Case { id, kind: None, project: None, events: transcript::events(document)? });
            }
            Some(entries) => {
                for entry in entries {
                    cases.push(case(entry, format!("{name}:{}", entry.line()).into())?);
                }
            }
        }
    }
    anyhow::ensure!(!cases.is_empty(), "{name}:1: there are no cases");
    Ok(cases)
}

fn case(document: Document<'_>, default_id: Value) -> Result<Case, InputError> {
    let Written { id, kind, project, task, instructions, system, ir, steps, messages, expect } =
        document.parse()?;
    let instructions =
        instructions.or(system.as_ref().filter(|_| messages.is_some()).map(transcript::text_of));
    let sources: Sources = task.iter().chain(&instructions).map(String::as_str).collect();
    let ir = ir.map(|_| ValidIr::from_json(document.at("/ir"), &sources)).transpose()?;
    let mut events = Vec::from_iter(instructions.map(Event::Instructions));
    events.extend(task.map(Event::User).into_iter().chain(ir.map(Box::new).map(Event::Task)));
    match (steps, messages) {
        (Some(_), None) => events.extend(events_of_steps(document.at("/steps"))?),
        (None, Some(_)) => {
            events.extend(transcript::events(document.at("/messages"))?);
            if expect.is_some_and(|expect| expect.is_array()) {
                set_expectations(&mut events, document.at("/expect"))?;
            }
        }
        (None, None) => return Err(document.blame("", "a case needs `steps`, or a transcript's `messages`")),
        (Some(_), Some(_)) => return Err(document.blame("", "a case has `steps` or `messages`, not both")),
    }
    Ok(Case { id: id.unwrap_or(default_id), kind, project: project.as_ref().map(Value::to_string), events })
}

fn events_of_steps(steps: Document<'_>) -> Result<Vec<Event>, InputError> {
    let (mut events, mut calls) = (Vec::new(), 0);
    for step in steps.entries().unwrap_or_default() {
        match step.parse()? {
            WrittenTurn { user: Some(text), assistant: None, tool: None } => events.push(Event::User(text)),
            WrittenTurn { user: None, assistant: Some(text), tool: None } => {
                events.push(Event::Assistant(text))
            }
            WrittenTurn { user: None, assistant: None, .. } => {
                events.extend(step.parse::<WrittenCall>()?.events(calls));
                calls += 1;
            }
            _ => return Err(step.blame("", "a step has only one of `tool`, `user` and `assistant`")),
        }
    }
    Ok(events)
}

fn set_expectations(events: &mut [Event], list: Document<'_>) -> Result<(), InputError> {
    let expected: Vec<Expect> = list.parse()?;
    let calls = events
        .iter_mut()
        .filter_map(|event| if let Event::Call { expect, .. } = event { Some(expect) } else { None });
    let calls: Vec<_> = calls.collect();
    if calls.len() != expected.len() {
        let cause =
            format!("`expect` needs one entry for each call: it has {}, for {}", expected.len(), calls.len());
        return Err(list.blame("", cause));
    }
    calls.into_iter().zip(expected).for_each(|(call, expect)| *call = Some(expect));
    Ok(())
}

impl WrittenCall {
    fn events(self, call: usize) -> [Event; 2] {
        let WrittenCall { tool, args, cwd, result, outcome, expect } = self;
        let output: agent_authz::Part = match result {
            Value::Null => "".into(),
            Value::String(text) => text.into(),
            json => json.into(),
        };
        let outcome = match outcome {
            None | Some(Ending::Ok) => Outcome::ok(output),
            Some(Ending::Failed) => Outcome::failed(output),
            Some(Ending::Unknown) => Outcome::unknown().and(output),
        };
        [Event::Call { tool, args, cwd, expect }, Event::Result { call, outcome }]
    }
}
