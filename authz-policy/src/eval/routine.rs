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

/// Grave only as an option.
const GRAVE_OPTIONS: &str = "--auto-approve --command --data --data-binary --data-raw --data-urlencode \
    --execute --form --global --hard --no-verify --prod --production -auto-approve -rf -fr";

/// Grave if it stands alone and is not known to take a value: it may force, or be given code.
const GRAVE_LETTERS: &str = "-c -e -f";

/// A name of more parts is that of a branch or a ticket, and no subcommand.
const MAX_PARTS: usize = 3;

/// All but a command is routine.
pub(super) fn is_routine(call: &Call<'_>, used: &CapabilityUse<'_>) -> bool {
    let command = used.capability;
    // The words also have each letter of an option such as `-Dtest` on its own.
    let has_letter = |letter| {
        command.words().iter().any(|word| word.text() == letter) && is_listed(&format!("{command:#}"), letter)
    };
    command.kind() != Kind::Exec
        || !call.step_of(used).is_some_and(Step::runs_given_code)
            && !command.words().iter().any(is_grave)
            && !GRAVE_LETTERS.split(' ').any(has_letter)
}

fn is_grave(word: &Word) -> bool {
    let text = word.text();
    match text.split_once('=') {
        _ if !text.starts_with('-') => is_grave_operand(text),
        // One dash and a longer name is a setting, as in `-DCMAKE_BUILD_TYPE=Release`.
        Some((option, _)) if !option.starts_with("--") && option.len() > 2 => false,
        Some((option, value)) => {
            let value = value.to_ascii_lowercase();
            option.starts_with("--") && is_grave_option(option)
                || is_listed(GRAVE, &value)
                || is_listed(GRAVE_OPERANDS, &value)
        }
        None => is_grave_option(text),
    }
}

fn is_grave_option(option: &str) -> bool {
    is_listed(GRAVE_OPTIONS, option) || parts(option).iter().any(|part| is_listed(GRAVE, part))
}

/// Of a sentence, such as an SQL statement, the first word counts, and of a path, the file's name.
fn is_grave_operand(operand: &str) -> bool {
    let first = operand.split_whitespace().next().unwrap_or_default();
    let name = parts(first.rsplit('/').next().unwrap_or_default());
    let is_test_file = first.contains('.') && name.iter().any(|part| part == "test" || part == "spec");
    !is_test_file
        && name.len() <= MAX_PARTS + usize::from(first.contains('.'))
        && name.iter().any(|part| is_listed(GRAVE, part) || is_listed(GRAVE_OPERANDS, part))
}

/// `upload` and `archives`, for `uploadArchives` or `upload-archives`.
fn parts(word: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(word.len());
    let mut previous = ' ';
    for c in word.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
