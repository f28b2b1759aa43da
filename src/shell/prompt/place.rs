//! What kind of thing belongs at the cursor, judged by the tokens before it.

use super::tokens::{Kind, Token, tokens};

#[derive(Debug, PartialEq)]
pub enum Wanted {
    Nothing,
    Procedure,
    /// A column that this procedure yields.
    Column(String),
    /// An option of this procedure, or of `COPY`.
    Option(String),
    /// The string given to an option of a procedure, or of `COPY`.
    OptionValue {
        owner: String,
        option: String,
    },
    /// The name that this procedure takes first.
    Subject(String),
    Label,
    EdgeType,
    /// A property of what has this label or type, or of anything.
    Property(Option<String>),
    Table,
    Subgraph,
    StoredResult,
    Parameter,
    File,
    /// A keyword, a function, or one of these variables.
    Word(Vec<String>),
}

pub struct Place<'a> {
    pub wanted: Wanted,
    /// Where the text that a suggestion replaces starts.
    pub start: usize,
    /// The quote that opened the string that the cursor is in.
    pub quote: Option<&'a str>,
}

impl<'a> Place<'a> {
    pub fn at(text: &'a str, cursor: usize) -> Self {
        let mut before: Vec<_> = tokens(&text[..cursor]).collect();
        let is_unfinished = |it: &mut Token| !matches!(it.kind, Kind::Blank | Kind::Symbol);
        let typed = before.pop_if(is_unfinished);
        before.retain(Token::is_code);
        let before = before.rsplit(|token| token.text == ";").next().unwrap_or_default();
        let after = tokens(&text[cursor..]).filter(Token::is_code).take_while(|it| it.text != ";");
        let statement: Vec<_> = before.iter().copied().chain(after).collect();

        let start = typed.map_or(cursor, |typed| typed.start);
        let (wanted, start, quote) = match typed.map(|typed| typed.kind) {
            None | Some(Kind::Word) => (in_code(before, &statement), start, None),
            Some(Kind::Parameter) => (Wanted::Parameter, start + 1, None),
            Some(Kind::OpenString) => (in_string(before), start + 1, Some(&text[start..=start])),
            Some(_) => (Wanted::Nothing, cursor, None),
        };
        Self { wanted, start, quote }
    }
}

/// The tokens up to and including the innermost bracket that is still open.
fn up_to_bracket<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let is_open = |token: &Token| {
        depth += i32::from(token.is(&[")", "]", "}"])) - i32::from(token.is(&["(", "[", "{"]));
        depth < 0
    };
    &tokens[..tokens.iter().rposition(is_open).map_or(0, |position| position + 1)]
}

/// The procedure, or `COPY`, whose options the end of `before` lies directly within.
fn owner_of_options(before: &[Token]) -> Option<String> {
    match up_to_bracket(before) {
        [outside @ .., brace] if brace.text == "{" => match up_to_bracket(outside) {
            [.., call, name, bracket] if call.is(&["CALL"]) && bracket.text == "(" => {
                Some(name.name())
            }
            _ => None,
        },
        [copy, .., file, bracket] if copy.is(&["COPY"]) && bracket.text == "(" => {
            matches!(file.kind, Kind::String | Kind::Parameter).then(|| "COPY".into())
        }
        _ => None,
    }
}

fn in_string(before: &[Token]) -> Wanted {
    // A string in a list belongs to whatever the list does.
    let before = match up_to_bracket(before) {
        [outside @ .., bracket] if bracket.text == "[" => outside,
        _ => before,
    };
    match (before, owner_of_options(before)) {
        ([.., option, sign], Some(owner)) if sign.is(&[":", "="]) => {
            Wanted::OptionValue { owner, option: option.name().to_lowercase() }
        }
        ([.., call, name, bracket], _) if call.is(&["CALL"]) && bracket.text == "(" => {
            Wanted::Subject(name.name())
        }
        ([.., keyword], _) if keyword.is(&["FROM", "TO", "DATABASE"]) => Wanted::File,
        _ => Wanted::Nothing,
    }
}

