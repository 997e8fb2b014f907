//! Tool definitions reach the model too, so they are scanned, and pinned once they are trusted.

use authz_session::{SharedChange, SharedState};
use content_scan::tools::{ToolReport, ToolScanner, Verdict};
use serde_json::Value;

use crate::{Authorizer, Error};

/// One tool definition, scanned and compared with its pin.
#[derive(Clone, Debug)]
pub struct VettedTool {
    report: ToolReport,
    is_trusted: bool,
}

impl VettedTool {
    /// What scanning found.
    pub fn report(&self) -> &ToolReport {
        &self.report
    }

    /// Whether this very definition was clean when it was first seen, or has been approved. Hide the others.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }
}

fn pinning(server: &str, report: &ToolReport) -> SharedChange {
    SharedChange::Pinned { server: server.into(), tool: report.name().into(), pin: report.pin().clone() }
}

impl Authorizer {
    /// Scans an MCP `tools/list` result, in order. `others` names the tools of the agent's other servers.
    ///
    /// A clean tool is pinned when it is first seen. A definition that differs from its pin stays untrusted, for all
    /// who share the store, until it is [approved](Self::approve_tool).
    pub fn vet_tools(&self, server: &str, list: &Value, others: &[&str]) -> Result<Vec<VettedTool>, Error> {
        let shared = &self.runtime.shared;
        let pins = shared.current(|shared| shared.pins.get(server).cloned().unwrap_or_default())?;
        let scanner =
            ToolScanner::new().with_other_tools(others.iter().copied()).with_pins(pins.into_iter().collect());
        let reports = scanner.scan(list)?;
        let pin_of =
            |shared: &SharedState, report: &ToolReport| shared.pins.get(server)?.get(report.name()).cloned();
        shared.change(self.shared_record("pin").reason(server).decided_by("first use"), |shared| {
            let new = reports
                .iter()
                .filter(|report| report.verdict() == Verdict::Clean && pin_of(shared, report).is_none());
            new.map(|report| pinning(server, report)).collect()
        })?;
        let vet = |report: ToolReport| VettedTool {
            is_trusted: shared.known(|shared| pin_of(shared, &report).as_ref() == Some(report.pin())),
            report,
        };
        Ok(reports.into_iter().map(vet).collect())
    }

    /// Pins a definition that `person` has read, in place of any earlier one.
    pub fn approve_tool(&self, server: &str, tool: &VettedTool, person: &str) -> Result<(), Error> {
        let record = self.shared_record("pin").reason(server).tool(tool.report.name()).decided_by(person);
        Ok(self.runtime.shared.change(record, |_| vec![pinning(server, &tool.report)])?)
    }
}
