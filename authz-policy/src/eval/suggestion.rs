//! The narrow rules that an ask can offer: a program with its subcommand, a folder, a host.

use std::path::Path;

use cap_pattern::{Capability, Extent, Kind, Match, Pattern, Word};

use super::{
    call::{Call, CapabilityUse},
    routine::is_routine,
};

/// What follows one of these words is the code or the task to run, so a rule must name that too.
const RUNNERS: &[&str] = &[
    "awk",
    "bash",
    "bun",
    "bunx",
    "dash",
    "deno",
    "dlx",
    "dotnet",
    "fish",
    "java",
    "julia",
    "just",
    "lua",
    "make",
    "node",
    "npx",
    "osascript",
    "perl",
    "php",
    "pipx",
    "pnpx",
    "powershell",
    "pwsh",
    "pypy",
    "python",
    "rake",
    "Rscript",
    "ruby",
    "run",
    "sh",
    "swift",
    "task",
    "tool",
    "ts-node",
    "tsx",
    "uvx",
    "x",
    "zsh",
];

/// These take statements or commands of their own as operands or as input, so no use of them stands for another.
const CONSOLES: &[&str] = &[
    "duckdb",
    "expect",
    "mongo",
    "mongosh",
    "mysql",
    "nc",
    "ncat",
    "psql",
    "redis-cli",
    "screen",
    "socat",
    "sqlite3",
    "watch",
];

/// Their deeper subcommands have hyphens, as in `aws ec2 describe-instances`. Elsewhere such a word is a name.
const CLOUD_TOOLS: &[&str] = &["aws", "az", "gcloud"];

const MAX_SUBCOMMANDS: usize = 4;

/// A rule that covers `used` and its like, unless any such rule would cover too much.
pub fn lasting_rule(call: &Call<'_>, used: &CapabilityUse<'_>) -> Option<Pattern> {
    let capability = used.capability;
    let wider = match capability.kind() {
        Kind::Exec if is_routine(call, used) => {
            Capability::exec(command_prefix(capability.words())?.to_vec())
        }
        Kind::Exec | Kind::FileDelete => return None,
        _ if capability.extent() == Extent::Unknown => return None,
        Kind::FileRead | Kind::FileWrite => folder_or_file(call, capability)?,
        Kind::Net => return host_rule(capability),
        Kind::Send | Kind::Tool | Kind::Credential => capability.clone(),
    };
    Pattern::covering(&wider).ok().filter(|rule| rule.matches(capability) == Match::Yes)
}

/// The program and its subcommands.
fn command_prefix(words: &[Word]) -> Option<&[Word]> {
    let (program, rest) = words.split_first().filter(|(program, _)| !program.is_computed())?;
    if CONSOLES.contains(&program_name(program)) || CONSOLES.contains(&program.text()) {
        return None;
    }
    let is_cloud_tool = CLOUD_TOOLS.contains(&program_name(program));
    let (mut taken, mut last) = (0, program);
    for word in rest.iter().take_while(|word| !word.is_computed() && !word.text().starts_with('-')) {
        let is_subcommand = taken < MAX_SUBCOMMANDS && is_name(word.text(), taken == 0 || is_cloud_tool);
        if !is_subcommand && !is_runner(last) {
            break;
        }
        (taken, last) = (taken + 1, word);
    }
    let is_option = |word: &Word| word.text().starts_with('-');
    match taken {
        _ if is_runner(last) => None,
        // A subcommand may be hidden among the options, or there may be none to go by.
        0 if rest.iter().all(is_option) || rest.iter().any(|word| is_name(word.text(), true)) => {
            words.iter().all(|word| !word.is_computed()).then_some(words)
        }
        _ => words.get(..=taken),
    }
}

/// `python` for `.venv/bin/python3.12`.
fn program_name(word: &Word) -> &str {
    word.text()
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn is_runner(word: &Word) -> bool {
    RUNNERS.contains(&program_name(word))
}

fn is_name(word: &str, may_be_compound: bool) -> bool {
    let is_joint = |c: char| may_be_compound && (c.is_ascii_digit() || "-_:".contains(c));
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || is_joint(c))
}

/// The folder that the path is or is in. Where that holds too much, the one file; and nothing of a home folder itself.
fn folder_or_file(call: &Call<'_>, capability: &Capability) -> Option<Capability> {
    let path = Path::new(capability.target());
    let is_file = capability.extent() == Extent::Exact && path.extension().is_some();
    let folder = if is_file { path.parent()? } else { path };
    let home = call.policy.analyzer.home().map(Path::new);
    let homes = folder.ancestors().filter(|above| Some(*above) == home || is_home_by_name(above));
    // `~/Documents` and `/etc` hold too much, and so does all that holds a home or the workspace.
    let depth = folder.strip_prefix(homes.max().unwrap_or(Path::new("/"))).ok()?.components().count();
    let holds_own = home.into_iter().chain([Path::new(call.workspace())]).any(|own| own.starts_with(folder));
    if depth >= 2 && !holds_own {
        return Some(Capability::tree(capability.kind(), folder.to_str()?));
    }
    is_file.then(|| capability.clone())
}

fn is_home_by_name(folder: &Path) -> bool {
    folder == Path::new("/root")
        || folder.parent().is_some_and(|parent| ["/home", "/Users"].map(Path::new).contains(&parent))
}

/// The host, and its port if that is not the usual one.
fn host_rule(capability: &Capability) -> Option<Pattern> {
    let authority = capability.target().split('/').next()?;
    format!("net:{authority}").parse().ok().filter(|rule: &Pattern| rule.matches(capability) == Match::Yes)
}
