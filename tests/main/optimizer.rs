//! Random queries on random multigraphs with loops give the same rows with the optimiser on and off.

use std::collections::BTreeMap;

use ballroom::{Database, ErrorKind, Map, Session, Value, params};
use rand::prelude::*;

const NODES: usize = 45;

fn rows(session: &mut Session, text: &str) -> ballroom::Result<Vec<String>> {
    let line = |row: ballroom::Row| Value::from(row.values().to_vec()).to_string();
    Ok(session.query(text, &Map::new())?.map(line).collect())
}

fn plan(session: &mut Session, text: &str) -> Vec<String> {
    let lines = session.query(&format!("EXPLAIN {text}"), &Map::new()).unwrap();
    lines.map(|row| row.get::<String>(0).unwrap().trim().to_owned()).collect()
}

fn pick<'a>(random: &mut StdRng, choices: &[&'a str]) -> &'a str {
    choices.choose(random).unwrap()
}

fn small(random: &mut StdRng) -> Value {
    random.random_bool(0.9).then(|| random.random_range(0..12i64)).into()
}

/// It has hubs, loops, parallel and deleted edges, and lies partly in segments and partly in memory.
fn random_graph(random: &mut StdRng) -> Database {
    let db = Database::temporary().unwrap();
    let run = |text: &str| drop(db.query(text, Map::new()).unwrap());
    let validity = pick(random, &["", "VALID AT t", "VALID FROM t"]);
    run("CREATE NODE TABLE A (id INT64 PRIMARY KEY, x INT64, t INT64)");
    run(&format!("CREATE NODE TABLE B (id INT64 PRIMARY KEY, x INT64, t INT64) {validity}"));
    run("CREATE REL TABLE K (FROM A TO A, FROM A TO B, FROM B TO A, FROM B TO B, t INT64, x INT64)
         VALID AT t");
    run("CREATE INDEX ON A (x)");
    for id in 0..NODES {
        let label = ["A", "A", "A", "B", "B", "Open"][id % 6];
        run(&format!("CREATE (:{label} {{id: {id}, x: {}, t: {}}})", small(random), small(random)));
    }
    for edge in 0..130 {
        let [a, b] = [(); 2].map(|()| (random.random::<f64>().powf(1.6) * NODES as f64) as usize);
        let kind = if a % 6 == 5 || b % 6 == 5 { "L" } else { pick(random, &["K", "K", "K", "L"]) };
        let (t, x) = (small(random), small(random));
        run(&format!(
            "MATCH (a {{id: {a}}}), (b {{id: {b}}}) CREATE (a)-[:{kind} {{t: {t}, x: {x}}}]->(b)"
        ));
        if edge % 55 == 54 {
            run("CHECKPOINT");
        }
    }
    run("MATCH ()-[e {x: 3}]->() DELETE e");
    run("MATCH (a {id: 12}) DETACH DELETE a");
    db
}

/// A `MATCH` whose nodes are `n0` to the last, each joined to an earlier one, with some cycles.
/// Its first edge, if it has any, is `e0`.
fn random_match(random: &mut StdRng, last: usize) -> String {
    let label = |random: &mut StdRng| pick(random, &["", "", "", ":A", ":A", ":B"]);
    let mut parts: Vec<_> = (0..=last).map(|n| format!("(n{n}{})", label(random))).collect();
    let mut pairs: Vec<_> =
        (1..=last).map(|n| (n - 1 - random.random_range(0..n) / 2, n)).collect();
    for _ in 0..random.random_range(0..=last.saturating_sub(1).min(2)) {
        pairs.push((random.random_range(0..=last), last));
    }
    let mut has_walk = false;
    for (edge, (a, b)) in pairs.iter().enumerate() {
        let kind = pick(random, &["", ":K", ":K", ":K|L"]);
        let may_walk = edge > 0 && last < 3 && !has_walk;
        let length = if may_walk { pick(random, &["", "", "", "", "*1..2", "*0..2"]) } else { "" };
        has_walk |= !length.is_empty();
        let [left, right] = *[["-", "->"], ["<-", "-"], ["-", "-"]].choose(random).unwrap();
        parts.push(format!("(n{a}){left}[e{edge}{kind}{length}]{right}(n{b})"));
    }
    let mut filters = Vec::new();
    for _ in 0..random.random_range(0..3) {
        let [a, b] = [(); 2].map(|()| random.random_range(0..=last));
        let (op, value) = (pick(random, &["<", "<=", "=", ">", ">=", "<>"]), small(random));
        filters.push(match random.random_range(0..if last > 0 { 10 } else { 4 }) {
            0 => format!("n{a}.id {op} {value}"),
            1 => format!("n{a}.x {op} {value}"),
            2 => format!("n{a}.{} IN [{value}, 2, 2.0, 7]", pick(random, &["id", "x"])),
            3 => format!("n{a}.t {op} {value}"),
            4 => format!("n{a}.x {op} n{b}.x"),
            5 => format!("n{a} <> n{b}"),
            6 => {
                (0..last).map(|n| format!("n{n}.id < n{}.id AND ", n + 1)).collect::<String>()
                    + "true"
            }
            7 => format!("e0.t {op} {value}{}", if value.is_null() { "" } else { ".5" }),
            _ => format!("e0.t {op} {value}"),
        });
    }
    let (from, to) = (random.random_range(0..6), random.random_range(6..12));
    let time = match random.random_range(0..7) {
        0 => format!("AS OF {to}"),
        1 => format!("DURING {from} TO {to}"),
        _ => String::new(),
    };
    let word = if filters.is_empty() { "" } else { "WHERE" };
    format!("MATCH {} {time} {word} {}", parts.join(", "), filters.join(" AND "))
}

fn random_query(random: &mut StdRng) -> String {
    let last = *[0, 1, 1, 2, 2, 2, 3].choose(random).unwrap();
    let pattern = random_match(random, last);
    let ends = [
        "RETURN count(*)".into(),
        "RETURN count(*)".into(),
        format!("RETURN n0.id, n{last}.id AS last"),
        format!("RETURN n0.x, count(n{last}), max(n0.t)"),
        format!("RETURN n{last}, count(*), count(DISTINCT n0.x), sum(n0.t)"),
        format!("RETURN DISTINCT n0.id, n{last}.x"),
        format!("RETURN count(DISTINCT n{last}), min(n0.x)"),
        format!(
            "WITH n{last}.x AS a, n0.id AS b ORDER BY a DESC, b LIMIT 7 RETURN collect([a, b])"
        ),
    ];
    let end: &String = ends.choose(random).unwrap();
    match random.random_range(0..10) {
        0 => format!("MATCH (n0) OPTIONAL {pattern} {end}"),
        1 => format!("MATCH (n0) RETURN n0.id, COUNT {{ {pattern} }}, EXISTS {{ {pattern} }}"),
        2 => {
            let [key, test] =
                [["id", "x", "t"], ["= 7", "IN [2, 9]", "> 6"]].map(|of| pick(random, &of));
            format!("{pattern} WITH * WHERE n0.{key} {test} {end}")
        }
        3 if last == 1 => format!("{pattern} RETURN n0.id, [(n0)-[f]-(m) WHERE m <> n1 | f.t]"),
        _ => format!("{pattern} {end}"),
    }
}

#[test]
fn the_optimiser_changes_no_result() {
    let mut operators = BTreeMap::<String, usize>::new();
    for seed in 0..12 {
        let random = &mut StdRng::seed_from_u64(seed);
        let db = random_graph(random);
        let (mut fast, mut plain) = (db.session(), db.session());
        plain.set_optimizer(false);
        let mut texts: Vec<_> = (0..200).map(|_| random_query(random)).collect();
        for (length, arrow) in ["*1..1", "*1..2", "*1..3", "*0..3", "*1..4"]
            .into_iter()
            .zip(std::iter::repeat_with(|| pick(random, &["-", "-", "->"])))
        {
            let walk = format!("MATCH (a)-[e:K{length} WHERE e.t > 3]{arrow}");
            texts.push(format!("{walk}(b) RETURN DISTINCT a.id, b.id"));
            texts.push(format!("{walk}(a) RETURN DISTINCT a.id"));
        }
        for text in texts {
            let mut expected = match rows(&mut plain, &text) {
                Err(error) if error.kind() == ErrorKind::Semantic => continue,
                rows => rows.unwrap_or_else(|error| panic!("{text}: {error}")),
            };
            let mut found = rows(&mut fast, &text).unwrap_or_else(|e| panic!("{text}: {e}"));
            expected.sort();
            found.sort();
            let lines = plan(&mut fast, &text);
            assert!(found == expected, "seed {seed}: {text}\n{lines:#?}\n{found:?}\n{expected:?}");
            for line in lines {
                *operators.entry(line.split(' ').next().unwrap().into()).or_default() += 1;
            }
        }
    }
    for operator in ["Seek", "Ends", "Close", "Intersect", "Count", "Reach", "Walk"] {
        assert!(operators.get(operator) > Some(&20), "few plans have {operator}: {operators:?}");
    }
}

fn assert_agree(db: &Database, text: &str) {
    let [found, expected] = [true, false].map(|optimizes| {
        let mut session = db.session();
        session.set_optimizer(optimizes);
        let mut rows = rows(&mut session, text).unwrap_or_else(|e| panic!("{text}: {e}"));
        rows.sort();
        rows
    });
    assert!(!expected.is_empty(), "{text}");
    assert_eq!(found, expected, "{text}");
}

/// Long lists are searched and not read, and a second batch finds the lists sifted.
#[test]
fn hubs_and_sifted_lists_change_no_result() {
    let db = Database::temporary().unwrap();
    let run = |text: &str| drop(db.query(text, Map::new()).unwrap());
    let link = "MATCH (a:N {id: a_id}), (b:N {id: b_id}) CREATE (a)-[:K {x: i}]->(b)";
    run("CREATE NODE TABLE N (id INT64 PRIMARY KEY, x INT64)");
    run("UNWIND range(0, 899) AS i CREATE (:N {id: i, x: i * 7919 % 701})");
    for ends in [
        "i % 400 AS a_id, (i % 400 + i * i % 13) % 400 AS b_id",
        "i * 7 % 400 AS a_id, i % 397 AS b_id",
    ] {
        run(&format!("UNWIND range(1, 2500) AS i WITH i, {ends} {link}"));
    }
    run(&format!("UNWIND range(380, 860) AS i WITH i, 500 AS a_id, i % 850 AS b_id {link}"));
    run("CHECKPOINT");
    run(&format!("UNWIND range(400, 890, 10) AS i WITH i, i AS a_id, 500 AS b_id {link}"));
    run(&format!("UNWIND range(400, 890, 7) AS i WITH i, i AS a_id, i + 1 AS b_id {link}"));
    run("MATCH ()-[e]->() WHERE e.x % 41 = 0 DELETE e");
    for text in [
        "MATCH (a:N)--(b:N)--(c:N)--(a) WHERE a.x < b.x AND b.x < c.x RETURN a.id, count(*), sum(c.id)",
        "MATCH (a:N)-[e]->(b:N)-[f]->(c:N)<-[g]-(a) RETURN b.id, count(*), sum(e.x * f.x + g.x)",
        "MATCH (a)--(b)--(c) WHERE b.id > 399 RETURN b.id, count(*)",
        "MATCH (a:N)-->(b:N)-->(c:N) RETURN b.id, count(*)",
        "MATCH (a:N) WHERE a.id > 700 MATCH (a)--(b)-[e]-(c) WHERE c.x < 300 AND e.x > b.x / 2 RETURN a.id, count(*)",
        "MATCH (a:N {id: 500}) MATCH (b:N) RETURN b.id, COUNT { (a)--(b) }, COUNT { (b)--() }",
        "MATCH (a:N {id: 500}) MATCH (b:N) MATCH (a)--(c)--(b) RETURN b.id, count(*)",
        "MATCH (a:N {id: 401}) MATCH p = allShortestPaths((a)-[*0..2]-(b)) RETURN b.id, [e IN relationships(p) | e.x]",
    ] {
        assert_agree(&db, text);
    }
}

/// Lists are unpacked or sifted partway through a query, when the threads' timing decides. So they
/// must give the rows of the stored ones, in the same order.
#[test]
fn unpacked_lists_change_neither_the_rows_nor_their_order() {
    let db = Database::temporary().unwrap();
    let run = |text: &str| drop(db.query(text, Map::new()).unwrap());
    run("CREATE NODE TABLE A (id INT64 PRIMARY KEY)");
    run("UNWIND range(0, 299) AS i CREATE (:A {id: i}), (:B {id: 300 + i})");
    for kind in 0..9 {
        let (nodes, step) = if kind < 6 { (300, 1) } else { (600, 60) };
        run(&format!(
            "UNWIND range(1, 400) AS i WITH i, (i * i + {kind}) % {nodes} AS first
             MATCH (a {{id: first}}), (b {{id: (first + i * {kind} % 11 * {step}) % {nodes}}})
             CREATE (a)-[:K{kind} {{x: i}}]->(b)"
        ));
        if kind % 4 == 3 {
            run("CHECKPOINT");
        }
    }
    run("MATCH ()-[e]->() WHERE e.x % 23 = 0 DELETE e");
    let ordered = "WHERE a.id < b.id AND b.id < c.id";
    // These types join one pair of tables, so their lists are sifted, for the first hop too.
    let sifted = format!("MATCH (a)-[:K1|K2]-(b:A)-[:K1|K2]-(c:A)-[:K1|K2]-(a) {ordered}");
    let lines = plan(&mut db.session(), &format!("MATCH (a:A) {sifted} RETURN count(*)"));
    assert_eq!(lines.iter().filter(|line| line.contains("WHERE")).count(), 2, "{lines:?}");
    for text in [
        format!("UNWIND range(1, 20) AS i MATCH (a:A) {sifted} RETURN i, count(*), sum(c.id)"),
        "MATCH (a)--(b)--(c) RETURN b.id, count(*)".into(),
        "MATCH (a)-[:K0|K1|K7]->(b)-[:K1|K2|K7]->(c) RETURN b.id, count(*)".into(),
        "MATCH (a:A)<--(b)-[:K1|K2|K7]-(c:B) RETURN b.id, count(*)".into(),
        "MATCH (a)-[e]->(b)-[f]->(a) RETURN a.id, count(*), sum(e.x * f.x)".into(),
        "MATCH (a)-[*1..2]-(b) RETURN a.id, count(DISTINCT b)".into(),
        format!("MATCH (a:A)--(b:A)--(c:A)--(a) {ordered} RETURN a.id, count(*)"),
        format!("MATCH (a)-[e]-(b)--(c)--(a) {ordered} RETURN a.id, sum(e.x)"),
    ] {
        assert_agree(&db, &text);
    }
    for pattern in [
        "MATCH (a)-[e]-(b) RETURN collect([e, b])".into(),
        format!("MATCH (a)--(b:A)--(c:A)--(a) {ordered} RETURN collect([b, c])"),
        format!("{sifted} RETURN collect([b, c])"),
    ] {
        let text = format!("UNWIND range(1, 9) AS i CALL (i) {{ MATCH (a:A) {pattern} AS all }}");
        let text = format!("{text} RETURN count(DISTINCT all)");
        assert_eq!(rows(&mut db.session(), &text).unwrap(), ["[1]"], "{text}");
    }
}

/// A subquery takes its rows one at a time, and so as plain values.
#[test]
fn loops_over_typed_columns_agree_with_values() {
    let db = Database::temporary().unwrap();
    let run = |text: &str| drop(db.query(text, Map::new()).unwrap());
    run("CREATE NODE TABLE N (id INT64 PRIMARY KEY, few STRING, own STRING, x INT64, y DOUBLE)");
    run("UNWIND range(0, 2999) AS i
         CREATE (:N {id: i, few: [' aß', '', 'ΑΣ ', null][i % 4], x: [1, 4, null][i % 3], y: i / 7.0,
                     own: CASE WHEN i % 5 > 0 THEN ' é' + toString(i % 2500) END})");
    run("CHECKPOINT");
    for value in [
        "toUpper(n.few) + lower(n.own)",
        "'<' + trim(n.few) + '>'",
        "[left(n.own, 2), right(n.few, 1), substring(n.own, 1, n.x), left(n.few, null)]",
        "replace(n.own, 'é', 'ee')",
        "[sqrt(n.x), floor(n.y)]",
        "coalesce(n.few, n.own, n.x)",
        "coalesce(n.x, null, -1)",
        "CASE n.x WHEN 1 THEN n.own WHEN 4 THEN 'four' END",
        "CASE WHEN n.id % 2 = 0 THEN n WHEN n.x = 1 THEN {own: 1} END.own",
        "CASE WHEN n.x = 1 THEN null WHEN n.x = 4 THEN n.y ELSE n.id END",
        "range(1, n.id % 100 * n.x)",
    ] {
        let each = format!("UNWIND {value} AS v");
        let [columns, values] =
            [each.clone(), format!("CALL (n) {{ {each} RETURN v }}")].map(|it| {
                let text = format!("MATCH (n:N) {it} RETURN v, count(*), sum(n.id)");
                rows(&mut db.session(), &text).unwrap()
            });
        assert!(columns == values && !values.is_empty(), "{value}");
    }
    let distinct = "MATCH (n:N) RETURN count(DISTINCT n.own), size(collect(DISTINCT n.own))";
    assert_eq!(rows(&mut db.session(), distinct).unwrap(), ["[2000, 2000]"]);
}

/// The columns hash themselves early on, and must follow every kind of write.
#[test]
fn searches_of_columns_without_an_index_follow_writes() {
    let (db, random) = (Database::temporary().unwrap(), &mut StdRng::seed_from_u64(0));
    let mut session = db.session();
    let values = "1|1.0|2|2.5|'1'|'a'|[1]|[1.0]|true|date('2020-01-01')|0.0 / 0.0|null|0|-0.0";
    let values: Vec<_> = values.split('|').collect();
    let list = values.join(", ");
    let fill = format!(
        "UNWIND [{list}] AS x UNWIND [1, 2] AS y CREATE (:A {{x: x, y: y}})-[:K {{x: x}}]->(:B)"
    );
    rows(&mut session, &fill).unwrap();
    for round in 0..60 {
        let [a, b] = [(); 2].map(|()| pick(random, &values));
        let write = match round % 6 {
            0 => format!("MATCH (n:A {{x: {a}}})-[e]->() SET n.x = {b}, e.x = {b}"),
            1 => format!("MATCH (n:A {{x: {a}, y: 1}}) DETACH DELETE n"),
            2 => format!("CREATE (:A {{x: {a}, y: 1}})-[:K {{x: {b}}}]->(:B {{x: {a}}})"),
            3 => format!("BEGIN; MATCH (n:A) SET n.x = {a}; ROLLBACK"),
            4 => format!("UNWIND range(1, 20) AS i MERGE (:A {{y: 1, x: i + {round}}})"),
            _ => "CHECKPOINT".to_owned(),
        };
        write.split(';').for_each(|text| drop(rows(&mut session, text).unwrap()));
        for read in [
            "MATCH (n:A {x: x}) RETURN x, n",
            "MATCH (n {y: 1, x: x}) RETURN x, n",
            "MATCH ()-[e {x: x}]->() RETURN x, e",
            "MATCH (n) WHERE n.x IN [x, 2] RETURN x, n",
            &format!("RETURN x, x IN [{a}, {b}], x IN [{a}, 1, 'a', 2.5]"),
        ] {
            assert_agree(&db, &format!("UNWIND [{list}] AS x {read}"));
        }
    }
    let repeats = "MATCH (n:A) WHERE n.x > 3 WITH n.x AS x, count(*) AS n RETURN max(n)";
    assert_eq!(rows(&mut session, repeats).unwrap(), ["[1]"]);
}

#[test]
fn a_set_sees_the_rows_before_it_only_where_they_share_an_element() {
    let mut session = Database::temporary().unwrap().session();
    let mut run = |text: &str| rows(&mut session, text).unwrap();
    run("UNWIND range(1, 3) AS i CREATE (:N {id: i, x: 0})");
    run("MATCH (n:N) SET n.x = n.x + n.id, n.y = n.x * 2");
    run("MATCH (n:N), (:N) SET n.x = n.x + 10");
    run("MATCH (n:N), (m:N) WHERE m.id = n.id - 1 WITH * ORDER BY n.id SET n.y = m.y");
    assert_eq!(run("MATCH (n:N) RETURN n.x, n.y"), ["[31, 2]", "[32, 2]", "[33, 2]"]);
}

#[test]
fn shortest_paths_are_the_shortest_of_all_walks() {
    for seed in 0..6 {
        let mut session = random_graph(&mut StdRng::seed_from_u64(seed)).session();
        let path = format!("(a:A)-[:K*1..4]{}(b)", if seed % 2 == 0 { "-" } else { "->" });
        let mut run = |text: String| rows(&mut session, &format!("{text} ORDER BY a, b")).unwrap();
        let fewest = format!(
            "MATCH p = {path} WHERE a <> b WITH a, b, length(p) AS hops, count(*) AS ways
             ORDER BY hops WITH a, b, collect([hops, ways])[0] AS best RETURN a, b, best[0]"
        );
        let found = |function| format!("MATCH p = {function}({path}) RETURN a, b, length(p)");
        assert_eq!(run(found("shortestPath")), run(fewest.clone()));
        assert_eq!(run(found("allShortestPaths") + ", count(*)"), run(fewest + ", best[1]"));
    }
}

/// Enough rows for waves of tasks, and keys that change their form on the way.
#[test]
fn large_groupings_and_sorts_agree_with_arithmetic() {
    let mut session = Database::temporary().unwrap().session();
    let mut check = |text: &str, expected: &str| {
        let text = format!("UNWIND range(0, 119999) AS i {text}");
        assert_eq!(rows(&mut session, &text).unwrap(), [expected], "{text}");
    };
    let summary = "RETURN count(*), min(n), max(n)";
    check(&format!("WITH i % 40000 AS k, count(*) AS n {summary}"), "[40000, 3, 3]");
    check(
        &format!("WITH i % 3 AS k, count(DISTINCT i % 30000) AS n {summary}"),
        "[3, 10000, 10000]",
    );
    check(
        &format!("WITH i % 300 AS k, -i % 7 AS l, count(DISTINCT 1) AS n {summary}"),
        "[2100, 1, 1]",
    );
    let key = "CASE WHEN i < 60000 THEN i % 1000 ELSE toFloat(i % 1000) END";
    check(&format!("WITH {key} AS k, count(*) AS n {summary}"), "[1000, 120, 120]");
    let key = "CASE WHEN i % 9 = 0 THEN null WHEN i < 60000 THEN toString(i % 2) END";
    check(&format!("WITH {key} AS k, i / 60000 AS l, count(*) AS n {summary}"), "[4, 6667, 60000]");
    let key = "CASE WHEN i < 60000 THEN toString(i % 30000) ELSE i % 30000 END";
    check(&format!("WITH {key} AS k, count(*) AS n {summary}"), "[60000, 2, 2]");
    let top = "WITH i ORDER BY i % 1000 DESC SKIP 1 LIMIT 3 RETURN collect(i)";
    check(top, "[[1999, 2999, 3999]]");
    check("WITH i ORDER BY toString(i) DESC LIMIT 2 RETURN collect(i)", "[[99999, 99998]]");
}

#[test]
fn a_plan_starts_where_samples_find_fewest_rows_and_follows_growth() {
    let db = Database::temporary().unwrap();
    let (mut session, run) = (db.session(), |text: &str| drop(db.query(text, params! {}).unwrap()));
    run("CREATE NODE TABLE A (id INT64 PRIMARY KEY, x INT64)");
    run("CREATE NODE TABLE B (id INT64 PRIMARY KEY, x INT64)");
    run("CREATE REL TABLE K (FROM A TO B)");
    run("UNWIND range(1, 500) AS i CREATE (a:A {id: i, x: i}), (b:B {id: i, x: i})
         WITH a, b UNWIND range(1, 10) AS copy CREATE (a)-[:K]->(b)");
    let mut first = |filter: &str| {
        plan(&mut session, &format!("MATCH (a:A)-[:K]->(b:B) WHERE {filter} RETURN a, b")).remove(0)
    };
    assert_eq!(first("a.x > 10 AND b.x > 490"), "Scan (b:B)");
    assert_eq!(first("a.x > 490 AND b.x > 10"), "Scan (a:A)");
    run("UNWIND range(501, 20000) AS i CREATE (:A {id: i, x: i})");
    assert_ne!(first("a.x > 490 AND b.x > 10"), "Scan (a:A)");
}

#[test]
fn a_profile_counts_the_rows_of_each_operator_and_writes() {
    let db = Database::temporary().unwrap();
    let text = "PROFILE UNWIND range(1, 9000) AS i WITH i WHERE i % 3 = 0
                WITH i % 10 AS k, count(*) AS n ORDER BY k LIMIT 4 CREATE (:N {k: k})";
    let profile = db.query(text, params! {}).unwrap();
    assert_eq!(profile.counts().nodes_created, 4);
    let line = |row: ballroom::Row| {
        assert!(row.get::<f64>("milliseconds").unwrap() >= 0.0);
        let operator = row.get::<String>("operator").unwrap();
        format!("{} {}", operator.split(' ').next().unwrap(), row.get::<i64>("rows").unwrap())
    };
    assert_eq!(
        profile.map(line).collect::<Vec<_>>().join(", "),
        "Unwind 9000, Filter 3000, Project 3000, Aggregate 10, Sort 4, Limit 4, Create 4"
    );
}
