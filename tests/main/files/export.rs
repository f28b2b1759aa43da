//! What is written loads back unchanged.

use std::fs;

use ballroom::{Duration, Value, params};
use ballroom_storage::{MICROS_PER_DAY, micros_to_date, micros_to_timestamp};
use rand::prelude::*;

use super::{Fixture, assert_says};

const TYPES: [&str; 12] = [
    "BOOL",
    "INT64",
    "DOUBLE",
    "STRING",
    "DATE",
    "TIMESTAMP",
    "DURATION",
    "FLOAT[3]",
    "STRING[]",
    "DOUBLE[]",
    "TIMESTAMP[]",
    "DURATION[]",
];

fn any_value(name: &str, random: &mut StdRng) -> Value {
    const YEARS: i64 = 3000 * 365 * MICROS_PER_DAY;
    let pieces: Vec<_> = "a|é|語| |,|\"|\n|\r|\t|;|\\|007|null|# |=|-|'|ʼ|\0".split('|').collect();
    let odd = [f64::NAN, f64::INFINITY, -0.0, 1.0, 1e300];
    match name {
        _ if random.random_bool(0.2) => Value::Null,
        "BOOL" => random.random::<bool>().into(),
        "INT64" => random.random::<i64>().into(),
        "DOUBLE" if random.random() => (*odd.choose(random).unwrap()).into(),
        "DOUBLE" => f64::from_bits(random.random()).into(),
        "STRING" => (0..random.random_range(0..4))
            .map(|_| *pieces.choose(random).unwrap())
            .collect::<String>()
            .into(),
        "DATE" => micros_to_date(random.random_range(-YEARS..YEARS)).into(),
        "TIMESTAMP" => micros_to_timestamp(random.random_range(-YEARS..YEARS)),
        "DURATION" => {
            let [months, days, seconds] = [(); 3].map(|()| random.random_range(-999..999));
            Duration { months, days, seconds, nanos: random.random_range(0..1_000_000_000) }.into()
        }
        "FLOAT[3]" => vec![random.random(), f32::from_bits(random.random()), f32::NAN].into(),
        list => Value::List(
            (0..random.random_range(0..3))
                .map(|_| any_value(&list[..list.len() - 2], random))
                .collect(),
        ),
    }
}

#[test]
fn every_type_survives_every_format() {
    let (db, mut random) = (Fixture::new(), StdRng::seed_from_u64(0));
    let each =
        |text: &dyn Fn(usize) -> String| (0..TYPES.len()).map(text).collect::<Vec<_>>().join(", ");
    let columns = each(&|at| format!("c{at} {}", TYPES[at]));
    let declare = |table: &str| {
        db.run(&format!("CREATE NODE TABLE {table} (id SERIAL PRIMARY KEY, {columns})")).unwrap()
    };
    declare("P");
    let rows = (0..200).map(|_| Value::List(TYPES.map(|name| any_value(name, &mut random)).into()));
    let create =
        format!("UNWIND $rows AS r CREATE (:P {{{}}})", each(&|at| format!("c{at}: r[{at}]")));
    db.database.query(&create, params! { "rows" => rows.collect::<Vec<_>>() }).unwrap();
    let contents = |table: &str| db.rows(&format!("MATCH (n:{table}) RETURN properties(n)"));
    let query =
        format!("(MATCH (n:P) RETURN n.id AS id, {})", each(&|at| format!("n.c{at} AS c{at}")));
    for (case, file) in ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet"].into_iter().enumerate() {
        for (table, source) in [(format!("T{case}"), "P"), (format!("Q{case}"), &query)] {
            db.run(&format!("COPY {source} TO '{file}'")).unwrap();
            declare(&table);
            db.run(&format!("COPY {table} FROM '{file}'")).unwrap();
            assert_eq!(contents(&table), contents("P"), "{file}");
        }
    }
    assert_says(&db.run("COPY New FROM 'a.parquet'").unwrap().notices()[0], &columns);
    assert_eq!(contents("New"), contents("P"));
}

