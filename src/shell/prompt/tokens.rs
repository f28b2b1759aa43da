//! Cuts half-typed statements into tokens, which the grammar would refuse whole.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blank,
    Comment,
    String,
    /// A string that the text ends in.
    OpenString,
    Number,
    Parameter,
    /// A keyword or a name, perhaps in backticks.
    Word,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

const PATTERNS: [(Kind, &str); 8] = [
    (Kind::Blank, r"\s+"),
    (Kind::Comment, r"//[^\r\n]*|/\*.*?(?:\*/|$)"),
    (Kind::String, r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#),
    (Kind::OpenString, r#"['"].*"#),
    (Kind::Number, r"[0-9]+(?:\.[0-9]+)?(?:[eE][+-][0-9])?\w*"),
    (Kind::Parameter, r"\$\w*"),
    (Kind::Word, r"\w+|(?:`[^`]*`?)+"),
    (Kind::Symbol, r"\.\.|."),
];

/// Tokens that together are the whole text.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let groups = PATTERNS.map(|(_, pattern)| format!("({pattern})"));
        Regex::new(&format!("(?s){}", groups.join("|"))).expect("a valid pattern")
    });
    TOKEN.captures_iter(text).filter_map(|groups| {
        let mut found = PATTERNS.iter().zip(groups.iter().skip(1));
        let (kind, found) = found.find_map(|(&(kind, _), found)| Some((kind, found?)))?;
        Some(Token { kind, text: found.as_str(), start: found.start() })
    })
}

impl Token<'_> {
    /// Whether it is one of these symbols or keywords.
    pub fn is(&self, any_of: &[&str]) -> bool {
        any_of.iter().any(|text| text.eq_ignore_ascii_case(self.text))
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Blank | Kind::Comment)
    }

    /// The name that a word spells.
    pub fn name(&self) -> String {
        match self.text.strip_prefix('`') {
            Some(rest) => rest.strip_suffix('`').unwrap_or(rest).replace("``", "`"),
            None => self.text.into(),
        }
    }
}
