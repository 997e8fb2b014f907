//! A stand-in for Resend: sending, listing, retrieving and canceling.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    http::{API_KEY, Answer, Call, serve},
    keys::Keys,
};

pub(crate) struct Mailroom {
    pub(crate) keys: Keys,
    pub(crate) send_only: AtomicBool,
    /// Whether the API key sends only from `example.com`.
    pub(crate) one_domain: AtomicBool,
    pub(crate) emails: Mutex<Vec<Value>>,
}

fn error(status: u16, name: &str, message: &str) -> Answer {
    Answer::new(status, json!({"statusCode": status, "name": name, "message": message}))
}

impl Mailroom {
    pub(crate) fn start() -> (Arc<Self>, u16) {
        let changed_body = error(409, "invalid_idempotent_request", "The key was used with another payload.");
        let keys = Keys::new(changed_body, |answer| answer.status == 200);
        let room = Arc::new(Self {
            keys,
            send_only: false.into(),
            one_domain: false.into(),
            emails: Mutex::default(),
        });
        (room.clone(), serve(move |call| Some(room.answer(&call))))
    }

    /// How many emails with this subject have gone out, or will.
    pub(crate) fn sent(&self, subject: &str) -> usize {
        self.emails
            .lock()
            .iter()
            .filter(|email| email["subject"] == subject && email["last_event"] != "canceled")
            .count()
    }

    fn answer(&self, call: &Call) -> Answer {
        if call.header("authorization") != Some(&format!("Bearer {API_KEY}")) {
            return error(401, "validation_error", "The API key is invalid.");
        }
        let path: Vec<_> = call.target.split('?').next().unwrap().split('/').skip(1).collect();
        match (call.method.as_str(), &path[..]) {
            ("POST", ["emails"])
                if self.one_domain.load(Ordering::SeqCst)
                    && !call.body.contains(r#""from":"shop@example.com""#) =>
            {
                error(403, "validation_error", "This API key is not authorized to send from that domain.")
            }
            ("POST", ["emails"]) => {
                self.keys.answer(call, || self.send(serde_json::from_str(&call.body).unwrap()))
            }
            _ if self.send_only.load(Ordering::SeqCst) => {
                error(401, "restricted_api_key", "This key only sends.")
            }
            ("GET", ["emails"]) => {
                let summary = |email: &Value| json!({"id": email["id"], "subject": email["subject"], "last_event": email["last_event"]});
                let data: Vec<_> = self.emails.lock().iter().rev().take(100).map(summary).collect();
                Answer::new(200, json!({"object": "list", "data": data}))
            }
            ("GET", ["emails", id]) => {
                Answer::new(200, self.emails.lock()[id.parse::<usize>().unwrap()].clone())
            }
            ("POST", ["emails", id, "cancel"]) => {
                match &mut self.emails.lock()[id.parse::<usize>().unwrap()]["last_event"] {
                    event if event == "scheduled" => {
                        *event = "canceled".into();
                        Answer::new(200, json!({"object": "email", "id": id}))
                    }
                    _ => error(422, "validation_error", "The email is not scheduled."),
                }
            }
            _ => error(404, "not_found", "No such endpoint."),
        }
    }

    fn send(&self, mut email: Value) -> Answer {
        if let Some(field) = ["from", "to", "subject"].iter().find(|field| email[**field].is_null()) {
            return error(422, "missing_required_field", &format!("Missing `{field}` field."));
        }
        let is_plain = |text: &Value| {
            text.as_str().unwrap().bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
        };
        if !email["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|tag| is_plain(&tag["name"]) && is_plain(&tag["value"]))
        {
            return error(422, "validation_error", "Tags hold only letters, digits, underscores and dashes.");
        }
        let mut emails = self.emails.lock();
        email["id"] = emails.len().to_string().into();
        email["last_event"] = if email["scheduled_at"].is_null() { "delivered" } else { "scheduled" }.into();
        emails.push(email.clone());
        Answer::new(200, json!({"id": email["id"]}))
    }
}
