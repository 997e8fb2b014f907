//! Git's pathspecs and refspecs, and the root of a repository.

use std::sync::Arc;

use tool_effects::{Analyzer, LexicalFs, MemoryFs};

use crate::rules::Verdict::{Allow, Ask, Deny};
use crate::rules::{Rules, project};

const ALL: &[&str] = &["exec:*", "file:*:{workspace}/**"];

#[test]
fn a_pathspec_stands_for_every_file_that_it_picks() {
    let rules = Rules::new(ALL, &["file:write:**/deploy.txt", "file:write:**/.git/**"]);
    rules.expect(
        Deny,
        "
        git restore .
        git restore --source HEAD~1 -- keys/
        git checkout -- .
        git rm '*.txt'
        git rm 'k*y.tx?'
        git rm -r ':!src'
        git restore ':(icase)KEYS'
        cd src && git restore :/
        cd src && git rm ':(top)keys/deploy.txt'
        git clean -fd
    ",
    );
    rules.expect(
        Allow,
        "git restore src \n git rm '*.bak' \n git rm -r src ':!src/lib.rs' \n git restore --staged . \n git checkout main",
    );
    Rules::new(ALL, &["file:read:**/.env"])
        .expect(Deny, "git add -f '.en*' \n git ls-files -o --eol \n cd src && git add :/.env");
}

#[test]
fn a_restored_file_need_not_be_on_the_disk() {
    Rules::new(ALL, &["file:write:keep/**"]).expect(Ask, "git restore .");
}

#[test]
fn a_diff_of_two_folders_may_read_untracked_files() {
    let rules = Rules::new(ALL, &["file:read:**/.env"]);
    rules.expect(Deny, "git diff ../app/src ../app \n git diff /ws/app/src .");
    rules.expect(Allow, "git diff src . \n git diff main HEAD");
}

#[test]
fn a_refspec_names_the_branch_that_it_changes() {
    for denied in ["exec:git push ** main", "exec:git push origin main"] {
        let rules = Rules::new(ALL, &[denied]);
        rules.expect(
            Deny,
            "
            git push origin HEAD:main
            git push origin +topic:refs/heads/main
            git push origin :main
            git push origin topic heads/main
        ",
        );
        rules.expect(
            Ask,
            "git push \n git push origin HEAD \n git push --all origin \n git push origin 'refs/heads/*:refs/heads/*'",
        );
        rules.expect(Allow, "git push origin main:topic \n git push -u origin topic \n git push --tags");
    }
    Rules::new(ALL, &["exec:git push --force"]).expect(Allow, "git push \n git push origin HEAD");
}

#[test]
fn the_top_level_is_known_with_or_without_a_repository_on_the_disk() {
    let command = "cd \"$(git rev-parse --show-toplevel)\" && cat README.md";
    let (allow, deny) = (ALL, &["file:read:~/.ssh/**"]);
    Rules::on(project(), allow, deny).expect(Allow, &format!("cd src; {command}"));
    Rules::on(MemoryFs::new().folder("/ws/app"), allow, deny).expect(Allow, command);
    let lexical = Analyzer::builder("/ws/app").home("/home/dev").file_system(Arc::new(LexicalFs));
    Rules::with(lexical.build().unwrap(), allow, deny).expect(Allow, command);
    Rules::on(MemoryFs::new().folder("/ws/app").folder("/ws/.git"), allow, deny).expect(Ask, command);
}
