//! Cuts a script into statements at each `;` that is outside quotes and comments.

use std::collections::VecDeque;
use std::mem;

use crate::scan::{Class, Scanner};

/// One statement of a script, without its `;` or the blanks and comments before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The statement.
    pub text: String,
    /// How many bytes of the script come before it.
    pub offset: usize,
    /// The line that it starts on, from 1.
    pub line: usize,
    /// The character of that line that it starts at, from 1.
    pub column: usize,
}

/// Cuts up a script that arrives a part at a time, looking at each character once.
#[derive(Clone, Debug)]
pub struct Splitter {
    scanner: Scanner,
    complete: VecDeque<Piece>,
    pending: Piece,
    /// How many characters of `pending` are neither blank nor comment.
    code: usize,
    offset: usize,
    line: usize,
    column: usize,
}

impl Default for Splitter {
    fn default() -> Self {
        Self::new()
    }
}

impl Splitter {
    /// A splitter at the start of a script.
    pub fn new() -> Self {
        Self {
            scanner: Scanner::default(),
            complete: VecDeque::new(),
            pending: Piece { text: String::new(), offset: 0, line: 1, column: 1 },
            code: 0,
            offset: 0,
            line: 1,
            column: 1,
        }
    }

    /// Takes the next part of the script, which may end anywhere.
    pub fn push(&mut self, text: &str) {
        for c in text.chars() {
            self.offset += c.len_utf8();
            match c {
                '\n' => (self.line, self.column) = (self.line + 1, 1),
                '\u{FEFF}' => {}
                _ => self.column += 1,
            }
            match self.scanner.feed(c) {
                Class::Code if c == ';' => {
                    self.cut();
                    continue;
                }
                Class::Code => self.code += 1,
                Class::CommentOpener => self.code -= 1,
                Class::Quoted | Class::Blank => {}
            }
            if self.is_incomplete() {
                self.pending.text.push(c);
            } else {
                self.cut();
            }
        }
    }

    /// The earliest statement whose `;` has arrived and that has not been taken yet.
    pub fn next_statement(&mut self) -> Option<Piece> {
        self.complete.pop_front()
    }

    /// Whether anything but blanks and finished comments follows the last `;`.
    pub fn is_incomplete(&self) -> bool {
        self.code > 0 || self.scanner.unclosed().is_some()
    }

    /// Ends the script, and gives the last statement if it had no `;`.
    pub fn finish(self) -> Option<Piece> {
        self.is_incomplete().then_some(self.pending)
    }

    /// Starts a new piece here, and keeps the pending one if there is anything in it.
    fn cut(&mut self) {
        let Self { offset, line, column, .. } = *self;
        let next = Piece { text: String::new(), offset, line, column };
        let piece = mem::replace(&mut self.pending, next);
        if mem::take(&mut self.code) > 0 {
            self.complete.push_back(piece);
        }
    }
}

/// Every statement of a whole script. The last needs no `;`.
pub fn split(script: &str) -> Vec<Piece> {
    let mut splitter = Splitter::new();
    splitter.push(script);
    let mut pieces = Vec::from(mem::take(&mut splitter.complete));
    pieces.extend(splitter.finish());
    pieces
}
