//! A client of the gateway on standard input and output.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::support::Desk;

pub(crate) const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mcp/tests/interop/stand_in.py");

pub(crate) struct Client {
    gateway: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// What came before the last response.
    pub(crate) asides: Vec<Value>,
}

impl Client {
    pub(crate) fn spawn(desk: &Desk, more: &[&str]) -> Client {
        Client::spawn_as(desk.command(), more)
    }

    pub(crate) fn spawn_as(mut command: Command, more: &[&str]) -> Client {
        command
            .args("gateway --policy authz.toml --state state".split(' '))
            .args(more)
            .env("AGENT_AUTHZ_KEY", "k");
        if !more.contains(&"--servers") && !more.contains(&"--") {
            command.args(["--", "python3", STAND_IN, "one.log"]);
        }
        let mut gateway = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Client { lines: BufReader::new(gateway.stdout.take().unwrap()).lines(), gateway, asides: Vec::new() }
    }

    pub(crate) fn start(desk: &Desk, more: &[&str]) -> Client {
        let mut client = Client::spawn(desk, more);
        client.greet();
        client
    }

    pub(crate) fn greet(&mut self) {
        let info = json!({"name": "test", "version": "1"});
        let capabilities = json!({"sampling": {}, "elicitation": {"form": {}}});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info});
        assert_eq!(self.ask("initialize", hello)["result"]["serverInfo"]["name"], "agent-authz");
        self.send(json!({"method": "notifications/initialized"}));
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.gateway.stdin.as_ref().unwrap().write_all(&[bytes.as_ref(), b"\n"].concat()).unwrap();
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(message.to_string());
    }

    pub(crate) fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }

    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params}));
        self.asides.clear();
        loop {
            match self.next() {
                message if message.get("method").is_none() => return message,
                aside => self.asides.push(aside),
            }
        }
    }

    /// The notification that came with the last response, just before or after it.
    pub(crate) fn notice(&mut self) -> Value {
        self.asides.pop().unwrap_or_else(|| self.next())
    }

    /// The text of the result, as an error if it is one.
    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let response = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text =
            response["result"]["content"][0]["text"].as_str().ok_or_else(|| response.to_string())?.into();
        if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub(crate) fn names(&mut self, list: &str) -> Vec<String> {
        let response = self.ask(&format!("{list}/list"), json!({}));
        response["result"][list]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["name"].as_str().unwrap().into())
            .collect()
    }

    /// Makes a call during which the gateway is killed.
    pub(crate) fn call_and_lose_the_gateway(mut self, name: &str, arguments: Value) {
        self.send(json!({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}));
        assert_eq!(self.gateway.wait().unwrap().code(), None);
        std::mem::forget(self);
    }

    /// Starts a call that never ends, and waits until the server has it.
    pub(crate) fn hang(&mut self) {
        let params = json!({"name": "hang", "_meta": {"progressToken": 1}});
        self.send(json!({"id": "hung", "method": "tools/call", "params": params}));
        assert_eq!(self.next()["method"], "notifications/progress");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its input.
        assert!(self.gateway.wait().unwrap().success() || std::thread::panicking());
    }
}
