//! `agent-authz rules`: compiles an AGENTS.md into a policy layer that can only narrow.

mod draft;
mod layer;
mod plain;
mod review;
mod source;

use std::{path::PathBuf, process::ExitCode};

use agent_authz_models::Question;
use anyhow::{Context, ensure};
use authz_provenance::RuleFile;
use serde_json::json;

use self::{
    draft::{Answer, Draft},
    review::Reviewed,
    source::Source,
};
use crate::{
    input,
    model::ModelOptions,
    terminal::{as_json_escapes, say},
};

/// Each rule's examples are run under all of the rules, and nobody would review more.
const MAX_RULES: usize = 200;

#[derive(Debug, clap::Args)]
pub(crate) struct Rules {
    /// A file of rules in Markdown, such as AGENTS.md or CLAUDE.md. `-` is standard input.
    file: PathBuf,
    /// Print what a model would be asked, and nothing else.
    #[arg(long, conflicts_with = "answer")]
    print_request: bool,
    /// Take a model's answer to that request from this file.
    #[arg(long, value_name = "FILE", conflicts_with = "backend")]
    answer: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
}

impl Rules {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let source = Source::read(&self.file)?;
        if self.print_request {
            say(as_json_escapes(question(&source).to_string().trim_end()))?;
            return Ok(ExitCode::SUCCESS);
        }
        let RuleFile { directives, others } = RuleFile::read(source.text());
        let mut drafts = plain::drafts(&source, &directives);
        drafts.extend(self.model_drafts(&source)?);
        ensure!(drafts.len() <= MAX_RULES, "{} makes more than {MAX_RULES} rules; split it", source.name());

        let Reviewed { rules, rejected } = review::review(&source, drafts)?;
        let unenforced = source.not_quoted(others, rules.iter().map(|rule| &rule.place));
        let layer = layer::text(&source, &rules, &rejected, &unenforced);
        eprintln!(
            "rules: {}; rejected: {}; sentences not enforced: {}",
            rules.len(),
            rejected.len(),
            unenforced.len()
        );
        if rules.is_empty() {
            eprintln!("warning: {}", self.why_none(&source));
        }
        say(layer.trim_end())?;
        Ok(ExitCode::SUCCESS)
    }

    fn model_drafts(&self, source: &Source) -> anyhow::Result<Vec<Draft>> {
        let answer: Answer = match (&self.answer, self.model.endpoint()?) {
            (Some(file), _) => Question::answer_in(&input::read(file)?)
                .with_context(|| format!("cannot use {}", file.display()))?,
            (None, Some(model)) => model.ask(&question(source))?,
            (None, None) => return Ok(Vec::new()),
        };
        Ok(answer.rules.into_iter().map(|draft| Draft { is_from_model: true, ..draft }).collect())
    }

    fn why_none(&self, source: &Source) -> &'static str {
        match &self.answer {
            _ if source.text().trim().is_empty() => "the file is empty, so the layer has no rules",
            None if self.model.words().is_empty() => {
                "no sentence could be enforced. Without a model, only plain ones in English, German, Spanish or Chinese \
                 are: try --model-command, or --print-request and --answer"
            }
            _ => "no sentence could be enforced",
        }
    }
}

fn question(source: &Source) -> Question {
    Question {
        instructions: include_str!("instructions.txt"),
        input: json!({"file": source.text()}),
        schema: Question::schema_of::<Answer>(),
    }
}
