//! The built binary, as a script or a pipe drives it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use ballroom::{CustomProcedure, Database, params};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Run, repository, shell};

fn run(arguments: &[&str], input: &str) -> Run {
    shell(TempDir::new().unwrap().path(), arguments, input)
}

#[test]
fn the_tour_finds_its_subjects() {
    let tour = repository("examples/tour.cypher");
    let rows = run(&["-f", tour.to_str().unwrap(), "--format", "jsonl"], "").rows();
    let communities: Vec<_> = rows.iter().filter(|row| row.get("subjects").is_some()).collect();
    assert_eq!(communities.len(), 4, "{communities:?}");
    // Authors in communities of their own would cut every edge to their papers.
    let stored = rows.iter().find(|row| row.get("modularity").is_some()).unwrap();
    assert!(stored["communities"] == 4 && stored["modularity"].as_f64().unwrap() > 0.7);
    assert!(communities.iter().all(|row| row["subjects"].as_array().unwrap().len() == 1));
    assert_eq!(rows.iter().filter(|row| row.get("could_cite").is_some()).count(), 5);
}

#[test]
fn printed_csv_holds_no_formula_and_loads_back() {
    let folder = TempDir::new().unwrap();
    let rows = "UNWIND ['=1+1', '@ada', 'ʼ-', 'a'] AS s RETURN s, -1 AS `+n`";
    let csv = shell(folder.path(), &["--format", "csv", "-c", rows], "").ok();
    assert_eq!(csv, "s,ʼ+n\nʼ=1+1,-1\nʼ@ada,-1\nʼʼ-,-1\na,-1\n");
    std::fs::write(folder.path().join("a.csv"), csv).unwrap();
    let json = |text| shell(folder.path(), &["--format", "jsonl", "-c", text], "").ok();
    assert_eq!(
        json("COPY T FROM 'a.csv'; MATCH (t:T) RETURN t.s AS s, t.`+n` AS `+n`"),
        json(rows)
    );
}

