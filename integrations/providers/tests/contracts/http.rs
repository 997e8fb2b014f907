//! Just enough HTTP for a server that can hang up without answering.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use serde_json::{Value, json};

pub(crate) const API_KEY: &str = "sk_test_stand_in";

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) replayed: bool,
    pub(crate) body: Value,
}

impl Answer {
    pub(crate) fn new(status: u16, body: Value) -> Self {
        Self { status, replayed: false, body }
    }
}

/// Stripe's answer to a parameter that names nothing.
pub(crate) fn no_such(what: &str) -> Answer {
    let message = format!("No such {what}");
    Answer::new(
        400,
        json!({"error": {"type": "invalid_request_error", "code": "resource_missing", "message": message}}),
    )
}

/// The only page of one of Stripe's listings.
pub(crate) fn page(objects: &[Value]) -> Answer {
    Answer::new(200, json!({"data": objects, "has_more": false}))
}

impl Call {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while reader.read_line(&mut head).ok()? > 2 {}
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head.as_bytes()).ok()?;
        let headers =
            request.headers.iter().map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into()));
        let (method, target) = (request.method?.into(), request.path?.into());
        let mut call = Self { method, target, headers: headers.collect(), body: String::new() };
        let length = call.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut call.body).ok()?;
        Some(call)
    }

    pub(crate) fn send(&self, port: u16) -> Answer {
        let url = format!("http://127.0.0.1:{port}{}", self.target);
        let mut request = ureq::http::Request::builder().method(self.method.as_str()).uri(url);
        for name in ["authorization", "content-type", "idempotency-key"] {
            if let Some(value) = self.header(name) {
                request = request.header(name, value);
            }
        }
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let mut response = agent.run(request.body(&self.body).unwrap()).unwrap();
        Answer {
            status: response.status().as_u16(),
            replayed: response.headers().get("idempotent-replayed").is_some_and(|value| value == "true"),
            body: serde_json::from_reader(response.body_mut().as_reader()).unwrap(),
        }
    }
}

/// Asks a Stripe stand-in directly, to set a test up or to see what really happened.
pub(crate) fn ask(port: u16, method: &str, target: &str, form: &str) -> Value {
    let headers = vec![
        ("authorization".into(), format!("Bearer {API_KEY}")),
        ("content-type".into(), "application/x-www-form-urlencoded".into()),
    ];
    let answer = Call { method: method.into(), target: target.into(), headers, body: form.into() }.send(port);
    assert_eq!(answer.status, 200, "{answer:?}");
    answer.body
}

/// Serves on a free port of 127.0.0.1 until the tests end. With no answer, it hangs up.
pub(crate) fn serve(handler: impl Fn(Call) -> Option<Answer> + Send + Sync + 'static) -> u16 {
    let (listener, handler) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handler));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let handler = handler.clone();
            thread::spawn(move || {
                let Answer { status, replayed, body } = handler(Call::read(&stream)?)?;
                let pause = match (body["name"].as_str(), body["should_retry"].as_bool()) {
                    (Some("rate_limit_exceeded"), _) => "Retry-After: 0\r\n".into(),
                    (_, Some(should)) => format!("Retry-After: 0\r\nStripe-Should-Retry: {should}\r\n"),
                    _ => String::new(),
                };
                let (body, length) = (body.to_string(), body.to_string().len());
                let head = format!(
                    "{pause}Connection: close\r\nIdempotent-Replayed: {replayed}\r\nContent-Length: {length}"
                );
                stream.write_all(format!("HTTP/1.1 {status} \r\n{head}\r\n\r\n{body}").as_bytes()).ok()
            });
        }
    });
    port
}

/// The port of a stand-in that `scripts/with-stand-ins` started.
pub(crate) fn stand_in(name: &str) -> u16 {
    std::env::var(format!("AGENT_AUTHZ_TEST_{name}"))
        .expect("run under scripts/with-stand-ins")
        .parse()
        .unwrap()
}
