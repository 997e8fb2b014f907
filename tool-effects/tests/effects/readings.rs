//! Words that can be read in more than one way. A rule that restricts applies if any reading matches it.

use serde_json::json;
use tool_effects::Role;

use crate::rules::Verdict::{Allow, Ask, Deny};
use crate::rules::{Rules, project};

const ALL: &[&str] = &["exec:*", "file:*:{workspace}/**"];

#[test]
fn an_unknown_option_of_a_program_that_can_run_write_or_send_is_not_understood() {
    let rules = Rules::new(&["exec:*", "file:*:{workspace}/**", "net:*"], &[]);
    let commands = "sort README.md, cp README.md a, tar -tf a.tar, git log, git push, cargo test, go test, npm install, \
        pytest, curl a.example, kubectl get pods, terraform plan, docker ps, gh pr list, psql -l, sed p README.md";
    for command in commands.split(", ") {
        rules.expect(Allow, command);
        rules.expect(Ask, &format!("{command} --novel \n {command} --novel=1"));
    }
    rules.expect(Allow, "ls --novel \n cat --novel README.md \n mystery --novel \n pnpm run build --novel");
}

#[test]
fn a_real_switch_is_not_taken_for_an_abbreviation() {
    let rules = Rules::new(ALL, &["file:read:**/.env"]);
    rules.expect(Deny, "grep --binary KEY .env \n rsync --compress .env copy");
    rules.expect(Ask, "grep --binary-f KEY .env");
}

#[test]
fn a_short_option_may_have_an_equals_sign_before_its_value() {
    Rules::new(ALL, &["file:read:**/.env"]).expect(Deny, "rg -f=.env README.md \n kubectl apply -f=.env");
}

#[test]
fn a_word_after_an_unlisted_programs_option_may_be_its_value() {
    let rules = Rules::new(ALL, &["exec:fleet delete", "exec:fleet apply -auto-approve", "exec:fleet -f"]);
    rules.expect(Ask, "fleet -n shop delete pod \n fleet --zone a --quiet delete \n fleet -xn shop delete");
    rules.expect(Deny, "fleet --zone=a delete \n fleet apply -auto-approve \n fleet get -rf");
    rules.expect(Allow, "fleet get -n delete \n fleet -n shop get delete");
    Rules::new(&["exec:fleet get"], &[]).expect(Ask, "fleet -n get delete");
}

#[test]
fn a_subcommand_is_bound_under_each_of_its_names() {
    for denied in ["exec:{helm uninstall,npm install}", "exec:{helm delete,npm i}"] {
        Rules::new(ALL, &[denied]).expect(Deny, "helm delete shop \n helm un shop \n npm i \n npm install");
    }
}

#[test]
fn a_backup_is_a_file_that_is_written() {
    let rules = Rules::new(ALL, &["file:write:.git/hooks/**", "file:write:*.key"]);
    rules.expect(
        Deny,
        "
        sed -i'.git/hooks/*' -e '' pre-commit
        sed --in-place=.key p README.md
        perl -pi'.git/hooks/*' -e 1 pre-commit
        sed -n -i '' a.key
    ",
    );
    rules.expect(Ask, "cp -b -S .key README.md Cargo.toml");
    rules.expect(Allow, "sed -i.bak p README.md");
}

#[test]
fn a_jq_filter_that_loads_a_module_is_not_understood() {
    let rules = Rules::new(ALL, &["file:read:**/.env"]);
    rules.expect(
        Ask,
        r#"
        jq -n 'import "config" as $c {search:"~/.docker"}; $c'
        jq -n '# first⏎include "a"; .'
        jq -n "$FILTER"
        echo 'import "a" as $a; $a' > f.jq; jq -nf f.jq
    "#,
    );
    rules.expect(Deny, "jq -n --slurpfile a .env '$a'");
    rules.expect(Allow, "jq '.include, .import' README.md \n jq \".items[$N]\" README.md");
}

#[test]
fn a_makefile_on_the_input_is_searched() {
    let rules = Rules::new(ALL, &["exec:git push --force"]);
    rules.expect(Deny, r"printf 'all:\n\tgit push -f\n' | make -f -");
    rules.expect(
        Ask,
        "cat README.md | make -f /dev/stdin \n make -f <(cat README.md) \n make 'A:=$(shell id)'",
    );
}

#[test]
fn a_runner_that_fetches_a_package_reaches_the_network() {
    let offline = Rules::new(ALL, &["net:*"]);
    offline.expect(Deny, "uv run --with x ls \n uv run --with-requirements README.md ls");
    offline.expect(Allow, "uv run ls");
}

#[test]
fn inline_code_is_read_whatever_follows_it() {
    Rules::new(ALL, &["file:read:**/.env"]).expect(Deny, "python3 -c 'open(\".env\")' -m this");
}

