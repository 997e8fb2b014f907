//! Finds the files that a sed script opens.

/// Each file, and whether it is written. Gives nothing if the script runs commands or is not understood.
pub(crate) fn files(script: &str) -> Option<Vec<(&str, bool)>> {
    let mut script = Script(script);
    let mut files = Vec::new();
    while let Some(c) = script.next() {
        match c {
            '/' => script.delimited('/', true)?,
            '\\' => script.next().and_then(|delimiter| script.delimited(delimiter, true))?,
            's' | 'y' => {
                let delimiter = script.next()?;
                script.delimited(delimiter, c == 's')?;
                script.delimited(delimiter, false)?;
                // The flags `e` and `w` mean what the commands do.
                script.until(|c| !c.is_ascii_digit() && !"gpiImM".contains(c));
            }
            'r' | 'R' | 'w' | 'W' => {
                files.push((script.until(|c| c == '\n').trim_start(), c.eq_ignore_ascii_case(&'w')))
            }
            'a' | 'i' | 'c' => {
                while script.until(|c| c == '\n').chars().rev().take_while(|&c| c == '\\').count() % 2 == 1 {
                    script.next();
                }
            }
            '#' => drop(script.until(|c| c == '\n')),
            ':' | 'b' | 't' | 'T' => {
                script.until(|c| c != ' ');
                // Seds differ on which other characters end a label.
                script.until(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
                script.0.chars().next().is_none_or(|c| " \n;}".contains(c)).then_some(())?;
            }
            _ if c.is_ascii_digit() || c.is_whitespace() || "$,~+!;{}=IMdDgGhHlnNpPqQxzF".contains(c) => {}
            _ => return None,
        }
    }
    Some(files)
}

struct Script<'a>(&'a str);

impl<'a> Script<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = self.0.split_at(c.len_utf8()).1;
        Some(c)
    }

    fn until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.find(ends).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    fn delimited(&mut self, delimiter: char, is_regex: bool) -> Option<()> {
        loop {
            match self.next()? {
                c if c == delimiter => return Some(()),
                '\\' => drop(self.next()),
                '[' if is_regex => self.bracket()?,
                _ => {}
            }
        }
    }

    fn bracket(&mut self) -> Option<()> {
        self.0 = self.0.strip_prefix('^').unwrap_or(self.0);
        self.0 = self.0.strip_prefix(']').unwrap_or(self.0);
        loop {
            match self.next()? {
                ']' => return Some(()),
                '[' if self.0.starts_with([':', '.', '=']) => self.0 = self.0.split_once(']')?.1,
                _ => {}
            }
        }
    }
}
