//! The built binary, as a script or a pipe drives it.

use std::fs;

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
fn each_format_prints_the_same_rows() {
    let query = r#"UNWIND [1, 2] AS n
        RETURN n, ['say "hi", ok', ''][n - 1] AS s, [null, date('2020-01-02')][n - 1] AS d, [0.5] AS v"#;
    let print = |format| run(&["--format", format, "-c", query], "").ok();
    let first = r#"{"n":1,"s":"say \"hi\", ok","d":null,"v":[0.5]}"#;
    let second = r#"{"n":2,"s":"","d":"2020-01-02","v":[0.5]}"#;
    assert_eq!(print("jsonl"), format!("{first}\n{second}\n"));
    assert_eq!(print("json"), format!("[{first},\n{second}]\n"));
    assert_eq!(print("csv"), "n,s,d,v\n1,\"say \"\"hi\"\", ok\",,[0.5]\n2,\"\",2020-01-02,[0.5]\n");
    assert!(print("table").contains(r#"│ 1 ┆ say "hi", ok ┆            ┆ [0.5] │"#));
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