#[test]
fn text_files_are_plain_and_a_failure_leaves_the_former_one() {
    let db = Fixture::with_nodes(&["1", "2"]);
    let read = || fs::read_to_string(db.folder.path().join("a.csv")).unwrap();
    let edges = "source,target,a,b\n1,2,2015-06-01T12:30:00Z,9999-12-31T23:59:59Z\n";
    db.copy("K", edges, "from = 'P', to = 'P', valid_from = 'a', valid_to = 'b'").unwrap();
    db.run("COPY K TO 'a.csv'").unwrap();
    db.run("COPY (UNWIND [1, 0] AS x RETURN 1 / x) TO 'a.csv'").unwrap_err();
    db.run("COPY (CREATE (n) RETURN n) TO 'a.csv'").unwrap_err();
    assert_eq!(read(), edges);
    assert_says(db.run("COPY K TO 'no/a.csv'").unwrap_err(), "its folder does not exist");
    db.run(
        "COPY (RETURN '=1' AS x, -1 AS y, localtime('09:30') AS t) TO 'a.csv' (spreadsheet = true)",
    )
    .unwrap();
    assert_eq!(read(), "\u{FEFF}x,y,t\nʼ=1,-1,09:30:00\n");
}

#[test]
fn csv_holds_no_formula_and_loses_no_row() {
    let db = Fixture::new();
    let read = || fs::read_to_string(db.folder.path().join("a.csv")).unwrap();
    let texts = r"['=1+1', ' @a', '-', 'ʼ+', 'ʼ', 'ʼa', '\'=1', 'a\u0000', '', ' ', null]";
    let rows = format!("UNWIND {texts} AS s RETURN s AS `-s`, CASE s WHEN '-' THEN -1 END AS n");
    db.run(&format!("COPY ({rows}) TO 'a.csv'")).unwrap();
    assert_eq!(
        read(),
        "ʼ-s,n\nʼ=1+1,\nʼ @a,\nʼ-,-1\nʼʼ+,\nʼʼ,\nʼa,\n'=1,\naʼ\0,\n\"\",\n\" \",\n,\"\"\n"
    );
    db.run("COPY T FROM 'a.csv'").unwrap();
    assert_eq!(db.rows("MATCH (t:T) RETURN t.`-s` AS `-s`, t.n AS n"), db.rows(&rows));

    let lone = format!("UNWIND {texts} AS s RETURN s");
    for options in ["", "(spreadsheet = false)"] {
        db.run(&format!("COPY ({lone}) TO 'a.csv' {options}")).unwrap();
        assert_eq!(read().contains("\n=1+1"), !options.is_empty());
        assert_eq!(
            db.rows("LOAD CSV WITH HEADERS FROM 'a.csv' AS r RETURN r.s AS s"),
            db.rows(&lone)
        );
    }
}

#[test]
fn no_exported_row_passes_for_a_comment() {
    let db = Fixture::new();
    let rows = "UNWIND ['# a', ' % b', '#', '#c'] AS s RETURN s AS `# of things`, size(s) AS n";
    db.run(&format!("COPY ({rows}) TO 'a.csv'")).unwrap();
    db.run("COPY T FROM 'a.csv'").unwrap();
    assert_eq!(db.rows("MATCH (t:T) RETURN t.`# of things`, t.n"), db.rows(rows));
}

