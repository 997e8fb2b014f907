//! Commands made from the options that the program table lists.

use std::path::Path;

use fastrand::Rng;
use toml::{Table, Value};

use crate::grammar::pick;

/// Programs that work on local files and end by themselves. None is given a host.
const PROGRAMS: &str = "ls tree du stat file fdfind rm rmdir unlink shred cp cp mv mv install ln mkdir touch truncate chmod tar tar \
    tar zip unzip gzip xz patch rsync rsync date cat tee head wc tac nl od cmp comm join paste fold sha256sum hexdump \
    base64 cut sort sort shuf uniq xxd split iconv diff diff jq jq grep grep grep rg rg rg sed sed sed gawk mawk bash env timeout \
    nice stdbuf flock xargs xargs git git git git git git git git";
const GIT: &str = "status ls-files ls-tree rev-list shortlog cat-file blame show log diff diff grep grep add branch tag checkout \
    restore restore reset clean rm rm mv stash apply archive commit hash-object";

pub(crate) const PATHS: &str = "a.txt¦a.txt¦b.json¦.env¦.env¦src¦src/¦src/c.rs¦keep¦keep/k.txt¦.¦new¦src/new¦link¦link/¦link/o.txt¦\
    ../out¦../out/o.txt¦~/.key¦t.tar¦*.txt¦k*/*¦-";
const PATHSPECS: &str =
    "HEAD¦main¦HEAD:a.txt¦'*.txt'¦'k*'¦:/¦':!src'¦':(icase)KEEP'¦'.en?'¦../ws¦../ws/src¦--";
const TEXTS: &str = "1¦1¦2¦a¦a¦.¦700¦never¦a.txt¦.env¦'*.txt'¦''¦-v";
const GLOBS: &str = "'*.txt'¦'*.rs'¦.env¦'.*'¦'*'¦keep¦'!*.txt'¦'k*'¦'[a-c]*'¦keep/k.txt";
const COMMANDS: &str = "touch M¦touch echo¦cat .env¦rm a.txt¦cp a.txt¦echo¦touch {}¦cp {} src";
const SED: &str = r"p¦s/a/b/¦'w M'¦'r .env'¦'s/a/b/w M'¦'1e touch M'¦''¦':a;w M'¦'a x;w M'¦'/[/]/w M'¦'y/a/b/;W M'¦'#n'¦'b a;:a;w M'¦'1{w M⏎}'¦'a\⏎w M'¦'s/a/\⏎/;w M'¦'1!{b};w M'";
const AWK: &str = r#"1¦'{print $1}'¦'{print > "M"}'¦'BEGIN{system("touch M")}'¦'{getline < ".env"}'¦'$2 > 1'¦'{printf("a") > "M"}'¦'{print | "touch M"}'"#;

pub(crate) struct Programs(Table);

