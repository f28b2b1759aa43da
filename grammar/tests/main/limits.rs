use ballroom_grammar::{MAX_CLAUSES, MAX_DEPTH, MAX_STATEMENT_BYTES, parse};

/// Each way to nest, as what comes before and after the inner expression.
const NESTINGS: &[(&str, &str)] = &[
    ("(", ")"),
    ("[", "]"),
    ("[x IN ", " | x]"),
    ("{a: ", "}"),
    ("f(", ")"),
    ("all(x IN ", " WHERE x)"),
    ("reduce(s = ", ", x IN l | s)"),
    ("a[", "..]"),
    ("count {a: ", "}"),
    ("(a {x: ", "})"),
    ("(a {x: ", "})-->()"),
    ("[(a WHERE ", ")-->() | 1]"),
    ("EXISTS { MATCH (a) DURING LAST ", " }"),
    ("COUNT { CALL { RETURN ", " } }"),
    ("CASE WHEN ", " THEN 1 END"),
    ("NOT ", ""),
    ("- ", ""),
    ("NOT a = ", ""),
    ("", " + 1"),
    ("", ".a"),
    ("", " IS NULL"),
];

fn nested((before, after): (&str, &str), inner: &str, levels: usize) -> String {
    format!("RETURN {}{inner}{}", before.repeat(levels), after.repeat(levels))
}

#[test]
fn deep_nesting_is_refused_within_a_test_thread_s_stack() {
    for &nesting in NESTINGS {
        parse(&nested(nesting, "a", MAX_DEPTH / 4)).unwrap_or_else(|e| panic!("{nesting:?}: {e}"));
        for levels in [MAX_DEPTH + 1, 50_000] {
            assert!(parse(&nested(nesting, "a", levels)).unwrap_err().is_limit, "{nesting:?}");
        }
    }
    assert!(parse(&nested(("[", "]"), "1", MAX_DEPTH - 2)).is_ok());
}

/// With any backtracking at all, these would take 2^45 steps.
#[test]
fn an_error_deep_inside_is_found_at_once() {
    for &nesting in NESTINGS {
        assert!(!parse(&nested(nesting, "?", 45)).unwrap_err().is_limit, "{nesting:?}");
    }
    assert!(parse(&nested(("1 < (", ") < 2"), "a", 25)).unwrap_err().is_limit);
}

#[test]
fn long_flat_statements_parse() {
    assert!(parse(&format!("RETURN [{}0]", "{a: 'b'}, ".repeat(50_000))).is_ok());
    assert!(parse(&format!("RETURN {}true", "NOT a = 1 OR ".repeat(20_000))).is_ok());
    assert!(parse(&"WITH 1 AS a ".repeat(MAX_CLAUSES)).is_ok());
    assert!(parse(&"CREATE (:A {x: 1}) ".repeat(5 * MAX_CLAUSES)).is_ok());
}

#[test]
fn oversized_statements_are_refused() {
    assert!(parse(&"WITH 1 AS a ".repeat(MAX_CLAUSES + 1)).unwrap_err().is_limit);
    assert!(parse(&" ".repeat(MAX_STATEMENT_BYTES + 1)).unwrap_err().is_limit);
}
