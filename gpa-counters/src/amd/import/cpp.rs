//! Reads the initialisers and calls in a C++ file, without knowing the rest of the language.

use std::path::{Path, PathBuf};

use crate::{Error, error::excerpt, limits, text};

#[derive(Debug, PartialEq)]
enum Kind {
    /// A name or a number.
    Word(String),
    Text(String),
    Open,
    Close,
    Mark(char),
}

struct Token {
    kind: Kind,
    line: usize,
}

/// A file whose brackets are balanced.
pub(super) struct File {
    path: PathBuf,
    tokens: Vec<Token>,
}

/// What stands between two brackets, and the name before them.
pub(super) struct List<'a> {
    file: &'a File,
    line: usize,
    pub(super) name: &'a str,
    items: Vec<&'a [Token]>,
}

pub(super) fn fault(path: &Path, problem: impl Into<String>) -> Error {
    Error::Entry { entry: path.display().to_string(), problem: problem.into() }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The value of a string or character literal that ends at `quote`, and what follows it.
fn literal(source: &str, quote: char) -> Option<(String, &str)> {
    let (mut value, mut rest) = (String::new(), source.chars());
    loop {
        value.push(match rest.next()? {
            '\n' => return None,
            '\\' => rest.next().map(|c| if matches!(c, 'n' | 't') { ' ' } else { c })?,
            end if end == quote => return Some((value, rest.as_str())),
            other => other,
        });
    }
}

/// An error has its line.
fn tokenise(mut rest: &str) -> Result<Vec<Token>, (usize, &'static str)> {
    let (mut tokens, mut line, mut open) = (Vec::<Token>::new(), 1, Vec::new());
    while let Some(first) = rest.chars().next() {
        let (start, mut kind) = (rest, None);
        rest = &start[first.len_utf8()..];
        match first {
            '/' if rest.starts_with('*') => {
                rest = rest[1..].split_once("*/").ok_or((line, "a comment does not end"))?.1;
            }
            _ if first == '#' || start.starts_with("//") => {
                rest = rest.trim_start_matches(|c| c != '\n');
            }
            '"' | '\'' => {
                let value;
                (value, rest) = literal(rest, first).ok_or((line, "a string does not end"))?;
                match tokens.last_mut() {
                    Some(Token { kind: Kind::Text(before), .. }) => before.push_str(&value),
                    _ => kind = Some(Kind::Text(value)),
                }
            }
            '{' | '(' if open.len() == limits::DEPTH => return Err((line, "it nests too deep")),
            '{' | '(' => {
                open.push(line);
                kind = Some(Kind::Open);
            }
            '}' | ')' => {
                open.pop().ok_or((line, "a bracket closes nothing"))?;
                kind = Some(Kind::Close);
            }
            _ if is_word(first) => {
                rest = rest.trim_start_matches(is_word);
                kind = Some(Kind::Word(start[..start.len() - rest.len()].to_owned()));
            }
            _ if first.is_whitespace() => {}
            _ => kind = Some(Kind::Mark(first)),
        }
        tokens.extend(kind.map(|kind| Token { kind, line }));
        line += start[..start.len() - rest.len()].bytes().filter(|&byte| byte == b'\n').count();
    }
    open.pop().map_or(Ok(tokens), |line| Err((line, "a bracket is not closed")))
}

impl File {
    pub(super) fn read(path: PathBuf) -> Result<Self, Error> {
        let source = text::read(&path)?.replace("\r\n", "\n").replace('\r', "\n");
        match tokenise(&source) {
            Ok(tokens) => Ok(Self { path, tokens }),
            Err((line, problem)) => Err(fault(&path, format!("line {line}: {problem}"))),
        }
    }

    /// Each `name(…)`, `name{…}`, `name = {…}` and `name[] = {…}` with such a name, in order.
    pub(super) fn lists(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = List<'_>> {
        self.tokens.iter().enumerate().filter_map(move |(at, token)| {
            let name = word(token).filter(|name| is_wanted(name))?;
            let rest = &self.tokens[at + 1..];
            let marks = rest.iter().take_while(|t| matches!(t.kind, Kind::Mark('[' | ']' | '=')));
            self.list(name, &rest[marks.count()..])
        })
    }

    /// The first list whose name has this part.
    pub(super) fn table(&self, part: &str) -> Result<List<'_>, Error> {
        self.lists(|name| name.contains(part)).next().ok_or_else(|| self.lacks(part))
    }

    pub(super) fn lacks(&self, what: &str) -> Error {
        fault(&self.path, format!("it has no {what}; gpa reads the tables of GPUPerfAPI 4.3"))
    }

    /// The list that `tokens` begin with, if they begin with one.
    fn list<'a>(&'a self, name: &'a str, tokens: &'a [Token]) -> Option<List<'a>> {
        let (open, tokens) = tokens.split_first().filter(|(first, _)| first.kind == Kind::Open)?;
        let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
        for (at, Token { kind, .. }) in tokens.iter().enumerate() {
            match kind {
                Kind::Close | Kind::Mark(',' | ';') if depth == 0 => {
                    items.extend(Some(&tokens[start..at]).filter(|item| !item.is_empty()));
                    start = at + 1;
                    if *kind == Kind::Close {
                        break;
                    }
                }
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                _ => {}
            }
        }
        Some(List { file: self, line: open.line, name, items })
    }
}

fn word(token: &Token) -> Option<&str> {
    if let Kind::Word(word) = &token.kind { Some(word) } else { None }
}

impl<'a> List<'a> {
    pub(super) fn fault(&self, problem: &str) -> Error {
        fault(&self.file.path, format!("line {}: {}: {problem}", self.line, excerpt(self.name)))
    }

    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    fn get<T>(
        &self,
        index: usize,
        what: &str,
        read: impl Fn(&'a [Token]) -> Option<T>,
    ) -> Result<T, Error> {
        let item = self.items.get(index).copied().and_then(read);
        item.ok_or_else(|| self.fault(&format!("item {} is not {what}", index + 1)))
    }

    pub(super) fn text(&self, index: usize) -> Result<&'a str, Error> {
        self.get(index, "a string", |item| match item {
            [Token { kind: Kind::Text(text), .. }] => Some(text.as_str()),
            _ => None,
        })
    }

    /// The names and numbers in an item.
    pub(super) fn words(&self, index: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.items.get(index).copied().unwrap_or_default().iter().filter_map(word)
    }

    pub(super) fn word(&self, index: usize) -> Result<&'a str, Error> {
        self.get(index, "a name", |item| word(&item[0]))
    }

    pub(super) fn number(&self, index: usize) -> Result<u32, Error> {
        self.get(index, "a number", |item| {
            let digits = word(&item[0]).filter(|_| item.len() == 1)?.to_ascii_lowercase();
            let (digits, radix) = digits.strip_prefix("0x").map_or((&*digits, 10), |hex| (hex, 16));
            u32::from_str_radix(digits, radix).ok()
        })
    }

    pub(super) fn numbers(&self) -> Result<Vec<u32>, Error> {
        (0..self.len()).map(|index| self.number(index)).collect()
    }

    /// Its items, each of which is a list.
    pub(super) fn rows(&self) -> Result<Vec<List<'a>>, Error> {
        let row = |index| self.get(index, "a list", |item| self.file.list(self.name, item));
        (0..self.len()).map(row).collect()
    }
}
