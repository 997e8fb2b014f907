use agent_authz::Authorizer;
use agent_authz_mcp::{Guarded, Upstream, serve_lines};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{ListToolsResult, PaginatedRequestParams},
    service::RequestContext,
};
use serde_json::json;

use crate::support::from;

#[test]
fn a_file_of_settings_may_be_utf_16_and_may_not_be_huge() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!("\u{feff}{}", json!({"mcpServers": {"a": {"command": "a"}}}));
    std::fs::write(&file, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    assert_eq!(Upstream::load(&file).unwrap().len(), 1);
    std::fs::write(&file, text + &" ".repeat(4 << 20)).unwrap();
    assert!(Upstream::load(&file).unwrap_err().to_string().contains("more than 4194304 bytes"));
}

struct Endless;

impl ServerHandler for Endless {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(from(json!({"tools": [], "nextCursor": "more"})))
    }
}

#[tokio::test]
async fn a_list_that_never_ends_is_refused() {
    let authorizer = Authorizer::builder("version = 1".parse().unwrap()).build().unwrap();
    let (near, far) = tokio::io::duplex(4096);
    let (input, output) = tokio::io::split(far);
    tokio::spawn(serve_lines(Guarded::new(Endless, authorizer), input, output));
    let refusal = ().serve(near).await.unwrap().list_all_tools().await.unwrap_err();
    assert!(refusal.to_string().contains("at most 10000 tools, on 1000 pages"), "{refusal}");
}
