use ballroom_grammar::ast::*;
use ballroom_grammar::{Span, parse, quote_name};

/// One of each form of statement, clause and expression.
pub const STATEMENTS: &[&str] = &[
    "CREATE NODE TABLE Paper (id STRING PRIMARY KEY, day DATE, words FLOAT[1433]) VALID FROM day",
    "create node table if not exists A (primary INT64, tags STRING[][], PRIMARY KEY(primary));",
    "CREATE REL TABLE W (FROM A TO B, FROM B TO B, from DATE, to DATE) VALID FROM from TO to",
    "CREATE REL TABLE CITES (FROM Paper TO Paper, time DATE) VALID AT time",
    "ALTER TABLE A ADD COLUMN IF NOT EXISTS x INT64",
    "ALTER TABLE A DROP IF EXISTS x",
    "ALTER TABLE A RENAME to TO until",
    "ALTER TABLE A RENAME TO B",
    "ALTER TABLE A SET VALID AT time",
    "ALTER TABLE A DROP VALID",
    "CREATE VECTOR INDEX IF NOT EXISTS ON Paper (words)",
    "DROP INDEX IF EXISTS ON Paper (title)",
    "DROP TABLE IF EXISTS A",
    "DROP RESULT result",
    "DROP SUBGRAPH recent",
    "CREATE SUBGRAPH s AS (:A)-[:W]->(p:P WHERE p.pages > 4), (:P) DURING 1 TO date('2020-01-01')",
    "CREATE SUBGRAPH live AS (:User)-[:MESSAGED]->(:User) DURING LAST duration('P30D')",
    "COPY CITES FROM 'cites.csv' (from = 'Paper', to = 'Paper', HEADER)",
    "COPY (MATCH (p:Paper) RETURN p.id AS id) TO $file",
    "COPY Paper TO 'papers.csv' (delimiter = '\\t')",
    "BEGIN TRANSACTION READ ONLY",
    "COMMIT",
    "ROLLBACK",
    "CHECKPOINT",
    "BACKUP TO 'folder'",
    "EXPORT DATABASE 'folder'",
    "IMPORT DATABASE 'folder'",
    "EXPLAIN USE recent MATCH (n) RETURN count(n) // why",
    "PROFILE MATCH (a)-[e:W WHERE e.x > 1]->(l) AS OF date('2015-06-01') WHERE l.x = 1 RETURN a",
    "LOAD CSV WITH HEADERS FROM 'a.csv' AS row FIELDTERMINATOR ';' MERGE (p:P {id: row.id})",
    "MERGE (a) ON CREATE SET a.x = 1, a:L ON MATCH SET a += {y: 2} REMOVE a.z, a:M DETACH DELETE a",
    "MATCH p = shortestPath((start)-[:A|:B*..5]-(end)) RETURN DISTINCT * ORDER BY p DESC SKIP 1",
    "MATCH (result:REL)-[time:REL]->(commit), (order:Order) RETURN result.match AS limit LIMIT 2",
    "WITH 1 AS last OPTIONAL MATCH (n) DURING last TO last + 1 RETURN n UNION ALL RETURN 1 AS n",
    "MATCH (n) DURING last([1]) TO 2 CREATE node = (n)<-[:R $properties]-(index)",
    "CALL db.labels",
    "CALL embed('g', {dim: 8}) YIELD node AS n, embedding WHERE n.x RETURN n {.*, .x, y: 1, n}",
    "MATCH (a) CALL (a) { RETURN 1 AS x } CALL { WITH a RETURN 2 AS y } CALL f() YIELD * RETURN x",
    "RETURN EXISTS { (a)-->(b) WHERE b.x }, COUNT { MATCH (a) RETURN a }, exists((a)<--())",
    "RETURN [x IN l WHERE x > 1 | x], [p = (a)-->(b) WHERE b:L | p], all(x IN l WHERE x IS NULL)",
    "RETURN reduce(s = 0, x IN l[1..] | s + x), CASE a WHEN 1 THEN 2 ELSE -.5e-3 END, /* c */ $0",
    "UNWIND [1, 0x1F, 0o7] AS größe RETURN NOT `a``b` STARTS WITH \"\\u00e9\" XOR größe =~ 'x'",
];

fn clause(text: &str) -> ClauseKind {
    let StatementKind::Query(mut query) = parse(text).unwrap().kind else { panic!("no query") };
    query.branches.remove(0).clauses.remove(0).kind
}

fn item(text: &str) -> ProjectionItem {
    let ClauseKind::Return(mut list) = clause(&format!("RETURN {text}")) else { unreachable!() };
    list.items.remove(0)
}

fn kind(text: &str) -> ExprKind {
    item(text).expr.kind
}

fn name(text: &str) -> Name {
    Name { text: text.to_owned(), span: Span::default() }
}

#[test]
fn every_form_parses() {
    for text in STATEMENTS {
        parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    }
}

