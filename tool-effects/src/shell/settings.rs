//! Variables and git settings that change what runs.

use super::Shell;
use super::state::State;
use super::value::Value;
use crate::Doubt;
use crate::doubt::excerpt;

/// Variables that name code to load, a program to run, a configuration to obey, a host to go through or a hook to skip.
/// A `*` at either end stands for any text.
const STEERING: &str = "PATH HOME ENV IFS CDPATH GLOBIGNORE EXECIGNORE SHELL SHELLOPTS BASH* PS4 PROMPT_COMMAND ZDOTDIR \
    LD_* DYLD_* GCONV_PATH XDG_CONFIG_* *PAGER *EDITOR VISUAL BROWSER LESSOPEN LESSCLOSE *ASKPASS *_PROXY \
    GIT_SSH* GIT_CONFIG* GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_EXEC_PATH \
    GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND GIT_TEMPLATE_DIR GIT_ALLOW_PROTOCOL GIT_TRACE* GH_HOST \
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONBREAKPOINT PYTEST_ADDOPTS PYTEST_PLUGINS PIP_*URL \
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_CONFIG_FILE UV_INDEX* UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL \
    NODE_OPTIONS NODE_PATH NPM_CONFIG_* PERL5* PERLLIB RUBYOPT RUBYLIB *JAVA_OPTIONS JAVA_TOOL_OPTIONS CLASSPATH \
    RUSTC RUSTDOC RUSTFMT RUSTC_W* *RUSTFLAGS RUSTDOCFLAGS RUSTUP_HOME CARGO CARGO_HOME CARGO_ALIAS_* CARGO_BUILD_RUST* \
    CARGO_REGISTR* *_RUNNER *_LINKER CC CXX LD AR MAKE MAKEFLAGS MAKEFILES GOFLAGS GOPROXY \
    RIPGREP_CONFIG_PATH GREP_OPTIONS TAR_OPTIONS CURL_HOME WGETRC RSYNC_RSH DOCKER_HOST DOCKER_CONFIG \
    PWD OLDPWD POSIXLY_CORRECT AWKPATH AWKLIBPATH ZIPOPT UNZIP UNZIPOPT GZIP XZ_OPT XZ_DEFAULTS TAPE *_PATHSPECS \
    DOCKER_CONTEXT KUBECONFIG HELM_KUBE* HELM_PLUGINS TF_CLI_* AWS_ENDPOINT_URL* AWS_CONFIG_FILE CLOUDSDK_CONFIG \
    CLOUDSDK_PYTHON* CLOUDSDK_API_* GH_CONFIG_DIR PGHOST* PGSERVICE* PSQLRC \
    HUSKY HUSKY_SKIP_HOOKS SKIP LEFTHOOK LEFTHOOK_EXCLUDE OVERCOMMIT_DISABLE SKIP_SIMPLE_GIT_HOOKS PRE_COMMIT_* PREK_SKIP";

/// Bash evaluates what these are given as arithmetic, in which an index may hold a command.
const INTEGERS: &str = "OPTIND RANDOM SRANDOM SECONDS HISTCMD";

/// Git settings that only change what is shown or recorded.
const PLAIN_GIT_SETTINGS: &str = "user.name user.email author.* committer.* color.* advice.* i18n.* log.* status.* column.* \
    grep.* gc.auto maintenance.auto safe.directory init.defaultbranch commit.gpgsign tag.gpgsign pull.* rebase.auto* \
    fetch.prune push.default push.autosetupremote merge.ff merge.conflictstyle protocol.version core.quotepath \
    core.autocrlf core.safecrlf core.eol core.filemode core.abbrev core.longpaths core.ignorecase core.whitespace \
    diff.renames diff.algorithm diff.noprefix diff.context diff.mnemonicprefix diff.colormoved";

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| match (entry.strip_prefix('*'), entry.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => name == entry,
    })
}

/// Values with which a pager or an editor is switched off.
fn is_idle(program: &str) -> bool {
    matches!(program, "" | "cat" | "true" | "false" | ":" | "less")
}

pub(super) fn is_plain_git_setting(setting: &Value) -> bool {
    let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
    let key = key.to_ascii_lowercase();
    let names_program = is_listed("core.pager core.editor sequence.editor pager.* core.fsmonitor", &key);
    is_listed(PLAIN_GIT_SETTINGS, &key) || names_program && setting.known().is_some() && is_idle(value)
}

/// An `ssh -o` option, or the `ssh` command that rsync is given.
pub(super) fn is_plain_ssh_option(option: &Value) -> bool {
    const PLAIN: &str = "ssh -p -o -q -t port user batchmode connecttimeout stricthostkeychecking serveralive* loglevel identitiesonly yes no accept-new";
    let is_plain = |word: &str| is_listed(PLAIN, word) || word.chars().all(|c| c.is_ascii_digit());
    option.known().is_some_and(|text| {
        text.to_ascii_lowercase().split(' ').all(|word| word.split('=').next().is_some_and(is_plain))
    })
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Shell<'_, '_> {
    pub(super) fn assign(&mut self, name: &str, value: Value, state: &mut State) {
        self.check_variable(name, &value, state);
        self.assigned.insert(name.to_owned());
        state.scope.set(name, if self.frozen.contains(name) { Value::unknown() } else { value });
    }

    /// Assigns to the variable that a word names.
    pub(super) fn assign_named(&mut self, name: &Value, value: Value, state: &mut State) {
        match name.known().filter(|name| is_name(name)) {
            Some(name) => self.assign(name, value, state),
            None => self.recorder.doubt(Doubt::unsupported("a computed variable name")),
        }
    }

    pub(super) fn check_variable(&mut self, name: &str, value: &Value, state: &State) {
        // Only these are read in lower case too. Scripts use `path` and `env` for their own ends.
        let upper = name.to_ascii_uppercase();
        let listed = if is_listed("*_PROXY NPM_CONFIG_*", &upper) { &upper } else { name };
        let steers = is_listed(STEERING, listed)
            && !value.known().is_some_and(|text| self.is_harmless(listed, text, state));
        let is_number =
            || value.stand_in().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        if steers || is_listed(INTEGERS, name) && !is_number() {
            self.recorder.doubt(Doubt::Variable { name: excerpt(name) });
        }
    }

    fn is_harmless(&self, name: &str, value: &str, state: &State) -> bool {
        let mut words = value.split_whitespace();
        match name {
            "NO_PROXY" | "NPM_CONFIG_LOGLEVEL" | "NPM_CONFIG_YES" => true,
            // The workspace's code is what the interpreter is there to run.
            "PYTHONPATH" | "NODE_PATH" => {
                value.split(':').all(|path| self.is_in_workspace(path, &state.scope.cwds))
            }
            "NODE_OPTIONS" => words.all(|word| {
                is_listed("--max-* --no-* --trace-* --enable-source-maps --experimental-vm-modules", word)
            }),
            "RUSTFLAGS" | "RUSTDOCFLAGS" => {
                !["link", "-Z", "@", "-L", "--extern", "--sysroot", "tool", "test-builder"]
                    .iter()
                    .any(|part| value.contains(part))
            }
            "CC" | "CXX" => matches!(value, "cc" | "gcc" | "clang" | "c++" | "g++" | "clang++"),
            "MAKEFLAGS" => words.all(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()) == "-j"),
            _ if name.starts_with("GIT_TRACE") => !value.contains('/'),
            _ => is_listed("*PAGER *EDITOR VISUAL *ASKPASS *_PROXY", name) && is_idle(value),
        }
    }
}