#[test]
fn a_long_result_gets_the_parquet_types_of_all_its_rows() {
    for (last, wanted) in [("7", "v INT64"), ("0.5", "v DOUBLE"), ("'x'", "v ANY")] {
        let db = Fixture::new();
        let value = format!("CASE i WHEN 600000 THEN {last} ELSE i END");
        let copy = format!("COPY (UNWIND range(1, 600000) AS i RETURN i, {value} AS v) TO 'a.pq'");
        assert_eq!(db.run(&copy).unwrap().notices(), ["wrote 600000 rows to a.pq"]);
        assert_says(db.run("COPY T FROM 'a.pq'").unwrap().notices().join(" "), wanted);
        assert_eq!(db.rows("MATCH (t:T {i: 600000}) RETURN t.v"), last);
        assert_eq!(
            db.rows("MATCH (t:T) WHERE t.i < 600000 AND t.v = t.i + 0 RETURN count(*)"),
            "599999"
        );
        assert_eq!(fs::read_dir(db.folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn a_long_result_is_written_and_read_in_pieces() {
    let db = Fixture::new();
    db.run("COPY (UNWIND range(1, 600000) AS i RETURN i) TO 'a.csv.gz'").unwrap();
    let load = "LOAD CSV WITH HEADERS FROM 'a.csv.gz' AS row";
    let counts = db.rows(&format!("{load} RETURN count(row.i) AS n, count(row.other) AS m"));
    assert_eq!(counts, db.rows("RETURN 600000 AS n, 0 AS m"));
    assert_eq!(
        db.rows(&format!("{load} RETURN row SKIP 5000 LIMIT 1")),
        db.rows("RETURN {i: '5001'} AS row")
    );
}

#[test]
fn a_whole_database_survives_export_and_import() {
    let db = Fixture::with_nodes(&["a", "b"]);
    let script = "
        CREATE NODE TABLE D (id SERIAL PRIMARY KEY, since DATE, v FLOAT[2]) VALID FROM since;
        CREATE NODE TABLE `No key` (x INT64);
        CREATE REL TABLE R (FROM D TO P, source STRING, t INT64) VALID AT t;
        CREATE INDEX ON D (since);
        CREATE (:Gone), (:`No key` {x: 0});
        MATCH (n) WHERE n:Gone OR n.x = 0 DELETE n;
        MATCH (p:P {id: 'b'}) SET p:Star, p.late = 1.5
        CREATE (d:D {since: date('2020-01-31'), v: [1, 2]})-[:R {source: 'x', t: 3}]->(p),
          (:A:B {x: 1, t: datetime('2015-06-01T12:30[Europe/Oslo]')})-[:O {w: [1, 'a', 0.0 / 0.0]}]->(d),
          ({x: '1', t: time('09:30+01:00')})-[:O {w: duration('P1D')}]->(:`No key` {x: 7});
        CREATE SUBGRAPH s AS (:D)-[:R]->(:P);
        CALL communities({store: 'c'})";
    ballroom::split(script).iter().for_each(|piece| drop(db.run(&piece.text).unwrap()));
    assert_says(db.run("EXPORT DATABASE 'out'").unwrap().notices().join("\n"), "results.cypher");
    assert_says(db.run("EXPORT DATABASE 'out'").unwrap_err(), "not an empty folder");

    let (copy, folder) = (Fixture::new(), db.folder.path().join("out"));
    copy.run(&format!("IMPORT DATABASE {folder:?}")).unwrap();
    copy.run(&fs::read_to_string(folder.join("results.cypher")).unwrap()).unwrap();
    for query in [
        "MATCH (n) RETURN labels(n), properties(n), n.c IS NULL",
        "MATCH (a)-[e]->(b) RETURN properties(a), type(e), properties(e), properties(b)",
        "USE s MATCH (n) RETURN count(*)",
        "CALL show_tables()",
    ] {
        assert_eq!(copy.rows(query), db.rows(query));
    }
    copy.run("EXPORT DATABASE 'out'").unwrap();
    for file in ["schema.cypher", "manifest.json"] {
        let read =
            |db: &Fixture| fs::read_to_string(db.folder.path().join("out").join(file)).unwrap();
        assert_eq!(read(&copy), read(&db));
    }
    assert_says(copy.run("IMPORT DATABASE 'out'").unwrap_err(), "needs an empty database");
}
