//! Values that are split between the pieces of one output.

use crate::{Filtered, ScanError, Scanner, filter::Pass};

impl Scanner {
    /// Filters only those findings that start in one of `pieces` and end in a later one. The replacement goes where
    /// the value starts. Then [`filter`](Self::filter) each piece. Only patterns are run, and no [detector](crate::Detector).
    ///
    /// # Errors
    /// As for [`scan`](Self::scan).
    pub fn filter_seams(&self, pieces: &[&str]) -> Result<Filtered<Vec<String>>, ScanError> {
        let joined = pieces.concat();
        let slice = |start: usize, end: usize| joined.get(start..end).unwrap_or_default();
        let mut findings = self.search_with(&[], &joined, "")?.into_iter().peekable();
        let (mut pass, mut filtered) = (Pass::new(self), Vec::new());
        let (mut end, mut copied) = (0, 0);
        for piece in pieces {
            end += piece.len();
            while findings.next_if(|finding| finding.span.end <= end).is_some() {}
            let split = findings.next_if(|finding| finding.span.start < end).and_then(|finding| {
                let span = finding.span();
                Some((pass.act_on(finding, slice(span.start, span.end))?, span))
            });
            let (replacement, span) = split.unwrap_or((String::new(), end..end));
            filtered.push([slice(copied, span.start), &replacement].concat());
            copied = copied.max(span.end);
        }
        pass.finish(Ok(filtered))
    }
}