fn in_code(before: &[Token], statement: &[Token]) -> Wanted {
    let words = || Wanted::Word(variables(statement));
    let Some((last, earlier)) = before.split_last() else { return words() };
    let (bracket, outside) = up_to_bracket(before).split_last().unzip();
    let bracket = bracket.map_or("", |bracket| bracket.text);
    let starts_entry = last.text == "," || last.text == bracket;

    if let Some(owner) = owner_of_options(before).filter(|_| starts_entry) {
        return Wanted::Option(owner);
    }
    if let Some(procedure) = yielding(before) {
        return Wanted::Column(procedure);
    }
    let is_subquery = outside
        .and_then(<[_]>::last)
        .is_some_and(|it| it.is(&["CALL", "EXISTS", "COUNT", "COLLECT", ")"]));
    let is_in_map = bracket == "{" && !is_subquery;
    let is_in_edge =
        bracket == "[" && outside.and_then(<[_]>::last).is_some_and(|it| it.text == "-");
    let defines_table = before[0].is(&["CREATE", "ALTER", "DROP"]);
    match &*last.text.to_uppercase() {
        "." => Wanted::Property(earlier.last().and_then(|it| label_of(it, statement))),
        "{" | "," if is_in_map => Wanted::Property(match outside {
            Some([.., colon, label]) if colon.text == ":" => Some(label.name()),
            _ => None,
        }),
        ":" | "|" if is_in_edge => Wanted::EdgeType,
        ":" if !is_in_map => Wanted::Label,
        "|" if bracket == "(" && matches!(earlier, [.., it, _] if it.is(&[":", "|"])) => {
            Wanted::Label
        }
        _ if earlier.last().is_some_and(|it| it.is(&[".", ":"])) => words(),
        "CALL" => Wanted::Procedure,
        "USE" => Wanted::Subgraph,
        "COPY" => Wanted::Table,
        "SUBGRAPH" if before[0].is(&["DROP"]) => Wanted::Subgraph,
        "RESULT" if before[0].is(&["DROP"]) => Wanted::StoredResult,
        "TABLE" if before[0].is(&["ALTER", "DROP"]) => Wanted::Table,
        "ON" if defines_table && before.iter().any(|it| it.is(&["INDEX"])) => Wanted::Table,
        "FROM" | "TO" if defines_table && bracket == "(" => Wanted::Label,
        "(" if defines_table && matches!(earlier, [.., on, _] if on.is(&["ON"])) => {
            Wanted::Property(earlier.last().map(Token::name))
        }
        _ => words(),
    }
}

/// The procedure whose list of columns `before` ends in, at the start of an item.
fn yielding(before: &[Token]) -> Option<String> {
    let mut rest = before;
    loop {
        rest = match rest {
            [earlier @ .., keyword] if keyword.is(&["YIELD"]) => {
                let call = earlier.iter().rposition(|token| token.is(&["CALL"]))?;
                return earlier.get(call + 1).map(Token::name);
            }
            [earlier @ .., _, alias, _, comma] if comma.text == "," && alias.is(&["AS"]) => earlier,
            [earlier @ .., _, comma] if comma.text == "," => earlier,
            _ => return None,
        };
    }
}

/// The label or type that a pattern gives a variable.
fn label_of(variable: &Token, statement: &[Token]) -> Option<String> {
    statement.windows(4).find_map(|tokens| match tokens {
        [open, name, colon, label] if open.is(&["(", "["]) && colon.text == ":" => {
            (name.text == variable.text && label.kind == Kind::Word).then(|| label.name())
        }
        _ => None,
    })
}

fn variables(statement: &[Token]) -> Vec<String> {
    let declared = statement.windows(2).filter(|pair| pair[0].is(&["(", "[", "AS", "YIELD", ","]));
    let names = declared.map(|pair| pair[1]).filter(|it| it.kind == Kind::Word);
    names.filter(|name| !name.is(&crate::KEYWORDS)).map(|name| name.name()).collect()
}
