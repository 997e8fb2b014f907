//! Tells a routine use of a program from one that may destroy, publish or run new code, by its words alone.
//!
//! This is a guess about programs that nobody has described, so it only ever narrows a rule.

use cap_pattern::{Kind, Word};
use tool_effects::Step;

use super::call::{Call, CapabilityUse};

/// Grave as a program, a subcommand, an option or a part of one, such as `db:drop` or `--delete-branch`.
const GRAVE: &str = "abandon bypass clear dangerously decommission del delete deploy deprovision destroy \
    discard drain drop erase eval evict flush flushall flushdb force kill migrate nuke obliterate \
    overwrite promote provision prune publish purge push remove reset revoke rm rmi rollback shell shred \
    shutdown ssh sudo teardown terminate truncate undeploy uninstall unpublish upload wipe yank yolo";

/// Grave only as an operand or an option's value.
const GRAVE_OPERANDS: &str = "apply down post prod production put reboot release restore ship";

/// Grave only as an option. The short ones count where their meaning is not known.
const GRAVE_OPTIONS: &str = "--auto-approve --command --data --data-binary --data-raw --data-urlencode \
    --execute --form --global --hard --no-verify --prod --production -auto-approve -c -e -f -rf";

/// A name of more parts is that of a branch or a ticket, and no subcommand.
const MAX_PARTS: usize = 3;

/// All but a command is routine.
pub(super) fn is_routine(call: &Call<'_>, used: &CapabilityUse<'_>) -> bool {
    let words = used.capability.words();
    used.capability.kind() != Kind::Exec
        || !call.step_of(used).is_some_and(Step::runs_given_code) && !words.iter().any(is_grave)
}

fn is_grave(word: &Word) -> bool {
    let text = word.text().to_ascii_lowercase();
    if !word.text().starts_with('-') {
        return is_grave_operand(&text);
    }
    match text.split_once('=') {
        Some((option, value)) => {
            option.starts_with("--") && is_grave_option(option)
                || is_listed(GRAVE, value)
                || is_listed(GRAVE_OPERANDS, value)
        }
        // `-C` is no `-c`.
        None => is_grave_option(word.text()),
    }
}

fn is_grave_option(option: &str) -> bool {
    is_listed(GRAVE_OPTIONS, option) || parts(option).any(|part| is_listed(GRAVE, part))
}

/// Of a sentence, such as an SQL statement, the first word counts, and of a path, the file's name.
fn is_grave_operand(operand: &str) -> bool {
    let first = operand.split_whitespace().next().unwrap_or_default();
    let name: Vec<_> = parts(first.rsplit('/').next().unwrap_or_default()).collect();
    let is_test_file = first.contains('.') && name.iter().any(|part| matches!(*part, "test" | "spec"));
    !is_test_file
        && name.len() <= MAX_PARTS + usize::from(first.contains('.'))
        && name.iter().any(|part| is_listed(GRAVE, part) || is_listed(GRAVE_OPERANDS, part))
}

fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty())
}

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