#[test]
fn checking_a_scripts_syntax_does_not_run_it() {
    let rules = Rules::new(ALL, &["exec:./a.js"]);
    rules.expect(Allow, "node --check a.js");
    rules.expect(Deny, "node a.js \n node a.js --check");
}

#[test]
fn an_encoding_or_a_mode_is_no_file() {
    let effects =
        Rules::new(ALL, &[]).shell("python3 -c \"open('out.txt', 'w', encoding='utf-8').write(str(1))\"");
    let files = effects.iter().map(|effect| effect.capability()).filter(|used| used.kind().is_file());
    assert_eq!(files.map(|file| file.target()).collect::<Vec<_>>(), ["/ws/app/out.txt"; 2]);
}

#[test]
fn a_name_in_another_normal_form_is_the_same_folder() {
    for (composed, decomposed) in
        [("caf\u{e9}", "cafe\u{301}"), ("給与\u{30c7}ータ", "給与\u{30c6}\u{3099}ータ")]
    {
        for (in_rule, in_call) in [(composed, decomposed), (decomposed, composed)] {
            let files = project().file(&format!("/ws/app/{in_call}/a.csv"));
            let rules = Rules::on(files, ALL, &[&format!("file:read:{in_rule}/**")]);
            assert_eq!(rules.one(Role::Read, format!("{in_call}/a.csv")), Deny);
            rules.expect(Ask, &format!("cat {in_call}/a.csv \n grep -r x ."));
        }
    }
}

#[test]
fn a_windows_path_or_a_file_url_is_no_name_in_the_workspace() {
    let rules = Rules::new(ALL, &[]);
    for path in
        [r"C:\Users\sam\taxes.txt", "c:/Users/sam", r"..\other\run.bat", "file:/etc/x", "FILE:///etc/x"]
    {
        assert_eq!(rules.one(Role::Read, path), Ask, "{path}");
    }
    assert_eq!(rules.one(Role::Read, json!(["file:/ws/app/README.md", "notes:1.txt"])), Allow);
}

#[test]
fn a_tagged_address_and_an_escaped_slash_may_be_what_is_denied() {
    let rules = Rules::new(&["send:*", "net:*"], &["send:ceo@corp.example", "net:a.example/admin/**"]);
    assert_eq!(rules.one(Role::Recipients, "ceo+x@corp.example"), Ask);
    assert_eq!(rules.one(Role::Url, "https://a.example/admin%2Fx"), Ask);
    assert_eq!(rules.one(Role::Url, "https://a.example/projects/admin%2Fx"), Allow);
}

#[test]
fn a_command_is_shown_as_it_was_typed() {
    for command in
        ["terraform destroy -auto-approve", "git commit -m \"Fix the sum\"", "tar tf a.tar", "mystery -rf a"]
    {
        let effects = Rules::new(ALL, &[]).shell(command);
        let run =
            effects.iter().map(|effect| effect.capability()).find(|used| !used.words().is_empty()).unwrap();
        assert_eq!(format!("{run:#}"), format!("exec:{command}"));
        assert_eq!(run.to_string().parse().as_ref(), Ok(run));
    }
}

#[test]
fn naming_a_file_is_told_from_reading_it() {
    let rules = Rules::new(ALL, &["file:read:**/.env"]);
    let shows_content = |command| {
        let effects = rules.shell(command);
        effects.iter().any(|effect| effect.capability().target() == "/ws/app/.env" && !effect.is_name_only())
    };
    for command in
        ["ls -la .env", "git ls-files .env", "stat .env", "du -h .env", "find .env", "git status .env"]
    {
        assert!(!shows_content(command), "{command}");
        rules.expect(Deny, command);
    }
    for command in
        ["cat .env", "grep -f .env a", "ls .env; cat .env", "ls < .env", "find .env -exec cat {} +"]
    {
        assert!(shows_content(command), "{command}");
    }
}

#[test]
fn what_the_real_programs_were_seen_to_do_is_predicted() {
    let files = project().symlink("/ws/app/notes", "/ws/app/keys/deploy.txt");
    let rules =
        Rules::on(files, ALL, &["file:write:keys/**", "file:write:{a.zip,-,new/main.rs,crates/made}"]);
    rules.expect(
        Deny,
        "
        zip a README.md
        sort -o - README.md
        shred notes
        cd src < missing; touch keys/a
        touch src/made; mv src/m* crates
        gzip -r .
        rsync --recursive --times README.md a.zip
        mv src new/
        { mv src/m* crates; } > src/made
    ",
    );
    rules.expect(Ask, "env -C crates -C keys touch a \n cd -x; touch keys/a \n cd src crates; touch keys/a \n ln -s . new; cat */* \n cp -lr src new \n touch {a},keys/a}");
}