#[test]
fn each_format_prints_the_same_rows() {
    let query = r#"UNWIND [1, 2] AS n
        RETURN n, ['say "hi", ok', ''][n - 1] AS s, [null, date('2020-01-02')][n - 1] AS d, [0.5] AS v"#;
    let print = |format| run(&["--format", format, "-c", query], "").ok();
    let first = r#"{"n":1,"s":"say \"hi\", ok","d":null,"v":[0.5]}"#;
    let second = r#"{"n":2,"s":"","d":"2020-01-02","v":[0.5]}"#;
    assert_eq!(print("jsonl"), format!("{first}\n{second}\n"));
    assert_eq!(print("json"), format!("[{first},\n{second}]\n"));
    assert_eq!(print("csv"), "n,s,d,v\n1,\"say \"\"hi\"\", ok\",,[0.5]\n2,\"\",2020-01-02,[0.5]\n");
    assert!(print("table").contains(r#"│ 1 │ say "hi", ok │ null       │ [0.5] │"#));
}

#[test]
fn a_table_escapes_control_characters() {
    let out = run(&["-c", r"RETURN '\u001b[2J' AS s"], "").ok();
    assert!(out.contains(r"\u{1b}[2J") && !out.contains('\u{1b}'), "{out}");
}

#[test]
fn statements_come_from_standard_input_with_parameters() {
    let arguments = ["--format", "jsonl", "--param", r#"m={"a":[1,"x"]}"#, "--timing"];
    let run =
        run(&arguments, "\u{feff}RETURN $m.a AS a;\r\n// the last needs no ;\nRETURN ';' AS b");
    assert_eq!(run.err.lines().filter(|line| line.starts_with("Time: ")).count(), 2);
    assert_eq!(run.rows(), [json!({"a": [1, "x"]}), json!({"b": ";"})]);
}

#[test]
fn mistakes_are_pointed_at_and_change_nothing() {
    let folder = TempDir::new().unwrap();
    let run = |text: &str| shell(folder.path(), &["db", "-c", text], "");
    run("CREATE NODE TABLE P (id INT64 PRIMARY KEY); CREATE (:P {id: 1})-[:K]->(:P {id: 2})").ok();
    let state = || {
        let listings = "CALL show_tables(); CALL show_results(); CALL show_subgraphs()";
        run(&format!("{listings}; MATCH (n) RETURN n")).ok()
    };
    let before = state();
    for (statement, place) in [
        ("CREATE (:P {id: 3}) RETRUN 1", "RETRUN"),
        ("CREATE (:P {id: 3}) RETURN missing", "missing"),
        ("CALL communities('nowhere', {store: 'c'})", "'nowhere'"),
        ("CALL communities({store: 'c', resolutoin: 2})", "resolutoin"),
        ("CALL communities({store: 'c', resolution: -1})", "-1"),
        ("CALL embed({store: 'z', dim: 0})", "0"),
        ("CALL embed({store: 'z', features: ['idd']})", "['idd']"),
        ("COPY Q FROM 'missing.csv'", "'missing.csv'"),
        ("CREATE REL TABLE R (FROM P TO Nobody)", "Nobody"),
    ] {
        let Run { status, out, err } =
            run(&format!("RETURN 1 AS fine;\n{statement}; CREATE (:Late)"));
        let column = statement.find(place).unwrap();
        let mark = format!("  | {}{}\n", " ".repeat(column), "^".repeat(place.len()));
        assert_eq!(status, Some(1), "{statement}");
        assert!(out.contains("fine"));
        assert!(
            err.contains(&format!("<command>:2:{}", column + 1)) && err.contains(&mark),
            "{err}"
        );
        assert_eq!(state(), before, "{statement}");
    }
}

#[test]
fn input_that_ends_inside_a_transaction_is_rolled_back() {
    let folder = TempDir::new().unwrap();
    let run = shell(folder.path(), &["db"], "CREATE (:A); BEGIN; CREATE (:A);");
    assert_eq!(run.status, Some(1));
    assert!(run.err.contains("rolled back"));
    let count = ["db", "--read-only", "--format", "csv", "-c", "MATCH (a:A) RETURN count(a) AS n"];
    assert_eq!(shell(folder.path(), &count, "").ok(), "n\n1\n");
}

#[test]
fn bad_usage_and_failed_starts_create_nothing() {
    let folder = TempDir::new().unwrap();
    for (arguments, status) in [
        (&["db", "--format", "xml"][..], 2),
        (&["db", "--param", "name=unquoted"], 2),
        (&["db", "-c", "RETURN 1", "-f", "x"], 2),
        (&["db", "--threads", "0"], 2),
        (&["db", "-f", "missing.cypher"], 1),
        (&["db", "--read-only", "-c", "RETURN 1"], 1),
    ] {
        assert_eq!(shell(folder.path(), arguments, "").status, Some(status), "{arguments:?}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0, "{arguments:?}");
    }
}

#[test]
fn one_seed_gives_one_result_in_any_process_and_at_any_thread_count() {
    let tour = repository("examples/tour");
    let script = "
        COPY Paper FROM 'papers.csv' (valid_at = 'published');
        COPY CITES FROM 'cites.csv' (from = 'Paper', to = 'Paper', valid_at = 'time');
        CALL embed({features: ['title'], epochs: 3, store: 'z'}) YIELD nodes RETURN nodes;
        MATCH (p:Paper) RETURN p.z;
        CALL communities({embedding: 'z'}) YIELD community RETURN community;
        CALL communities() YIELD community RETURN community;
        CALL predict_links({method: 'csadw'}) YIELD source, target, score RETURN source.id, target.id, score";
    let run = |threads| shell(&tour, &["--format", "csv", "--threads", threads], script).ok();
    assert!(run("1") == run("5"));
}

#[test]
fn a_table_in_a_file_has_every_row_and_no_colour() {
    let out = run(&["-c", "UNWIND range(1, 100) AS n RETURN n, '漢' AS wide"], "").ok();
    assert_eq!(out.lines().filter(|line| line.ends_with(" │ 漢   │")).count(), 100);
    assert!(out.ends_with("┘\n100 rows\n") && !out.contains('\u{1b}'), "{out}");
}

#[test]
fn commands_work_in_scripts() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("inner")).unwrap();
    let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
    write("inner/p.csv", "id,name\n1,a\n");
    write("inner/my load.cypher", "COPY P FROM 'p.csv';\n:param day => date('2020-01-02');");
    write("q.csv", "id\n7\n");
    let script = r#":format jsonl
        :read 'inner/my load.cypher'
        COPY Q FROM 'q.csv';
        :param m={"a": [1]}
        :param $next $day + duration('P1D')
        MATCH (p
        :P) RETURN p.name AS name, $m AS m, $next AS next;
        :quit
        RETURN 'too late';"#;
    let rows = shell(folder.path(), &[], script).rows();
    assert_eq!(rows, [json!({"name": "a", "m": {"a": [1]}, "next": "2020-01-03"})]);

    write("loop.cypher", ":read loop.cypher");
    for (script, complaint) in [
        (":timing on\nRETURN x", "<stdin>:2:8"),
        ("\n:fromat csv", "no command `:fromat`"),
        ("\n:format xml", "<stdin>:2"),
        (":timing maybe", "on or off"),
        (":param city = Oslo", ":param city = 'Oslo'"),
        (":param", ""),
        (":read missing", "cannot read"),
        (":read loop.cypher", "32 deep"),
        (":schema Nothing", "no table"),
        (":help comunities", "try :help communities"),
    ] {
        let Run { status, err, .. } = shell(folder.path(), &[], script);
        assert_eq!(status, Some(i32::from(!complaint.is_empty())), "{script}");
        assert!(err.contains(complaint), "{script}: {err}");
    }
}

#[test]
fn the_schema_shows_every_kind_of_name() {
    let script = r"
        CREATE NODE TABLE P (id INT64 PRIMARY KEY, `a b` DATE) VALID AT `a b`;
        CREATE (:P:Extra {id: 1})-[:R {w: 1}]->({x: 1});
        CREATE SUBGRAPH s AS (:P);
        CALL communities('s', {store: 'c', seed: 1}) YIELD name WITH name WHERE false CREATE ();
        :schema";
    let expected = "\
No table: 1 node
  x  ANY

P: 1 node, VALID AT a b
  id     INT64 PRIMARY KEY
  `a b`  DATE INDEXED

R: 1 edge, (:P)->()
  w  ANY

Other labels
  Extra

Subgraphs
  s  CREATE SUBGRAPH s AS (:P)

Stored results
  c  communities('s', {seed: 1})
";
    assert_eq!(run(&[], script).ok(), expected);
}

#[test]
fn help_knows_procedures_functions_keywords_and_pages() {
    for (topic, expected) in [
        ("", "predict_links"),
        ("communities", "method: 'leiden'"),
        ("embed", "Default: 64"),
        ("evaluate_links", "As in `predict_links`: type"),
        ("toUpper()", "the text in that case"),
        ("COPY", "valid_at"),
        ("merge", "ON CREATE SET"),
        ("time", "sliding"),
        ("embed.md", "text_model"),
        (":read", "Runs a script"),
    ] {
        let out = run(&["-c", &format!(":help {topic}")], "").ok();
        let words = out.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(expected) && !out.contains(".md)"), "{topic}: {out}");
    }
}

#[test]
fn the_listing_of_procedures_has_an_applications_own() {
    let mut db = Database::temporary().unwrap();
    let query =
        "CALL show_procedures() YIELD usage, yields WHERE usage STARTS WITH 'twice' RETURN *";
    assert_eq!(db.query(query, params! {}).unwrap().len(), 0);
    let twice = CustomProcedure::new("twice", &["item"], |_| Ok(vec![])).input("value", |_| true);
    db.register(twice).unwrap();
    let row = db.query(query, params! {}).unwrap().next().unwrap();
    assert_eq!(row.get::<String>("usage").unwrap(), "twice(value)");
    assert_eq!(row.get::<Vec<String>>("yields").unwrap(), ["item"]);
}

#[test]
fn a_closed_pipe_ends_an_endless_result_and_not_the_script() {
    let folder = TempDir::new().unwrap();
    let script = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN a, b;
        CREATE (:Late)";
    let mut child = Command::new(env!("CARGO_BIN_EXE_ballroom"))
        .current_dir(folder.path())
        .args(["db", "--format", "csv", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(2);
    assert_eq!(lines.map(Result::unwrap).collect::<Vec<_>>(), ["a,b", "1,1"]);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b"1 node created\n"[..]));
}

#[test]
fn a_streamed_query_reports_its_failure_and_each_notice_once() {
    let csv = |text| run(&["--format", "csv", "-c", text], "");
    let Run { status, out, err } = csv("UNWIND [1, 0] AS n RETURN 1 / n");
    assert!(status == Some(1) && out.is_empty() && err.contains("^^^^^"), "{out}{err}");
    for text in ["MATCH (n:Nobody) RETURN n", "MATCH (n:Nobody) DELETE n"] {
        assert_eq!(csv(text).err.matches("notice").count(), 1, "{text}");
    }
}

#[test]
fn completions_are_printed_for_other_shells() {
    for name in ["bash", "zsh", "fish"] {
        assert!(run(&["--completions", name], "").ok().contains("read-only"), "{name}");
    }
}

#[test]
fn a_parameter_keeps_every_bit_of_a_float() {
    let numbers: Vec<_> = (1..200).map(|n| format!("{:?}", f64::from(n).sqrt().fract())).collect();
    let list = format!("[{}]", numbers.join(","));
    let arguments = ["--format", "jsonl", "--param", &format!("x={list}"), "-c", "RETURN $x AS x"];
    assert_eq!(run(&arguments, "").ok(), format!("{{\"x\":{list}}}\n"));
}
