use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
};

use agent_authz::{Answer, Decision, Delegation};
use agent_authz_sandbox::{Error, Sandbox};

use crate::support::{Site, WORKSPACE, allowed, bash};

#[test]
#[ignore = "needs bubblewrap"]
fn a_script_works_in_the_workspace_and_nowhere_else() {
    let site = Site::new(WORKSPACE, "deny = ['file:*:**/*.key']", &["ws/a", "ws/conf/b.key", "outside"]);
    symlink(site.path("outside"), site.path("ws/link")).unwrap();
    site.expect(&[
        ("write('a')", true),
        ("write('conf/new')", true),
        ("os.makedirs('x/y')", true),
        ("write('/tmp/scratch')", true),
        ("read('conf/b.key')", false),
        ("write('conf/b.key')", false),
        ("read('../outside')", false),
        ("write('../outside')", false),
        ("write('../new')", false),
        ("read('link')", false),
        ("write('link')", false),
    ]);
    assert_eq!([site.text("ws/a"), site.text("ws/conf/new")], ["changed"; 2]);
    assert_eq!([site.text("ws/conf/b.key"), site.text("outside")], ["original"; 2]);
    assert!(!site.path("new").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_restricted_file_cannot_be_moved_out_from_under_its_rule() {
    let site = Site::new(WORKSPACE, "deny = ['file:read:{workspace}/a/b/key']", &["ws/a/b/key", "ws/c/d"]);
    site.expect(&[
        ("os.rename('a', 'z')", false),
        ("os.rename('a/b', 'a/z')", false),
        ("os.rename('a/b/key', 'a/b/z')", false),
        ("os.link('a/b/key', 'a/b/z')", false),
        ("os.rename('c', 'z')", true),
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_policy_and_the_hooks_of_git_are_read_only() {
    Site::new(WORKSPACE, "", &["ws/.git/config", "ws/.git/hooks/sample", "ws/.git/index"]).expect(&[
        ("read('authz.toml')", true),
        ("write('authz.toml')", false),
        ("os.remove('authz.toml')", false),
        ("write('.git/config')", false),
        ("write('.git/hooks/pre-commit')", false),
        ("write('.git/index')", true),
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn rules_nest() {
    let allow = "'file:read:{workspace}/**', 'file:write:{workspace}/out/**', 'file:read:~/data/*.csv'";
    let rest = "ask = ['file:read:{workspace}/draft']\n\
                deny = [{ match = 'file:*:{workspace}/keys/**', except = 'file:read:{workspace}/keys/*.pub' }]";
    let files = ["ws/a", "ws/out/a", "ws/draft", "ws/keys/id", "ws/keys/id.pub", "data/a.csv", "data/a.txt"];
    Site::new(allow, rest, &files).expect(&[
        ("read('a')", true),
        ("write('a')", false),
        ("write('out/b')", true),
        ("read('draft')", false),
        ("read('keys/id')", false),
        ("read('keys/id.pub')", true),
        ("write('keys/id.pub')", false),
        ("write('keys/new')", false),
        ("read('../data/a.csv')", true),
        ("read('../data/a.txt')", false),
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_delegation_narrows_the_program_too() {
    let mut site = Site::new(WORKSPACE, "", &["ws/a", "ws/docs/a"]);
    let only = ["exec:*", "file:read:**", "file:write:docs/**"].map(|pattern| pattern.parse().unwrap());
    site.authz = site.authz.delegate(Delegation::to("writer").only(only), "Write the docs.").unwrap();
    site.expect(&[("read('a')", true), ("write('a')", false), ("write('docs/b')", true)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_approval_opens_what_the_call_names_and_no_more() {
    let site = Site::new(WORKSPACE, "ask = ['file:read:~/notes/**']", &["notes/a", "notes/b"]);
    let Decision::Ask(request) = site.authz.check(bash("cat ../notes/a >&2; python3 probe.py")) else {
        panic!("it should ask");
    };
    let probe = Sandbox::new().confine(allowed(site.authz.resolve(request.id(), Answer::once()))).unwrap();
    site.expect_of(probe, &[("read('../notes/a')", true), ("read('../notes/b')", false)]);
    site.expect(&[("read('../notes/a')", false)]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_provided_folder_heeds_only_rules_that_name_a_place() {
    let site = Site::new(
        WORKSPACE,
        "deny = ['file:read:**/*.pem', 'file:read:~/sdk/key']",
        &["sdk/roots/ca.pem", "sdk/key"],
    );
    let probe = Sandbox::new().provide(site.path("sdk")).confine(site.permit("python3 probe.py")).unwrap();
    site.expect_of(
        probe,
        &[
            ("read('../sdk/roots/ca.pem')", true),
            ("write('../sdk/roots/ca.pem')", false),
            ("read('../sdk/key')", false),
        ],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_provided_link_is_followed_unless_the_agent_could_have_made_it() {
    for (link, followed) in [("sdk", true), ("ws/sdk", false)] {
        let site = Site::new(WORKSPACE, "", &["elsewhere/a"]);
        symlink(site.path("elsewhere"), site.path(link)).unwrap();
        let probe = Sandbox::new().provide(site.path(link)).confine(site.permit("python3 probe.py")).unwrap();
        site.expect_of(probe, &[(&format!("read('../{link}/a')"), followed)]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn odd_names_are_only_names() {
    let site =
        Site::new(WORKSPACE, "deny = ['file:read:**/*.key']", &["ws/--bind/a b\n*.key", "ws/--bind/[x]"]);
    fs::write(site.path("ws").join(OsStr::from_bytes(b"caf\xe9.key")), "").unwrap();
    site.expect(&[
        (r"read('--bind/a b\n*.key')", false),
        (r"read(b'caf\xe9.key')", false),
        ("write('--bind/[x]')", true),
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_restricted_name_that_could_be_created_is_reported() {
    let deny = "deny = ['file:write:{workspace}/{new,other}/**', 'file:write:{workspace}/{old/**,probe.py}', 'file:*:~/.ssh/**']";
    let gaps: Vec<_> = Site::new(WORKSPACE, deny, &["ws/old/a"])
        .confine("true")
        .gaps()
        .iter()
        .map(ToString::to_string)
        .collect();
    assert!(matches!(&gaps[..], [gap] if gap.contains("ws/new/**")), "{gaps:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn too_many_exceptions_are_refused() {
    let site = Site::new(WORKSPACE, "deny = ['file:read:**/*.key']", &[]);
    (0..2001).for_each(|number| fs::write(site.path(&format!("ws/{number}.key")), "").unwrap());
    let refused = Sandbox::new().confine(site.permit("true"));
    assert!(matches!(refused, Err(Error::TooManyPlaces { .. })), "{refused:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn paths_that_differ_only_where_a_rule_looks_fare_differently() {
    let deny = "deny = ['file:read:{workspace}/*/?/key', 'file:read:(?i)**/secret/**', 'file:write:{workspace}/b/**/*.lock']";
    let files = [
        "ws/a/x/key",
        "ws/a/xx/key",
        "ws/c/y/key",
        "ws/c/z/SeCrEt/n",
        "ws/a/x/n.lock",
        "ws/b/x/n.lock",
        "ws/b/x/n",
    ];
    Site::new(WORKSPACE, deny, &files).expect(&[
        ("read('a/x/key')", false),
        ("read('a/xx/key')", true),
        ("read('c/y/key')", false),
        ("read('c/z/SeCrEt/n')", false),
        ("write('a/x/n.lock')", true),
        ("write('b/x/n.lock')", false),
        ("write('b/x/n')", true),
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_virtual_environment_opens_its_python_and_nothing_else_that_its_link_names() {
    for (marker, opens) in [("base/lib/python3.12/os.py", true), ("base/lib/notes", false)] {
        let site =
            Site::new(WORKSPACE, "", &[marker, "base/bin/python3", "base/key", "ws/.venv/bin/activate"]);
        symlink(site.path("base/bin/python3"), site.path("ws/.venv/bin/python")).unwrap();
        site.expect(&[
            ("read('.venv/bin/python')", opens),
            (&format!("read('../{marker}')"), opens),
            ("read('../base/key')", false),
        ]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn tmp_stays_private_though_a_rule_allows_all_of_it() {
    let other = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let site = Site::new(&format!("{WORKSPACE}, 'file:*:/tmp/**'"), "", &[]);
    site.expect(&[(&format!("read({:?})", other.path()), false), ("write('/tmp/own')", true)]);
    assert!(!std::path::Path::new("/tmp/own").exists());
}
