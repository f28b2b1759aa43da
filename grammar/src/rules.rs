//! The parser that pest generates from `grammar.pest`, and the words that it knows.

use std::borrow::Cow;
use std::sync::LazyLock;

use pest::Parser;
use pest::error::Error;
use pest::iterators::Pairs;

#[derive(pest_derive::Parser)]
#[grammar = "grammar.pest"]
struct Grammar;

/// Every keyword, in capitals. Most are usable as names too.
pub static KEYWORDS: LazyLock<Vec<&'static str>> = LazyLock::new(|| {
    Rule::all_rules().iter().filter_map(|rule| keyword(*rule)).map(|word| &*word.leak()).collect()
});

/// The keyword that `rule` matches, if it matches one.
pub(crate) fn keyword(rule: Rule) -> Option<String> {
    let name = format!("{rule:?}");
    let is_keyword =
        name.starts_with(char::is_uppercase) && !matches!(rule, Rule::EOI | Rule::WHITESPACE);
    is_keyword.then(|| name.trim_end_matches('_').to_owned())
}

pub(crate) fn recognize(text: &str) -> Result<Pairs<'_, Rule>, Error<Rule>> {
    Grammar::parse(Rule::input, text)
}

/// The start of `text` that the token `rule` matches.
pub(crate) fn leading(rule: Rule, text: &str) -> Option<&str> {
    Grammar::parse(rule, text).ok().map(|pairs| pairs.as_str())
}

/// `name` as it must be written in a statement: in backticks unless it is a plain word.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    if !name.starts_with('`') && leading(Rule::variable, name) == Some(name) {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(format!("`{}`", name.replace('`', "``")))
    }
}
