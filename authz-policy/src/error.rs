use std::{fmt, ops::Range, sync::Arc};

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};

/// One file of a policy, kept so that errors and denials can point into it.
#[derive(Debug)]
pub(crate) struct SourceFile {
    source: NamedSource<String>,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub(crate) fn new(name: &str, text: &str) -> Arc<SourceFile> {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Arc::new(SourceFile { source: NamedSource::new(name, text.to_owned()), line_starts })
    }

    pub(crate) fn as_str(&self) -> &str {
        self.source.inner()
    }

    pub(crate) fn at(self: &Arc<Self>, span: Range<usize>) -> Location {
        Location { text: self.clone(), span }
    }
}

/// A span of a policy file. It displays as `file:line`.
#[derive(Clone, Debug)]
pub(crate) struct Location {
    text: Arc<SourceFile>,
    span: Range<usize>,
}

impl Location {
    pub(crate) fn error(&self, cause: impl fmt::Display) -> PolicyError {
        PolicyError { location: self.clone(), cause: cause.to_string(), nearest: None }
    }

    fn line(&self) -> usize {
        self.text.line_starts.partition_point(|&start| start <= self.span.start)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.text.source.name(), self.line())
    }
}

/// Why a policy cannot be used. It names the file, the line and the cause, and renders with `miette`.
#[derive(Clone, thiserror::Error)]
#[error("{location}: {cause}{}", nearest.as_ref().map(|name| format!("; did you mean `{name}`?")).unwrap_or_default())]
pub struct PolicyError {
    location: Location,
    cause: String,
    nearest: Option<String>,
}

impl PolicyError {
    /// The file at fault.
    pub fn file(&self) -> &str {
        self.location.text.source.name()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.location.line()
    }

    /// Suggests whichever of `known` is a likely misspelling away from `typed`.
    pub(crate) fn suggesting<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> PolicyError {
        PolicyError { nearest: nearest(typed, known).map(String::from), ..self }
    }

    pub(crate) fn from_toml(text: &Arc<SourceFile>, error: &toml::de::Error) -> PolicyError {
        let location = text.at(error.span().unwrap_or_default());
        let cause = error.message().replace("unknown field", "unknown key");
        if !cause.starts_with("unknown ") {
            if text.as_str().lines().nth(location.line() - 1).is_some_and(|line| line.starts_with("```")) {
                return location.error(format_args!("{cause}; remove the Markdown around the policy"));
            }
            // SourceFile that was pasted from a page or a word processor looks right, so the character is named.
            let at_fault = text.as_str().get(location.span.start..).and_then(|rest| rest.chars().next());
            return match at_fault.filter(|c| !c.is_ascii()) {
                Some(c) => location
                    .error(format_args!("{cause}; this is U+{:04X}, which is not ASCII", u32::from(c))),
                None => location.error(cause),
            };
        }
        // Serde says: unknown field `typed`, expected one of `known`, `known`.
        let mut names = cause.split('`').skip(1).step_by(2);
        let typed = names.next().unwrap_or_default();
        let error = location.error(&cause).suggesting(typed, names);
        match cause.split_once(", expected") {
            Some((short, _)) if error.nearest.is_some() => PolicyError { cause: short.into(), ..error },
            _ => error,
        }
    }
}

/// As it displays, since `main` and `unwrap` show this form.
impl fmt::Debug for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Diagnostic for PolicyError {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.location.text.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let span = Some(self.location.span.clone()).filter(|span| span.end > 0)?;
        Some(Box::new([LabeledSpan::underline(span)].into_iter()))
    }
}

pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // The distance takes time and memory in both lengths.
    let alike = known.into_iter().filter(|name| typed.len() <= 2 * name.len() + 4);
    let distances = alike.map(|name| (strsim::damerau_levenshtein(typed, name), name));
    distances.filter(|&(distance, name)| distance <= (name.len() / 3).max(1)).min().map(|(_, name)| name)
}
