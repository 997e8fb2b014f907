//! Finds paths, URLs and commands among the string literals of Python, Node or Perl.

/// A guess at what a string literal is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Literal<'a> {
    Url(&'a str),
    Path { text: &'a str, written: bool, deleted: bool },
}

/// Calls that change or remove a file. Code with none of them only reads the paths that it names.
const WRITES: &[&str] = &[
    "write", "append", "dump", "save", "copy", "touch", "truncate", "mkdir", "makedirs", "chmod", "link",
    ".to_", "inplace",
];
const DELETES: &[&str] =
    &["remove", "unlink", "rmtree", "rmdir", "rmsync", "rm(", "rename", "move", "os.replace(", ").replace("];
const SPAWNS: &[&str] = &["subprocess", "system", "popen", "child_process", "exec", "spawn", "qx"];
const WRITE_MODES: &[&str] =
    &["w", "wb", "wt", "w+", "wb+", "a", "ab", "at", "a+", "x", "xb", "r+", "rb+", "r+b", ">", ">>"];

/// Calls whose result is a file's content, right around a literal.
const READ_BEFORE: &[&str] = &["readFileSync(", "readFile(", "require(", "read_csv(", "load(open("];
const READ_AFTER: &[&str] =
    &[").read", ").exists(", ").is_file(", ",'r')", ",'rb')", ", 'r')", ", 'rb')", ", \"r\")", ", \"rb\")"];

/// What stands before a literal that sets how a file is read or written, and so is not its name.
const SETTINGS: &[&str] = &[
    "encoding=",
    "encoding:",
    "errors=",
    "newline=",
    "mode=",
    "sep=",
    "end=",
    "flag:",
    ".encode(",
    ".decode(",
];
/// How far before a literal the call that it is given to may start.
const MAX_CALL_BYTES: usize = 200;
const ENCODINGS: &[&str] = &["utf-8", "utf8", "utf-16", "ascii", "latin1", "latin-1", "base64", "hex"];

/// The literals of a program, and what the code around them suggests.
pub(crate) struct Code<'a> {
    strings: Vec<Quoted<'a>>,
    writes: bool,
    deletes: bool,
    /// Whether it may start other programs.
    pub(crate) spawns: bool,
    pub(crate) removes_trees: bool,
}

struct Quoted<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl Quoted<'_> {
    fn is_setting(&self) -> bool {
        let before = self.before.trim_end();
        let is_mode = self.text.len() <= 3 && self.text.chars().all(|c| "rwaxbt+".contains(c));
        let call = before.get(before.floor_char_boundary(before.len().saturating_sub(MAX_CALL_BYTES))..);
        let is_later_argument = before.ends_with(',')
            && (is_mode && call.is_some_and(|call| call.contains("open(")) || ENCODINGS.contains(&self.text));
        is_later_argument
            || !self.text.contains(['/', '.']) && SETTINGS.iter().any(|name| before.ends_with(name))
    }
}

impl<'a> Code<'a> {
    pub(crate) fn scan(code: &'a str) -> Self {
        // Each line starts afresh, so that an apostrophe in a comment hides nothing.
        let strings: Vec<_> = code
            .lines()
            .flat_map(|line| ['\'', '"', '`'].map(|quote| quoted(line, quote)))
            .flatten()
            .collect();
        let lower = code.to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        let spawns = mentions(SPAWNS);
        let opens_to_write =
            strings.iter().any(|string| WRITE_MODES.contains(&string.text) || string.text.starts_with('>'));
        let deletes = spawns || mentions(DELETES);
        Self {
            writes: deletes || opens_to_write || mentions(WRITES),
            deletes,
            spawns,
            removes_trees: mentions(&["rmtree", "recursive", "remove_tree"]),
            strings,
        }
    }

    pub(crate) fn strings(&self) -> impl Iterator<Item = &'a str> {
        self.strings.iter().map(|string| string.text)
    }

    pub(crate) fn literals(&self) -> impl Iterator<Item = Literal<'a>> {
        self.strings.iter().filter(|string| !string.is_setting()).flat_map(move |string| {
            let only_read = READ_BEFORE.iter().any(|call| string.before.ends_with(call))
                || READ_AFTER.iter().any(|call| string.after.starts_with(call));
            // A command line holds its paths as words.
            let words = string.text.split(move |c: char| self.spawns && c.is_whitespace());
            words.map(|word| word.trim_start_matches(['<', '>', '+', '@', ' '])).filter_map(move |text| {
                if text.contains("://") {
                    return Some(Literal::Url(text));
                }
                let (written, deleted) = (self.writes && !only_read, self.deletes && !only_read);
                could_be_path(text).then_some(Literal::Path { text, written, deleted })
            })
        })
    }
}

fn quoted(line: &str, quote: char) -> Vec<Quoted<'_>> {
    let marks: Vec<usize> = line.match_indices(quote).map(|(at, _)| at).collect();
    let between = |(&open, &close): (&usize, &usize)| {
        Some(Quoted {
            before: line.get(..open)?,
            text: line.get(open + 1..close)?,
            after: line.get(close + 1..)?,
        })
    };
    // With an odd number of quotes it is unclear which ones pair up, so try every neighbour.
    let stride = if marks.len().is_multiple_of(2) { 2 } else { 1 };
    marks.iter().zip(marks.iter().skip(1)).step_by(stride).filter_map(between).collect()
}

/// Whether a word could name a file.
pub(crate) fn could_be_path(text: &str) -> bool {
    let plain = |c: char| c.is_alphanumeric() || "/._-~+@ ".contains(c);
    let prose = text.contains(' ') && !text.contains('/');
    text.len() <= 1024
        && !prose
        && !text.starts_with('-')
        && text.chars().all(plain)
        && text.contains(char::is_alphanumeric)
}
