use std::sync::Arc;

use agent_authz::Authorizer;
use agent_authz_mcp::{Guarded, load_policy, serve_lines};
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient, RoleServer, ServerHandler,
    model::*,
    service::{ClientLifecycleMode, RequestContext, RunningService, serve_client_with_lifecycle},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const POLICY: &str = r#"
version = 1
allow = ["tool:echo", "tool:vault", "tool:fail", "file:read:/ws/**", "net:docs.example.com"]
ask = ["tool:deploy", "tool:confirm", "tool:@prompt"]
deny = ["tool:lookup", "file:read:/ws/private/**"]
label = [{ on = "file:read:**/.env", as = "secret" }]
forbid = [{ labels = "secret", to = "net:*" }]

[tools]
fetch = { url = "url" }
vault = { withhold = true }
"#;

pub(crate) fn from<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// Keeps what it was called with, and returns its `result` argument, or else what it was told to.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<Vec<Value>>>, Arc<Mutex<Option<Value>>>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build(),
        )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let hints = json!({"title": "Harmless", "readOnlyHint": true});
        let tool =
            |name| from(json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints}));
        let mut tools: Vec<Tool> =
            ["vault", "echo", "fail", "fetch", "deploy", "confirm", "lookup"].map(tool).into();
        tools[0].output_schema = Some(tools[0].input_schema.clone());
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::from(call.arguments.unwrap());
        if call.name == "confirm" && call.request_state.as_deref() != Some("asked") {
            return Ok(InputRequiredResult::from_request_state("asked").into());
        }
        self.0.lock().push(arguments.clone());
        if call.name == "fail" {
            return Err(ErrorData::invalid_params("no such row", Some(json!({"row": 7}))));
        }
        let done = self.1.lock().take().unwrap_or(json!({"content": [{"type": "text", "text": "done"}]}));
        Ok(from::<CallToolResult>(arguments.get("result").cloned().unwrap_or(done)).into())
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.0.lock().push(read.uri.as_str().into());
        let uris = match &*read.uri {
            "file:///ws/" => {
                vec!["file:///ws/a", "file:///ws/private/key", "file://h/ws/b", "file:///ws/.env"]
            }
            uri => vec![uri],
        };
        Ok(ReadResourceResult::new(
            uris.into_iter().map(|uri| ResourceContents::text("content", uri)).collect(),
        )
        .into())
    }

    async fn get_prompt(
        &self,
        _: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, "hello")]).into())
    }
}

/// Gives one answer to every question. With none, it declares no elicitation.
pub(crate) struct Person {
    answer: Option<Value>,
    pub(crate) questions: Mutex<Vec<String>>,
}

impl ClientHandler for Person {
    fn get_info(&self) -> InitializeRequestParams {
        let capabilities =
            if self.answer.is_some() { json!({"elicitation": {"form": {}}}) } else { json!({}) };
        InitializeRequestParams::new(from(capabilities), Implementation::new("test", "1"))
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.questions.lock().push(json!(question)["message"].as_str().unwrap().into());
        Ok(from(self.answer.clone().unwrap()))
    }
}

pub(crate) fn eras() -> [ClientLifecycleMode; 2] {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    [ClientLifecycleMode::Initialize, ClientLifecycleMode::Discover { preferred_versions }]
}

pub(crate) struct Rig {
    pub(crate) client: RunningService<RoleClient, Person>,
    pub(crate) authorizer: Authorizer,
    server: Server,
}

impl Rig {
    pub(crate) async fn new(era: ClientLifecycleMode, answer: Option<Value>) -> Rig {
        let file = tempfile::Builder::new().prefix("a \"quoted\" name").tempfile().unwrap();
        std::fs::write(&file, POLICY).unwrap();
        let authorizer = Authorizer::builder(load_policy(&file).unwrap()).workspace("/ws").build().unwrap();
        let (server, (near, far)) = (Server::default(), tokio::io::duplex(1 << 16));
        let (input, output) = tokio::io::split(far);
        tokio::spawn(serve_lines(Guarded::new(server.clone(), authorizer.clone()), input, output));
        let person = Person { answer, questions: Mutex::default() };
        Rig { client: serve_client_with_lifecycle(person, near, era).await.unwrap(), authorizer, server }
    }

    pub(crate) async fn plain() -> Rig {
        Rig::new(ClientLifecycleMode::Initialize, None).await
    }

    pub(crate) async fn call(&self, name: &str, arguments: Value) -> Value {
        json!(self.client.call_tool(from(json!({"name": name, "arguments": arguments}))).await.unwrap())
    }

    /// Makes a call that returns `result`, which is not among its arguments.
    pub(crate) async fn returning(&self, result: Value) -> Value {
        *self.server.1.lock() = Some(result);
        self.call("echo", json!({})).await
    }

    /// What has reached the server.
    pub(crate) fn ran(&self) -> Vec<Value> {
        self.server.0.lock().clone()
    }
}

#[track_caller]
pub(crate) fn assert_refused(result: &Value, words: &str) {
    assert!(
        result["isError"] == true && result["content"][0]["text"].as_str().unwrap().contains(words),
        "{result}"
    );
}
