//! No statement, however mangled, deep or long, panics or overflows a small stack.

use std::panic::{self, AssertUnwindSafe};
use std::{fs, thread};

use ballroom::{Database, ErrorKind, Map, Rows};
use rand::prelude::*;

use crate::support::{files_in, repository};

/// The default for Rust's threads.
const STACK_BYTES: usize = 2 << 20;

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(test).unwrap().join().unwrap();
}

fn small_database() -> Database {
    let database = Database::temporary().unwrap();
    for statement in [
        "CREATE NODE TABLE P (id INT64 PRIMARY KEY, name STRING, born DATE) VALID FROM born",
        "CREATE REL TABLE K (FROM P TO P, since DATE) VALID AT since",
        "CREATE (a:P {id: 1})-[:K]->(:P {id: 2}), (b:A {x: 1})-[:R]->(b)-[:R]->(a)",
        "CREATE SUBGRAPH s AS (:P)-[:K]->(:P)",
    ] {
        database.query(statement, Map::new()).unwrap();
    }
    database
}

/// The queries of the test scripts, each cut into words and single symbols.
fn corpus() -> Vec<Vec<String>> {
    let mut queries = Vec::new();
    let token = regex::Regex::new(r"'[^']*'|[\w$]+\.\d+|[\w$]+|<>|<=|>=|=~|\+=|\.\.|\S").unwrap();
    for file in files_in(&repository("tests/scripts"), "test") {
        for case in fs::read_to_string(file).unwrap().split("\n\n") {
            let lines = case.lines().filter(|line| !line.starts_with('#'));
            let input: Vec<_> = lines.take_while(|line| *line != "----").collect();
            for statement in ballroom::split(&input.join("\n")) {
                let tokens = token.find_iter(&statement.text).map(|it| it.as_str().to_owned());
                queries.push(tokens.collect::<Vec<_>>());
            }
        }
    }
    let starts =
        ["MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN", "CREATE", "MERGE", "USE", "CALL"];
    queries.retain(|query| query.first().is_some_and(|first| starts.contains(&first.as_str())));
    queries
}

fn mutated(corpus: &[Vec<String>], random: &mut StdRng) -> String {
    let mut tokens = corpus.choose(random).unwrap().clone();
    let other = corpus.choose(random).unwrap();
    let (at, from) = (random.random_range(0..tokens.len()), random.random_range(0..other.len()));
    let is_name = |token: &&String| token.starts_with(char::is_lowercase);
    match random.random_range(0..8) {
        0 => drop(tokens.remove(at)),
        1 => tokens.insert(at, other[from].clone()),
        2 => drop(tokens.splice(at.., other[from..].iter().cloned())),
        3 => {
            tokens[at] =
                ["null", "[]", "-1", "*", "é", "'", "\0"].choose(random).unwrap().to_string()
        }
        // The rest mostly still parse, so they reach the binder.
        4 | 5 => {
            let names: Vec<_> = tokens.iter().filter(is_name).cloned().collect();
            for token in tokens.iter_mut().filter(|token| names.contains(token)) {
                if random.random_ratio(1, 6) {
                    token.clone_from(names.choose(random).unwrap());
                }
            }
        }
        _ => {
            let is_clause = |token: &String| {
                ["MATCH", "WHERE", "WITH", "RETURN", "SET", "UNWIND", "CALL"].contains(&&**token)
            };
            let mut cut = |tokens: &[String]| {
                (0..tokens.len()).filter(|&at| is_clause(&tokens[at])).choose(random).unwrap_or(0)
            };
            let (at, from) = (cut(&tokens), cut(other));
            tokens.splice(at.., other[from..].iter().cloned());
        }
    }
    tokens.join(" ").replace(" . ", ".")
}

#[test]
fn mutated_statements_are_planned_or_refused_with_a_place() {
    let cases = std::env::var("MUTATIONS").map_or(20_000, |count| count.parse().unwrap());
    let (corpus, database, mut random) = (corpus(), small_database(), StdRng::seed_from_u64(7));
    let mut planned = 0;
    for _ in 0..cases {
        let text = format!("EXPLAIN {}", mutated(&corpus, &mut random));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| database.query(&text, Map::new())));
        match outcome.unwrap_or_else(|_| panic!("this panicked: {text}")) {
            Ok(_) => planned += 1,
            Err(error) => {
                assert_ne!(error.kind(), ErrorKind::Internal, "{text}: {error}");
                assert!(!error.message().contains("internal error"), "{text}: {error}");
                let place = error.span().and_then(|span| text.get(span.start..span.end));
                assert!(place.is_some(), "{text}: {error} has no place");
            }
        }
    }
    assert!(planned > cases / 10, "only {planned} reached the planner");
}

