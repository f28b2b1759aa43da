//! Turns pest's list of the rules that it tried into a message for a person.

use pest::error::{Error, ErrorVariant, InputLocation};

use crate::error::excerpt;
use crate::limits::too_deep;
use crate::rules::{KEYWORDS, Rule, keyword, leading, recognize};
use crate::{Span, SyntaxError};

/// Each guess at a misspelt keyword parses the statement again, so long ones get no guesses.
const MOST_BYTES_TO_RESPELL: usize = 64 << 10;

const END: &str = "the end of the statement";

pub(crate) fn explain(text: &str, error: &Error<Rule>) -> SyntaxError {
    let start = position(error);
    let token = token_at(&text[start..]);
    let span = Span { start, end: start + token.len() };
    // pest's only other error is its guard against running out of stack.
    let ErrorVariant::ParsingError { positives: tried, .. } = &error.variant else {
        return too_deep(span);
    };
    if tried == &[Rule::EOI] && recognize(&text[start..]).is_ok() {
        return SyntaxError::new(span, "expected one statement, found a second")
            .with_hint("run them one at a time");
    }
    let found = if token.is_empty() { END.to_owned() } else { excerpt(token) };
    let message = match expectations(tried).as_slice() {
        [] => format!("did not expect {found}"),
        [only] => format!("expected {only}, found {found}"),
        [others @ .., last] => format!("expected {} or {last}, found {found}", others.join(", ")),
    };
    SyntaxError { hint: hint(text, span, tried), ..SyntaxError::new(span, message) }
}

fn position(error: &Error<Rule>) -> usize {
    match error.location {
        InputLocation::Pos(start) | InputLocation::Span((start, _)) => start,
    }
}

fn token_at(rest: &str) -> &str {
    [Rule::name, Rule::number, Rule::string, Rule::parameter]
        .into_iter()
        .find_map(|rule| leading(rule, rest))
        .unwrap_or_else(|| &rest[..rest.ceil_char_boundary(1)])
}

/// What could have come next, less the many ways in which an expression can go on.
fn expectations(tried: &[Rule]) -> Vec<String> {
    let starts_operand = tried.contains(&Rule::atom);
    let follows_operand = tried.contains(&Rule::lookup);
    let mut phrases = Vec::new();
    for &rule in tried {
        let is_noise = match rule {
            Rule::NOT => starts_operand,
            Rule::AND | Rule::OR | Rule::XOR | Rule::IS | Rule::labels => follows_operand,
            Rule::time => follows_operand && tried.contains(&Rule::close_bracket),
            Rule::ASCENDING | Rule::DESCENDING | Rule::EOI => true,
            _ => false,
        };
        let phrase = describe(rule).map(str::to_owned).or_else(|| Some(excerpt(&keyword(rule)?)));
        phrases.extend(phrase.filter(|phrase| !is_noise && !phrases.contains(phrase)));
    }
    if tried.contains(&Rule::EOI) {
        phrases.push(END.to_owned());
    }
    phrases
}

fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::statement => "a statement",
        Rule::query | Rule::branch | Rule::clause => "a clause",
        Rule::expression | Rule::atom | Rule::item | Rule::sort_key | Rule::projection => {
            "an expression"
        }
        Rule::assignment | Rule::target => "a property or a label",
        Rule::path => "a pattern",
        Rule::edge => "an edge",
        Rule::labels | Rule::any_label => "a label",
        Rule::types => "an edge type",
        Rule::properties => "properties",
        Rule::selector => "a property",
        Rule::time => "`AS OF`, `DURING`",
        Rule::set_validity => "`SET`",
        Rule::file => "a path in quotes",
        Rule::name => "a name",
        Rule::base_type => "a type",
        Rule::variable => "a variable",
        Rule::string => "a string",
        Rule::digits => "a whole number",
        Rule::open => "`(`",
        Rule::close => "`)`",
        Rule::close_bracket => "`]`",
        Rule::open_brace => "`{`",
        Rule::close_brace => "`}`",
        Rule::comma => "`,`",
        Rule::colon => "`:`",
        Rule::bar => "`|`",
        Rule::equals => "`=`",
        Rule::plus_equals => "`+=`",
        Rule::dash => "`-`",
        _ => return None,
    })
}

fn hint(text: &str, span: Span, tried: &[Rule]) -> Option<String> {
    let token = &text[span.start..span.end];
    let before = text[..span.start].trim_end();
    let follows = |word: &str| {
        let last = before.rsplit(char::is_whitespace).next();
        last.is_some_and(|last| last.eq_ignore_ascii_case(word))
    };
    let habit = match &*token.to_ascii_uppercase() {
        "=" if text[..span.start].ends_with('=') => Some("equality is written `=`"),
        "&" => Some("write `AND`"),
        "‘" | "’" | "“" | "”" => Some("strings take straight quotes: ' or \""),
        "–" | "—" | "−" => Some("write a plain hyphen: -"),
        "|" if text[span.end..].starts_with('|') => Some("join strings and lists with `+`"),
        "OFFSET" => Some("write `SKIP`"),
        "SHORTEST" => Some("write `p = shortestPath((a)-[*]-(b))`"),
        "DEFAULT" => Some("a column has no default: it is null unless it is given"),
        "FOR" if follows("INDEX") => Some("write `CREATE INDEX ON Table (column)`"),
        _ if follows("CONSTRAINT") => Some("for a unique key, use `CREATE NODE TABLE`"),
        "#" => Some("a comment starts with `//`"),
        _ => None,
    };
    if let Some(habit) = habit {
        return Some(habit.to_owned());
    }
    if text.len() > MOST_BYTES_TO_RESPELL {
        return None;
    }
    let is_reserved = tried.contains(&Rule::variable) && leading(Rule::reserved, token).is_some();
    if is_reserved && gets_further(text, span, "x", span.end) {
        return Some(format!("to use this keyword as a variable, put it in backticks: `{token}`"));
    }
    // A misspelt keyword often passes for a variable, so that only the next word fails.
    let word_start = before.trim_end_matches(char::is_alphabetic).len();
    [span, Span { start: word_start, end: before.len() }]
        .into_iter()
        .find_map(|word| respell(text, word, span.end))
        .map(|keyword| format!("did you mean `{keyword}`?"))
}

/// The keyword nearest to `word` with which the statement parses beyond `failure`.
fn respell(text: &str, word: Span, failure: usize) -> Option<&'static str> {
    let written = text[word.start..word.end].to_uppercase();
    if written.len() < 2 || !written.starts_with(char::is_alphabetic) {
        return None;
    }
    let mut near: Vec<_> = KEYWORDS
        .iter()
        .map(|keyword| (strsim::osa_distance(&written, keyword), *keyword))
        .filter(|(edits, keyword)| (1..=keyword.len().div_ceil(3)).contains(edits))
        .collect();
    near.sort_unstable();
    near.into_iter()
        .map(|(_, keyword)| keyword)
        .find(|keyword| gets_further(text, word, keyword, failure))
}

/// Whether the parser passes byte `failure` of `text` once `word` is replaced.
fn gets_further(text: &str, word: Span, replacement: &str, failure: usize) -> bool {
    let changed = [&text[..word.start], replacement, &text[word.end..]].concat();
    let after_failure = text.len() - failure;
    recognize(&changed).err().is_none_or(|error| changed.len() - position(&error) < after_failure)
}
