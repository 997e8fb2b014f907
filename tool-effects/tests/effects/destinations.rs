use serde_json::json;
use tool_effects::Role;

use crate::rules::Rules;
use crate::rules::Verdict::{Allow, Ask, Deny};

#[test]
fn a_url_is_judged_by_its_parsed_host() {
    let allow = ["net:docs.example.com", "net:bücher.example", "net:example.com/api/**"];
    let rules = Rules::new(&allow, &["net:203.0.113.9"]);
    let cases = [
        (
            Allow,
            "docs.example.com:8443/guide HTTPS://Docs.Example.COM./a https://user:pw@docs.example.com //docs.example.com",
        ),
        (Allow, "https://xn--bcher-kva.example https://example.com/%61pi//v1?next=../x"),
        (
            Ask,
            "https://docs.example.com@other.example https://docs.example.com.other.example other.example/docs.example.com",
        ),
        (
            Ask,
            "https://other.example#@docs.example.com https://docs.example.com\\@other.example https://dоcs.example.com",
        ),
        (
            Ask,
            "https://example.com/api/../admin https://example.com/api/%2e%2e%2fadmin https://example.com/apix file:///etc/passwd",
        ),
        (
            Ask,
            "https://example.com/admin/%2e%2E/api/x https:///u@x@docs.example.com u@x@docs.example.com/a//b",
        ),
        (Deny, "http://3405803785 http://0xcb.0.0161.9 http://203.0.28937 http://[::ffff:203.0.113.9]:80"),
    ];
    for (verdict, urls) in cases {
        urls.split(' ').for_each(|url| assert_eq!(rules.one(Role::Url, url), verdict, "{url}"));
    }
}

#[test]
fn a_host_may_come_apart_from_its_path() {
    let rules = Rules::new(&["net:docs.example.com"], &[]);
    let fetch = |host, path| {
        rules.judge(
            &rules
                .call(&[(Role::Host, "host"), (Role::UrlPath, "path")], json!({"host": host, "path": path})),
        )
    };
    assert_eq!(fetch("docs.example.com:8443", "/guide"), Allow);
    assert_eq!(fetch("docs.example.com", "@other.example/"), Ask);
}

#[test]
fn every_recipient_must_pass() {
    let rules = Rules::new(&["send:*@corp.example"], &[]);
    for to in [
        "ops@corp.example; Dev@CORP.example,",
        "\"Doe, Jo\" <jo@corp.example>",
        "\"a@vendor.example\" <jo@corp.example>",
    ] {
        assert_eq!(rules.one(Role::Recipients, to), Allow, "{to}");
    }
    for to in [
        json!("ops@corp.example, sales@vendor.example"),
        json!(["ops@corp.example", "sales@vendor.example"]),
        json!("ops@corp.example sales@vendor.example"),
        json!("\"ops@corp.example\" <sales@vendor.example>"),
        json!("ops@corp.example\r\nBcc: sales@vendor.example"),
        json!("sales%vendor.example@corp.example"),
        json!("sales@vendor.example@corp.example"),
        json!("ops@corp.example.vendor.example"),
    ] {
        assert_eq!(rules.one(Role::Recipients, to.clone()), Ask, "{to}");
    }
}
