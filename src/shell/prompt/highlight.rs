//! Colours a statement as it is typed, in the terminal's own palette.

use nu_ansi_term::{Color, Style};
use reedline::{Highlighter, StyledText};

use super::tokens::{Kind, Token, tokens};
use crate::KEYWORDS;

pub struct Colours;

impl Highlighter for Colours {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        let mut styled = StyledText::new();
        if line.trim_start().starts_with(':') && !line.contains('\n') {
            let length = line.len() - line.trim_start().trim_start_matches(|c| c != ' ').len();
            styled.push((Color::Blue.bold(), line[..length].into()));
            styled.push((Style::new(), line[length..].into()));
            return styled;
        }
        let tokens: Vec<_> = tokens(line).collect();
        for (position, token) in tokens.iter().enumerate() {
            let before = position.checked_sub(1).map(|before| &tokens[before]);
            styled.push((style(before, token, tokens.get(position + 1)), token.text.into()));
        }
        styled
    }
}

fn style(before: Option<&Token>, token: &Token, after: Option<&Token>) -> Style {
    let follows = |symbol| before.is_some_and(|before| before.text == symbol);
    let precedes = |symbol| after.is_some_and(|after| after.text == symbol);
    match token.kind {
        Kind::Comment => Style::new().dimmed(),
        Kind::String | Kind::OpenString => Color::Yellow.normal(),
        Kind::Number | Kind::Parameter => Color::Magenta.normal(),
        Kind::Word if follows(":") => Color::Cyan.normal(),
        // Keywords serve as names too, as in `n.end` and `{key: 1}`.
        Kind::Word if follows(".") || precedes(":") => Style::new(),
        Kind::Word if token.is(&KEYWORDS) => Color::Green.bold(),
        Kind::Word if precedes("(") => Color::Blue.normal(),
        Kind::Word | Kind::Blank | Kind::Symbol => Style::new(),
    }
}
