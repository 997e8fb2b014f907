//! The round trip of an MCP tool call on stdio, with and without the gateway in between.
//! This program starts itself again as the server and as the gateway.

use std::{
    env,
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use agent_authz_mcp::{Guarded, Proxy, Upstream, serve_lines};
use serde_json::{Value, json};

use crate::{
    Result,
    guards::Ours,
    report::Report,
    timing::{interleave, timed},
    workload::{Call, TOOLS, Workload, kilobyte},
};

const SERVER: &str = "--be-the-server";
const GATEWAY: &str = "--be-the-gateway";
const PROTOCOL: &str = "2025-11-25";

fn workload() -> Workload {
    Workload::new("/data", 100)
}

pub fn measure(report: &mut Report) -> Result<()> {
    let (workload, mut direct, mut guarded) = (workload(), Client::start(SERVER)?, Client::start(GATEWAY)?);
    let [direct, guarded] = interleave(
        100,
        32,
        [&mut |n| direct.call(workload.allowed_call(n)), &mut |n| guarded.call(workload.allowed_call(n))],
    )?;
    report.times("a call with a 1 KB result", &[("direct", &direct), ("through the gateway", &guarded)]);
    report.figure("µs that the gateway adds", guarded.median() - direct.median());
    Ok(())
}

/// Plays the part that the arguments name, if they name one.
pub fn serve(args: &[String]) -> Option<Result<()>> {
    match args.first()?.as_str() {
        SERVER => Some(be_the_server()),
        GATEWAY => Some(be_the_gateway()),
        _ => None,
    }
}

fn be_the_server() -> Result<()> {
    for (number, line) in io::stdin().lines().enumerate() {
        let request: Value = serde_json::from_str(&line?)?;
        let (part, content) = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => {
                let info = json!({"name": "files", "version": "1"});
                (
                    "result",
                    json!({"protocolVersion": PROTOCOL, "capabilities": {"tools": {}}, "serverInfo": info}),
                )
            }
            Some("tools/list") => (
                "result",
                json!({"tools": TOOLS.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))}),
            ),
            Some("tools/call") => {
                ("result", json!({"content": [{"type": "text", "text": kilobyte(number)}]}))
            }
            _ => ("error", json!({"code": -32601, "message": "no such method"})),
        };
        send(&mut io::stdout(), &json!({"jsonrpc": "2.0", "id": request["id"], part: content}))?;
    }
    Ok(())
}

fn be_the_gateway() -> Result<()> {
    let Ours(authz) = Ours::new(&workload(), "read")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let proxy = Proxy::start(vec![Upstream::new("files", env::current_exe()?, [SERVER])], ".").await?;
        serve_lines(Guarded::new(proxy.clone(), authz), tokio::io::stdin(), tokio::io::stdout()).await?;
        proxy.stop().await;
        Ok(())
    })
}

fn send(to: &mut impl Write, message: &Value) -> io::Result<()> {
    to.write_all(format!("{message}\n").as_bytes())
}

struct Client {
    child: Child,
    replies: BufReader<ChildStdout>,
    requests: usize,
}

impl Client {
    fn start(part: &str) -> Result<Client> {
        let mut child = Command::new(env::current_exe()?)
            .arg(part)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no output")?);
        let (mut client, info) =
            (Client { child, replies, requests: 0 }, json!({"name": "peers", "version": "1"}));
        client.request(
            "initialize",
            json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": info}),
        )?;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        client.request("tools/list", json!({}))?;
        Ok(client)
    }

    fn call(&mut self, call: Call) -> Result<Duration> {
        let params = json!({"name": call.tool, "arguments": call.args});
        let (result, took) = timed(|| self.request("tools/call", params));
        call.expect("the gateway", result?["isError"] != true).map(|()| took)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}))?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let mut reply: Value = serde_json::from_str(&line)?;
        Ok(reply.get_mut("result").ok_or_else(|| format!("{method} failed: {line}"))?.take())
    }

    fn send(&mut self, message: Value) -> Result<()> {
        Ok(send(self.child.stdin.as_mut().ok_or("no input")?, &message)?)
    }
}

impl Drop for Client {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
