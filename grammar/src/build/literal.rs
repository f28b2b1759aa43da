//! Numbers and strings.

use std::num::IntErrorKind;
use std::str::Chars;

use super::{Node, Result};
use crate::ast::ExprKind;
use crate::error::excerpt;
use crate::{Span, SyntaxError};

pub(super) fn number(node: &Node) -> Result<ExprKind> {
    let text = node.text();
    let refuse = |cause: &str| node.error(format!("{} {cause}", excerpt(text)));
    let (sign, magnitude) = text.split_at(usize::from(text.starts_with('-')));
    let integer = match magnitude.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => i64::from_str_radix(&[sign, digits].concat(), 16),
        Some(("0o", digits)) => i64::from_str_radix(&[sign, digits].concat(), 8),
        _ if magnitude.bytes().all(|byte| byte.is_ascii_digit()) => text.parse(),
        _ => {
            return match text.parse::<f64>() {
                Ok(float) if float.is_finite() => Ok(ExprKind::Float(float)),
                Ok(_) => Err(refuse("is too large for a floating-point number")),
                Err(_) => Err(refuse("is not a number")),
            };
        }
    };
    integer.map(ExprKind::Integer).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
            refuse("does not fit in a 64-bit integer")
        }
        _ => refuse("is not a number"),
    })
}

pub(super) fn count(node: &Node) -> Result<u64> {
    node.text().parse().map_err(|_| node.error(format!("{} is too large", excerpt(node.text()))))
}

pub(super) fn string(node: &Node) -> Result<String> {
    let mut rest = &node.text()[1..node.text().len() - 1];
    let closing_quote = node.span().end - 1;
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let mut chars = escape.chars();
        let Some(c) = unescape(&mut chars) else {
            let start = closing_quote - escape.len() - 1;
            let span = Span { start, end: start + 1 + escape.ceil_char_boundary(1) };
            let message = format!("{} starts no valid escape", excerpt(node.source(span)));
            return Err(SyntaxError::new(span, message).with_hint("write `\\\\` for a backslash"));
        };
        text.push_str(plain);
        text.push(c);
        rest = chars.as_str();
    }
    text.push_str(rest);
    Ok(text)
}

/// Reads what follows a backslash.
fn unescape(chars: &mut Chars) -> Option<char> {
    match chars.next()? {
        c @ ('\\' | '\'' | '"' | '`') => Some(c),
        'b' | 'B' => Some('\u{8}'),
        'f' | 'F' => Some('\u{C}'),
        'n' | 'N' => Some('\n'),
        'r' | 'R' => Some('\r'),
        't' | 'T' => Some('\t'),
        'U' => char::from_u32(hexadecimal(chars, 8)?),
        'u' => {
            let high = hexadecimal(chars, 4)?;
            char::from_u32(high).or_else(|| {
                *chars = chars.as_str().strip_prefix("\\u")?.chars();
                let pair = [high as u16, hexadecimal(chars, 4)? as u16];
                char::decode_utf16(pair).next()?.ok()
            })
        }
        _ => None,
    }
}

fn hexadecimal(chars: &mut Chars, digits: usize) -> Option<u32> {
    (0..digits).try_fold(0, |code, _| Some(code << 4 | chars.next()?.to_digit(16)?))
}
