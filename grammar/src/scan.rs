//! Tells code from quoted text and comments, a character at a time, without parsing.

/// What a character is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Outside quotes and comments. An opening quote is code, and so is a comment's first `/`.
    Code,
    /// The rest of a string or of a name in backticks.
    Quoted,
    /// The second character of `//` or `/*`, which shows that the first was no division.
    CommentOpener,
    /// White space, or the rest of a comment.
    Blank,
}

/// The state between two characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scanner {
    #[default]
    Code,
    AfterSlash,
    Quoted(char),
    AfterBackslash(char),
    LineComment,
    BlockComment,
    AfterStar,
}

impl Scanner {
    pub(crate) fn feed(&mut self, c: char) -> Class {
        let class;
        (*self, class) = match (*self, c) {
            (Self::AfterSlash, '/') => (Self::LineComment, Class::CommentOpener),
            (Self::AfterSlash, '*') => (Self::BlockComment, Class::CommentOpener),
            (Self::Code | Self::AfterSlash, _) => match c {
                '/' => (Self::AfterSlash, Class::Code),
                '\'' | '"' | '`' => (Self::Quoted(c), Class::Code),
                _ if c.is_whitespace() || c == '\u{FEFF}' => (Self::Code, Class::Blank),
                _ => (Self::Code, Class::Code),
            },
            (Self::Quoted(quote), _) if c == quote => (Self::Code, Class::Quoted),
            (Self::Quoted(quote @ ('\'' | '"')), '\\') => {
                (Self::AfterBackslash(quote), Class::Quoted)
            }
            (Self::Quoted(quote) | Self::AfterBackslash(quote), _) => {
                (Self::Quoted(quote), Class::Quoted)
            }
            (Self::LineComment, '\n' | '\r') | (Self::AfterStar, '/') => (Self::Code, Class::Blank),
            (Self::LineComment, _) => (Self::LineComment, Class::Blank),
            (Self::BlockComment | Self::AfterStar, '*') => (Self::AfterStar, Class::Blank),
            (Self::BlockComment | Self::AfterStar, _) => (Self::BlockComment, Class::Blank),
        };
        class
    }

    /// What would be left open if the text ended here.
    pub(crate) fn unclosed(self) -> Option<&'static str> {
        match self {
            Self::Code | Self::AfterSlash | Self::LineComment => None,
            Self::Quoted('`') => Some("name in backticks"),
            Self::Quoted(_) | Self::AfterBackslash(_) => Some("string"),
            Self::BlockComment | Self::AfterStar => Some("comment"),
        }
    }
}