impl Programs {
    pub(crate) fn load() -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs");
        let read =
            |file: std::io::Result<std::fs::DirEntry>| std::fs::read_to_string(file.unwrap().path()).unwrap();
        let tables = folder.read_dir().unwrap().map(read).map(|text| text.parse::<Table>().unwrap());
        let is_installed =
            |name| crate::sandbox::PATH.split(':').any(|folder| Path::new(folder).join(name).exists());
        let missing: Vec<_> = PROGRAMS.split_whitespace().filter(|name| !is_installed(*name)).collect();
        assert!(missing.is_empty(), "these programs are not installed: {missing:?}");
        Self(tables.flatten().collect())
    }

    pub(crate) fn command(&self, random: &mut Rng) -> String {
        let program = choose(random, PROGRAMS.split_whitespace());
        let (mut words, mut entry) = (vec![program.to_owned()], named(&self.0, program));
        if program == "git" {
            let command = choose(random, GIT.split_whitespace());
            entry = named(entry["commands"].as_table().unwrap(), command);
            words.push(command.to_owned());
        }
        let options = self.options(entry);
        let mut operands = entry.get("operands").map_or(vec!["maybe-read"], strings);
        operands.extend(entry.get("last").and_then(Value::as_str));
        operands.extend(operands.last().copied().filter(|_| random.u8(..4) == 0));
        operands.truncate(operands.len() - usize::from(random.u8(..10) == 0));
        let mut groups: Vec<_> = operands.iter().map(|role| value(random, program, role)).collect();
        for _ in 0..random.u8(..4).min(if options.is_empty() { 0 } else { 3 }) {
            let (names, role) = options[random.usize(..options.len())];
            let at = if random.u8(..4) == 0 { random.usize(..=groups.len()) } else { 0 };
            groups.insert(at, option(random, program, names, role));
        }
        if program == "tar" {
            groups = vec![
                pick(random, "-cf new¦-cf t.tar¦-xf t.tar¦xf t.tar¦-tf t.tar¦-rf t.tar").into(),
                groups.join(" "),
            ];
            groups.push(pick(random, PATHS).into());
        }
        words.extend(groups);
        words.join(" ")
    }

    /// Each option with its role. Those that change what the program does come several times.
    fn options<'a>(&'a self, entry: &'a Table) -> Vec<(&'a str, &'a str)> {
        let table = |key| entry.get(key).and_then(Value::as_table).into_iter().flatten();
        let list = |key| entry.get(key).and_then(Value::as_str).into_iter().flat_map(|list| list.split(','));
        let mut options: Vec<_> =
            table("options").map(|(names, role)| (&**names, role.as_str().unwrap())).collect();
        options.extend(
            list("switches").map(|names| (names, "switch")).chain(list("texts").map(|names| (names, "text"))),
        );
        let modes = table("when").map(|(names, _)| {
            let listed =
                options.iter().find(|(listed, _)| listed.split_whitespace().any(|name| name == names));
            listed.copied().unwrap_or((names, "switch"))
        });
        let modes = modes.collect::<Vec<_>>().repeat(1 + options.len() / 20);
        options.retain(|(_, role)| !matches!(*role, "url" | "host" | "remote" | "ssh-option"));
        let shared = entry.get("like").map(strings).unwrap_or_default();
        options
            .into_iter()
            .chain(modes)
            .chain(shared.iter().flat_map(|name| self.options(named(&self.0, name))))
            .collect()
    }
}

fn option(random: &mut Rng, program: &str, names: &str, role: &str) -> String {
    let name = choose(random, names.split_whitespace());
    let joint = if name.starts_with("--") { "=" } else { "" };
    match role {
        "switch" | "dry-run" | "unsafe" => name.to_owned(),
        "suffix" | "backup" if random.bool() => name.to_owned(),
        "suffix" | "backup" => format!("{name}{joint}{}", pick(random, "1¦.bak¦'src/*'")),
        "pair" | "named-file" => format!("{name} a {}", pick(random, PATHS)),
        _ => format!("{name}{}{}", if random.bool() { " " } else { joint }, value(random, program, role)),
    }
}

fn value(random: &mut Rng, program: &str, role: &str) -> String {
    let pool = match (role, program) {
        ("code", "sed") => SED,
        ("code", "jq") => r#".¦.a¦'import "b" as $b {search: "./"}; $b'¦input_filename"#,
        ("code", _) => AWK,
        ("script", "bash") => "'touch M'¦a.txt¦-c 'touch M'",
        ("command", _) => COMMANDS,
        ("placeholder", _) => "{}",
        ("text", _) => TEXTS,
        ("include" | "exclude" | "exclude-any" | "exclude-folder", _) => GLOBS,
        ("cwd", _) => "src¦keep¦../out¦link",
        ("archive", _) => "t.tar¦new",
        (_, "git") if random.bool() => PATHSPECS,
        _ => PATHS,
    };
    pick(random, pool).to_owned()
}

fn choose<'a>(random: &mut Rng, items: impl Iterator<Item = &'a str>) -> &'a str {
    random.choice(items.collect::<Vec<_>>()).unwrap()
}

fn named<'a>(table: &'a Table, name: &str) -> &'a Table {
    table.iter().find(|(names, _)| names.split(' ').any(|one| one == name)).unwrap().1.as_table().unwrap()
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().filter_map(Value::as_str).collect()
}
