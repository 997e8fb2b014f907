use std::{
    env,
    io::Read,
    net::TcpListener,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use agent_authz_providers::{Endpoint, Resend};
use serde_json::json;

use crate::{http::*, rig::*};

#[test]
fn an_unusable_url_or_key_is_named() {
    for (url, key, why) in [
        ("127.0.0.1", "k", "does not parse"),
        ("http://service.invalid", "k", "must be HTTPS"),
        ("https://user:password@service.invalid", "k", "no query, user or password"),
        ("http://127.0.0.1", "", "one word"),
        ("http://127.0.0.1", "k\r\nX-Other: 1", "one word"),
    ] {
        assert!(Endpoint::new(url, "account", key).unwrap_err().to_string().contains(why), "{why}");
    }
}

#[test]
fn a_key_from_a_file_works_and_is_never_shown() {
    let port = serve(|call| Some(Answer::new(401, json!({"message": call.header("authorization")}))));
    let url = format!("http://127.0.0.1:{port}/");
    let endpoint = Endpoint::new(&url, "account", &format!("\u{feff}{API_KEY}\r\n")).unwrap();
    assert!(!format!("{endpoint:?}").contains(API_KEY));
    let rig = Rig::new(port, |_| Resend::new(endpoint));
    assert_eq!(cause(rig.run(&request("send_email", json!({})))), "HTTP 401: Bearer [API key]");
}

#[test]
fn silence_and_nonsense_keep_the_reservation() {
    let silent = serve(|_| {
        loop {
            thread::park();
        }
    });
    let nonsense = serve(|_| Some(Answer::new(200, json!({}))));
    for (port, millis, why) in [(silent, 50, "no answer: timeout"), (nonsense, 30_000, "missing field `id`")]
    {
        let rig = Rig::new(port, |_| Resend::new(endpoint(port).timeout(Duration::from_millis(millis))));
        let said = cause(rig.run(&request("send_email", json!({}))));
        assert!(said.contains(why) && rig.spent() == 1, "{said}");
    }
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let is_limited = AtomicBool::new(true);
    let port = serve(move |_| {
        Some(match is_limited.swap(false, Ordering::SeqCst) {
            true => Answer::new(429, json!({"name": "rate_limit_exceeded"})),
            false => Answer::new(200, json!({"id": "1"})),
        })
    });
    let rig = Rig::new(port, |_| Resend::new(endpoint(port).timeout(Duration::MAX)));
    assert_eq!(result(rig.run(&request("send_email", json!({}))))["id"], "1");
}

#[test]
fn a_socks_proxy_is_not_passed_by() {
    const IN_CHILD: &str = "AGENT_AUTHZ_TEST_BEHIND_SOCKS";
    if env::var_os(IN_CHILD).is_some() {
        let endpoint = Endpoint::new("https://service.invalid", "account", API_KEY).unwrap();
        let rig = Rig::new(serve(|_| None), |_| Resend::new(endpoint));
        return assert!(cause(rig.run(&request("send_email", json!({})))).contains("no answer"));
    }
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5h://{}", proxy.local_addr().unwrap());
    let (heard, greeting) = std::sync::mpsc::channel();
    thread::spawn(move || {
        for mut stream in proxy.incoming().flatten() {
            let mut version = [0];
            heard.send(stream.read_exact(&mut version).map(|()| version).ok()).unwrap();
        }
    });
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "endpoint::a_socks_proxy_is_not_passed_by"])
        .env_clear()
        .envs([(IN_CHILD, "1"), ("ALL_PROXY", &url)])
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    assert_eq!(greeting.try_recv(), Ok(Some([5])));
}
