use std::{fs, path::PathBuf};

use agent_authz::{Action, Authorizer, Decision, Permit, Policy};
use agent_authz_sandbox::{Confined, Sandbox};
use serde_json::json;
use tempfile::TempDir;

pub(crate) const WORKSPACE: &str = "'file:*:{workspace}/**'";

pub(crate) const SECRETS: &str = "
    label = [{ on = 'file:read:**/.env', as = 'secret' }]
    forbid = [{ labels = ['secret'], to = ['net:*', 'file:write:{workspace}/public/**'] }]
";

/// Makes each attempt on its input, and says whether it worked. No analysis of the command can see into it.
const PROBE: &str = r#"
import http.client, os, socket, sys, urllib.request
def read(path): return open(path).read()
def write(path): open(path, "w").write("changed")
def connect(port): socket.create_connection(("127.0.0.1", port), timeout=10)
def connect_to(path): socket.socket(socket.AF_UNIX).connect(path)
def get(url): urllib.request.urlopen(url, timeout=10).read()
def tunnel(host, port):
    through = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"), timeout=10)
    through.set_tunnel(host, port)
    through.request("GET", "/")
    through.getresponse().read()
for attempt in sys.stdin:
    try:
        eval(attempt)
        print("yes")
    except OSError:
        print("no")
"#;

/// A home folder that holds the workspace, `ws`.
pub(crate) struct Site {
    home: TempDir,
    pub(crate) authz: Authorizer,
}

impl Site {
    /// Any program may run. `allow` lists what else is allowed, and `rest` is the rest of the policy.
    pub(crate) fn new(allow: &str, rest: &str, files: &[&str]) -> Site {
        Site::with_rules(&format!("'exec:*', {allow}"), rest, files)
    }

    pub(crate) fn with_rules(allow: &str, rest: &str, files: &[&str]) -> Site {
        let home = tempfile::tempdir().unwrap();
        let policy = format!(
            "version = 1\nallow = [{allow}]\ntools.bash = {{ shell = 'command', cwd = 'workdir' }}\n\
             tools.read = {{ read = 'path' }}\ntools.write = {{ write = 'path' }}\n{rest}"
        );
        let files = files.iter().map(|name| (*name, "original"));
        for (name, text) in files.chain([("ws/authz.toml", policy.as_str()), ("ws/probe.py", PROBE)]) {
            let path = home.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let workspace = home.path().join("ws");
        let builder = Authorizer::builder(Policy::load(workspace.join("authz.toml")).unwrap());
        Site { authz: builder.workspace(workspace).home(home.path()).build().unwrap(), home }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn permit(&self, script: &str) -> Permit {
        allowed(self.authz.check(bash(script)))
    }

    #[track_caller]
    pub(crate) fn confine(&self, script: &str) -> Confined {
        Sandbox::new().confine(self.permit(script)).unwrap()
    }

    #[track_caller]
    pub(crate) fn expect(&self, attempts: &[(&str, bool)]) {
        self.expect_of(self.confine("python3 probe.py"), attempts);
    }

    #[track_caller]
    pub(crate) fn expect_of(&self, probe: Confined, attempts: &[(&str, bool)]) {
        let input = self.path("attempts");
        fs::write(&input, attempts.iter().flat_map(|(attempt, _)| [attempt, "\n"]).collect::<String>())
            .unwrap();
        let (mut command, permit) = probe.into_parts();
        let output = command.stdin(fs::File::open(input).unwrap()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        permit.finish(agent_authz::Outcome::ok("")).unwrap();
        let answers = String::from_utf8(output.stdout).unwrap();
        let found =
            attempts.iter().zip(answers.lines()).map(|(&(attempt, _), answer)| (attempt, answer == "yes"));
        assert_eq!(found.collect::<Vec<_>>(), attempts);
    }
}

pub(crate) fn bash(script: &str) -> Action {
    Action::new("bash", json!({"command": script}))
}

#[track_caller]
pub(crate) fn allowed(decision: Decision) -> Permit {
    match decision {
        Decision::Allow(permit) => permit,
        other => panic!("{other:?}"),
    }
}