#[test]
fn operators_bind_in_order() {
    for (plain, explicit) in [
        ("a OR b XOR c AND NOT d = e", "a OR (b XOR (c AND (NOT (d = e))))"),
        ("a = b IN c + d * e ^ -f.g[0]", "a = (b IN (c + (d * (e ^ (-((f.g)[0]))))))"),
        ("a - b - c + d", "((a - b) - c) + d"),
        ("a ^ b ^ c", "(a ^ b) ^ c"),
        ("a = b + c IS NULL", "a = ((b + c) IS NULL)"),
        ("a < b <= c = d", "a < b AND b <= c AND c = d"),
        ("a OR b OR c OR d", "(a OR b) OR (c OR d)"),
        ("a -1", "a - 1"),
        ("(a)-(b)", "a - b"),
        ("(a)<-1", "a < (-1)"),
        ("(a)--(1)", "a - (-(1))"),
    ] {
        assert_eq!(kind(plain), kind(explicit), "{plain}");
    }
    assert_ne!(kind("a < b < c"), kind("(a < b) < c"));
}

#[test]
fn literals_have_their_values() {
    assert_eq!(kind("-9223372036854775808"), ExprKind::Integer(i64::MIN));
    assert_eq!(kind("-0x1e"), ExprKind::Integer(-30));
    assert_eq!(kind("1.5E-1"), ExprKind::Float(0.15));
    assert_eq!(kind(r"'a\'\n\uD83D\uDE00\\'"), ExprKind::String("a'\n😀\\".into()));
    assert_eq!(kind("`a``b`"), ExprKind::Variable("a`b".into()));
}

#[test]
fn forms_that_look_alike_are_told_apart() {
    assert!(matches!(kind("[x IN l]"), ExprKind::ListComprehension(_, None)));
    assert!(matches!(kind("[x IN l, 1]"), ExprKind::List(_)));
    assert!(matches!(kind("[(x) IN l]"), ExprKind::List(_)));
    assert!(matches!(kind("[(a)--(b) | b]"), ExprKind::PatternComprehension(_)));
    assert!(matches!(kind("(a {x: ')'})-[:R]->()"), ExprKind::Pattern(_)));
    assert!(matches!(kind("(a {x: 1})"), ExprKind::MapProjection(..)));
    assert!(matches!(kind("(a:L)"), ExprKind::HasLabels(..)));
    assert!(matches!(kind("l[..2]"), ExprKind::Slice { from: None, to: Some(_), .. }));
    assert!(matches!(kind("l[2..]"), ExprKind::Slice { from: Some(_), to: None, .. }));
}

#[test]
fn a_column_is_named_as_written() {
    assert_eq!(item("count( * ) /* all */ , 1").column, "count( * )");
    assert_eq!(item("(a + 1) * b  // twice").column, "(a + 1) * b");
    assert_eq!(item("`a b`").column, "a b");
}

#[test]
fn lengths_are_inclusive_bounds() {
    for (text, min, max) in [
        ("", 1, None),
        ("3", 3, Some(3)),
        ("0..", 0, None),
        ("..4", 1, Some(4)),
        ("2..5", 2, Some(5)),
    ] {
        let ClauseKind::Match(found) = clause(&format!("MATCH ()<-[*{text}]-()")) else { panic!() };
        let edge = &found.paths[0].steps[0].0;
        assert_eq!((edge.length, edge.direction), (Some(Length { min, max }), Direction::Left));
    }
}

#[test]
fn definitions_keep_their_parts() {
    let table = |text| match parse(text).unwrap().kind {
        StatementKind::CreateTable(table) => table,
        other => panic!("{other:?}"),
    };
    let nodes = table(STATEMENTS[1]);
    assert_eq!(nodes.kind, TableKind::Node { key: Some(name("primary")) });
    assert_eq!(nodes.columns[1].data_type.dimensions, [None, None]);
    let edges = table(STATEMENTS[2]);
    let ends = vec![(name("A"), name("B")), (name("B"), name("B"))];
    assert_eq!(edges.kind, TableKind::Edge { ends });
    assert_eq!(edges.validity, Some(Validity::From(name("from"), Some(name("to")))));

    let text = "CREATE SUBGRAPH s AS (:A), (:B) AS OF 3 ; // done";
    let StatementKind::CreateSubgraph(subgraph) = parse(text).unwrap().kind else { panic!() };
    assert_eq!(&text[subgraph.definition.start..subgraph.definition.end], "(:A), (:B) AS OF 3");
}

#[test]
fn a_quoted_name_reads_back() {
    assert_eq!(quote_name("Paper_2"), "Paper_2");
    for text in ["", "a b", "match", "`", "`a`", "1st", "x`) DELETE n //"] {
        assert_eq!(kind(&quote_name(text)), ExprKind::Variable(text.to_owned()));
    }
}
