//! Every name here resolves to loopback, and every server is the test's own.

use std::{fs, net::Ipv4Addr, os::unix::net::UnixListener};

use agent_authz::{Answer, Decision, Label};
use agent_authz_sandbox::{Confined, Gap, Sandbox};

use crate::{
    server::Server,
    support::{SECRETS, Site, WORKSPACE, allowed, bash},
};

const LOOPBACK: &str = "127.0.0.1";

fn sandbox() -> Sandbox {
    let names = ["docs.test", "other.test"];
    names.into_iter().fold(Sandbox::new(), |sandbox, name| sandbox.resolve(name, Ipv4Addr::LOCALHOST.into()))
}

fn site(allow: &[&str], rest: &str, files: &[&str]) -> Site {
    Site::new(&[&[WORKSPACE], allow].concat().join(", "), rest, files)
}

fn probe(site: &Site) -> Confined {
    sandbox().confine(site.permit("python3 probe.py")).unwrap()
}

fn approved(site: &Site, script: &str) -> Confined {
    let Decision::Ask(request) = site.authz.check(bash(script)) else { panic!("it should ask") };
    sandbox().confine(allowed(site.authz.resolve(request.id(), Answer::once()))).unwrap()
}

/// The script is in a file, so that the check does not see the hosts that it names.
fn output(site: &Site, script: &str) -> String {
    fs::write(site.path("ws/job.sh"), script).unwrap();
    sandbox().confine(site.permit("bash job.sh")).unwrap().run().unwrap().1.to_string()
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_allowed_host_is_reached_through_the_proxy_and_nothing_is_reached_directly() {
    let (allowed, other) = (Server::new(), Server::new());
    let site = site(&["'net:docs.test'", &allowed.rule()], "", &[]);
    site.expect_of(
        probe(&site),
        &[
            (&allowed.get(LOOPBACK, "/"), true),
            (&allowed.get("docs.test", "/"), true),
            (&allowed.tunnel("DOCS.test"), true),
            (&allowed.get("other.test", "/"), false),
            (&allowed.tunnel("other.test"), false),
            (&format!("connect({})", allowed.port), false),
            (&other.get(LOOPBACK, "/"), false),
            (&other.tunnel(LOOPBACK), false),
            (&other.get("docs.test", "/"), false),
        ],
    );
    assert_eq!((allowed.requests().len(), other.requests().len()), (3, 0));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_private_address_is_refused_unless_a_rule_names_it() {
    let server = Server::new();
    for (allow, rest, reaches) in [
        ("'net:*'", "", false),
        ("'net:*.*'", "", false),
        ("'net:docs.test', 'net:localhost'", "", false),
        ("", "default = 'allow'", false),
        ("'net:*', 'net:127.0.0.*'", "", true),
        ("'net:*', 'net:127.0.0.*'", "deny = ['net:127.0.0.1']", false),
    ] {
        let site = site(&[allow], rest, &[]);
        let attempts = ["docs.test", "localhost", LOOPBACK, "2130706433"].map(|host| server.tunnel(host));
        site.expect_of(probe(&site), &attempts.each_ref().map(|attempt| (attempt.as_str(), reaches)));
    }
    assert_eq!(server.requests().len(), 4);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_refusal_says_why_to_the_program_and_after_its_output() {
    let server = Server::new();
    let site = site(&["'net:docs.test'"], "", &[]);
    let seen = output(
        &site,
        &format!("curl -s http://docs.test:{0}/; curl -s http://other.test:{0}/a", server.port),
    );
    let private = format!("its address is private, and no rule names `net:127.0.0.1:{}`", server.port);
    let unknown = format!("net:other.test:{}/a: no rule allows it", server.port);
    assert_eq!([private, unknown].map(|reason| seen.matches(&reason).count()), [2, 2], "{seen}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn rules_for_paths_bind_each_request_and_rule_out_a_tunnel() {
    let server = Server::new();
    let site = site(&["'net:docs.test'", &server.rule()], "deny = ['net:docs.test/admin/**']", &[]);
    site.expect_of(
        probe(&site),
        &[
            (&server.get("docs.test", "/admin/../guide"), true),
            (&server.get("docs.test", "/guide/../admin/a"), false),
            (&server.get("docs.test", "/admin%2Fa"), false),
            (&server.tunnel("docs.test"), false),
        ],
    );
    // The second request comes on the same connection, and the first claims to be for another host.
    let url = format!("http://docs.test:{}", server.port);
    output(&site, &format!("curl -s -H 'Host: other.test' {url}/a {url}/admin/a"));
    let requests = server.requests();
    assert!(requests.len() == 2 && requests[0].starts_with("GET /guide "), "{requests:?}");
    assert!(requests[1].contains("Host: docs.test:") && !requests[1].contains("Proxy-"), "{requests:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_label_closes_the_network_even_if_it_comes_during_the_run() {
    let server = Server::new();
    let get = server.get(LOOPBACK, "/");
    site(&[&server.rule()], SECRETS, &["ws/.env"]).expect(&[(&get, false)]);

    let site = site(&[&server.rule()], SECRETS, &[]);
    site.expect(&[(&get, true)]);
    let confined = probe(&site);
    site.authz.observe("secret".parse::<Label>().unwrap(), "a key").unwrap();
    site.expect_of(confined, &[(&get, false)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_host_that_would_add_a_label_is_refused() {
    let server = Server::new();
    let site = site(&["'net:*'", &server.rule()], "label = [{ on = 'net:docs.test', as = 'secret' }]", &[]);
    site.expect_of(
        probe(&site),
        &[(&server.get("docs.test", "/"), false), (&server.get("other.test", "/"), true)],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_host_is_vouched_for_in_an_untrusted_session() {
    let server = Server::new();
    let get = server.get(LOOPBACK, "/");
    let site = site(&[&server.rule()], "provenance.enabled = true", &[]);
    site.expect(&[(&get, true)]);
    site.expect_of(approved(&site, "python3 probe.py"), &[(&get, false), ("write('a')", true)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_approval_opens_the_host_that_the_call_names_and_no_other() {
    let (named, other) = (Server::new(), Server::new());
    let site = site(&[], "require_confinement = true", &[]);
    let confined = approved(&site, &format!("python3 probe.py || curl http://127.0.0.1:{}/", named.port));
    assert!(confined.gaps().is_empty(), "{:?}", confined.gaps());
    site.expect_of(confined, &[(&named.get(LOOPBACK, "/"), true), (&other.get(LOOPBACK, "/"), false)]);
    site.expect(&[(&named.get(LOOPBACK, "/"), false)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_that_needs_a_host_gets_it_but_no_secret() {
    let server = Server::new();
    let site = site(&[&server.rule()], SECRETS, &["ws/.env"]);
    let confined = site.confine(&format!("python3 probe.py || curl http://127.0.0.1:{}/", server.port));
    site.expect_of(confined, &[(&server.get(LOOPBACK, "/"), true), ("read('.env')", false)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn https_to_a_host_with_rules_for_paths_is_a_gap() {
    let confined = site(&["'net:docs.test/guide/**'"], "", &[]).confine("curl https://docs.test/guide/a");
    assert!(matches!(confined.gaps(), [Gap::AnyPath(host)] if host == "docs.test"), "{:?}", confined.gaps());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_socket_in_the_workspace_is_no_way_out() {
    let site = Site::new(WORKSPACE, "", &[]);
    let _server = UnixListener::bind(site.path("ws/socket")).unwrap();
    site.expect(&[("connect_to('socket')", false), ("connect_to('/dev/agent-authz/proxy')", false)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_on_the_sandboxs_own_loopback_is_reached_whether_or_not_the_machines_may_be() {
    let server = Server::new();
    let script = format!(
        "python3 -m http.server -b 127.0.0.1 {0} >/dev/null 2>&1 &\n\
         until (: </dev/tcp/127.0.0.1/{0}) 2>/dev/null; do sleep 0.1; done\n\
         curl -s http://localhost:{0}/page http://127.0.0.1:{0}/page",
        server.port
    );
    for allow in [String::new(), server.rule()] {
        assert_eq!(output(&site(&[&allow], "", &["ws/page"]), &script), "originaloriginal");
    }
    assert!(server.requests().is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn pip_installs_into_a_virtual_environment_from_an_allowed_index_only() {
    const WHEEL: &str = r#"
import zipfile
with zipfile.ZipFile("small-1.0-py3-none-any.whl", "w") as wheel:
    wheel.writestr("small.py", "print('small works')")
    wheel.writestr("small-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: small\nVersion: 1.0\n")
    wheel.writestr("small-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("small-1.0.dist-info/RECORD", "")
open("index.html", "w").write('<a href="small-1.0-py3-none-any.whl">small</a>')
"#;
    let index = tempfile::tempdir().unwrap();
    let folder = index.path().join("simple/small");
    fs::create_dir_all(&folder).unwrap();
    assert!(
        std::process::Command::new("python3")
            .args(["-c", WHEEL])
            .current_dir(folder)
            .status()
            .unwrap()
            .success()
    );
    let server = Server::of(index.path().into());

    let site = site(&["'net:docs.test'", &server.rule()], "require_confinement = true", &[]);
    let install = |host| {
        let options = "--disable-pip-version-check --retries 0";
        let index = format!("--trusted-host {host} -i http://{host}:{}/simple", server.port);
        output(&site, &format!(".venv/bin/pip install {options} {index} small && .venv/bin/python -m small"))
    };
    assert_eq!(output(&site, "python3 -m venv .venv"), "");
    let refused = install("other.test");
    assert!(refused.contains("refused net:other.test") && server.requests().is_empty(), "{refused}");
    let installed = install("docs.test");
    assert!(installed.contains("small works"), "{installed}");
}
