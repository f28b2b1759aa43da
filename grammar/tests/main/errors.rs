use ballroom_grammar::parse;

use crate::trees::STATEMENTS;

#[test]
fn an_error_names_the_place_and_the_cause() {
    let mut wrong = Vec::new();
    for (text, place, message) in [
        ("", "", "expected a statement, found the end of the statement"),
        ("WITH f(1 RETURN 2", "RETURN", "expected `)` or `,`, found `RETURN`"),
        ("MATCH (n) WHERE RETURN n", "RETURN", "expected an expression, found `RETURN`"),
        ("RETURN 1 +", "", "expected an expression, found the end of the statement"),
        ("MATCH (n:A RETURN n", "RETURN", "expected properties, `)` or `WHERE`, found `RETURN`"),
        ("MATCH (a)-[:R]>(b)", ">", "expected `-`, found `>`"),
        ("RETURN {a 1}", "1", "expected `:`, found `1`"),
        ("COPY A FROM a.csv", "a", "expected a path in quotes, found `a`"),
        ("CREATE NODE TABLE A (id)", ")", "expected a type, found `)`"),
        ("RETURN 1; RETURN 2", "RETURN", "expected one statement, found a second"),
        ("RETURN 'it", "'", "this string is never closed"),
        ("RETURN 1 /* one", "/*", "this comment is never closed"),
        ("RETURN 'C:\\data'", "\\d", "`\\d` starts no valid escape"),
        ("RETURN 12ab", "12ab", "`12ab` is not a number"),
        ("RETURN 1e999", "1e999", "`1e999` is too large for a floating-point number"),
        ("RETURN sum(*)", "*", "only `count` takes `*`"),
        ("RETURN \u{1b}", "\u{1b}", "expected an expression, found `\\u{1b}`"),
        ("REMOVE n", "n", "`REMOVE` takes `n.key` or `n:Label`"),
    ] {
        let error = parse(text).unwrap_err();
        if (&text[error.span.start..error.span.end], error.message.as_str()) != (place, message) {
            wrong.push((text, error));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_misspelt_keyword_gets_a_suggestion() {
    for (text, keyword) in [
        ("MACTH (n) RETURN n", "MATCH"),
        ("MATCH (n) retrun n", "RETURN"),
        ("MATCH (n) WERE n.x RETURN n", "WHERE"),
        ("RETURN DISTNCT n", "DISTINCT"),
        ("CREATE NOD TABLE A (id INT64)", "NODE"),
        ("COPY A FORM 'a.csv'", "FROM"),
        ("COMIT", "COMMIT"),
    ] {
        assert_eq!(parse(text).unwrap_err().hint, Some(format!("did you mean `{keyword}`?")));
    }
    assert_eq!(parse("MATCH (n) banana n").unwrap_err().hint, None);
    assert!(parse("MATCH (match) RETURN 1").unwrap_err().hint.unwrap().contains("backticks"));
}

#[test]
fn mutated_statements_never_panic() {
    let mut state = 1_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let tokens: Vec<Vec<&str>> = STATEMENTS
        .iter()
        .map(|text| text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).collect())
        .collect();
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut parts = tokens[below(tokens.len())].clone();
        for _ in 0..=below(3) {
            let donor = &tokens[below(tokens.len())];
            let (at, from) = (below(parts.len() + 1), below(donor.len()));
            let graft = donor[from..].iter().take(below(3)).copied();
            parts.splice(at..parts.len().min(at + below(3)), graft);
        }
        let text = parts.concat();
        match parse(&text) {
            Ok(_) => accepted += 1,
            Err(error) => {
                assert!(text.get(error.span.start..error.span.end).is_some(), "{text}");
                let is_vague = ["internal", "did not"].iter().any(|s| error.message.starts_with(s));
                assert!(!is_vague, "{text}: {error}");
            }
        }
    }
    assert!(accepted > 1000);
}