/// Each way to nest: the start of the statement, what repeats before and after, and the middle.
const NESTINGS: &[[&str; 4]] = &[
    ["RETURN ", "(", ")", "1"],
    ["RETURN ", "[", "]", "rand()"],
    ["RETURN ", "{a: ", "}", "rand()"],
    ["RETURN ", "abs(", ")", "rand()"],
    ["RETURN ", "coalesce(null, ", ")", "1"],
    ["RETURN ", "nullIf(", ", 2)", "1"],
    ["RETURN ", "[x IN [1] | ", "]", "x"],
    ["RETURN ", "all(x IN [1] WHERE ", ")", "true"],
    ["RETURN ", "reduce(s = 0, x IN [1] | ", ")", "x"],
    ["RETURN ", "CASE 1 WHEN 1 THEN ", " END", "1"],
    ["RETURN ", "NOT ", "", "true"],
    ["RETURN ", "", " + 1", "rand()"],
    ["RETURN ", "", ".a", "{}"],
    ["MATCH (a:A) RETURN ", "[(a)-->(a) | ", "]", "1"],
    ["MATCH (a:A) RETURN ", "EXISTS { (a)-[*]->(a) WHERE ", " }", "true"],
    ["RETURN ", "COUNT { UNWIND [1] AS x WITH count(*) AS c RETURN ", " }", "1"],
    ["", "CALL { ", " } RETURN x", "RETURN 1 AS x"],
    ["", "CALL { ", " }", "MERGE (:A {x: 1})"],
    ["", "FOREACH (x IN [1] | ", ")", "MERGE (:A {x: 1})"],
];

/// Ways to be long: the start, what repeats, and the end.
const CHAINS: &[[&str; 3]] = &[
    ["MATCH (a:A) ", "OPTIONAL MATCH (a)-->(a) ", "RETURN a"],
    ["MATCH (a:A) ", "MATCH (a)-[*0..1]->(:P) ", "RETURN a"],
    ["MATCH (a:A)", "-[*0..0]->()", " RETURN a"],
    ["WITH 1 AS a ", "WITH a + 1 AS a WHERE a > 0 ", "RETURN a"],
    ["WITH 1 AS a ", "WITH [a] AS a ", "RETURN a"],
    ["WITH 1 AS a ", "WITH collect(a) AS a ", "RETURN a"],
    ["WITH {} AS a ", "WITH a {a} AS a ", "RETURN a"],
    ["RETURN 1 AS a", " UNION RETURN 1 AS a", ""],
];

/// Runs ever larger statements until one is refused, and gives the last size that was not.
fn largest(statement: impl Fn(usize) -> String, sizes: impl Iterator<Item = usize>) -> usize {
    let (database, mut largest) = (small_database(), 0);
    for size in sizes {
        match database.query(&statement(size), Map::new()).map(Rows::count) {
            Ok(_) => largest = size,
            Err(error) if error.kind() == ErrorKind::Limit => return largest,
            Err(error) => panic!("{}: {error}", statement(size)),
        }
    }
    panic!("{} has no limit", statement(1))
}

#[test]
fn the_deepest_statements_run_and_deeper_ones_are_refused() {
    on_a_small_stack(|| {
        for [start, before, after, middle] in NESTINGS {
            let nested = |n| format!("{start}{}{middle}{}", before.repeat(n), after.repeat(n));
            assert!(largest(nested, 20..200) >= 24, "{before}{after}");
            assert_eq!(largest(nested, [50_000].into_iter()), 0);
        }
    });
}

#[test]
fn the_longest_statements_run_and_longer_ones_are_refused() {
    on_a_small_stack(|| {
        for [start, link, end] in CHAINS {
            let chain = |n| format!("{start}{}{end}", link.repeat(n));
            assert!(largest(chain, [127, 199, 998, 5000].into_iter()) >= 127, "{link}");
        }
    });
}

/// Each level of subquery adds its own steps to the stack of those around it.
#[test]
fn long_chains_inside_one_another_run() {
    on_a_small_stack(|| {
        let hops = "-[*0..0]->()".repeat(60);
        let level = |at| format!("EXISTS {{ MATCH (a){hops}-[*0..0]->(z{at}) WHERE z{at}.y OR ");
        let nested = |n| {
            let levels: String = (0..n).map(level).collect();
            format!("MATCH (a:A) RETURN {levels}true{}", " }".repeat(n))
        };
        assert_eq!(largest(nested, [20, 200].into_iter()), 20);
        let optional =
            |n| format!("MATCH (a:A) {}RETURN a", format!("OPTIONAL MATCH (a){hops} ").repeat(n));
        assert_eq!(largest(optional, [30, 1000].into_iter()), 30);
    });
}

#[test]
fn a_dump_of_many_create_clauses_is_one_statement() {
    const NODES: u64 = 5000;
    let nodes = (0..NODES).map(|n| format!("CREATE (n{n}:N {{id: {n}}})\n"));
    let edges = (1..NODES).map(|n| format!("CREATE (n{n})-[:UP]->(n{})\n", n / 2));
    let dump: String = nodes.chain(edges).collect();
    on_a_small_stack(move || {
        let database = Database::temporary().unwrap();
        let counts = *database.query(&dump, Map::new()).unwrap().counts();
        assert_eq!((counts.nodes_created, counts.edges_created), (NODES, NODES - 1));
        let right = "MATCH (a)-[:UP]->(b) WHERE b.id = a.id / 2 RETURN a";
        assert_eq!(database.query(right, Map::new()).unwrap().len() as u64, NODES - 1);
    });
}
