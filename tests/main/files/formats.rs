//! JSON Lines, globs, encodings, notations, skipping and `LOAD CSV`.

use std::fmt::Write as _;
use std::fs;

use super::{ENDS, Fixture, assert_says};

#[test]
fn json_lines_keep_their_strings_and_numbers() {
    let db = Fixture::new();
    let text = r#"{"id": 1, "zip": "123", "x": 0.1, "on": "2020-01-31", "v": [1, 0.5], "s": ""}

        {"x": 2, "id": 2, "s": null, "more": {"a": [1]}}"#;
    let types = "(id INT64, zip STRING, x DOUBLE, on DATE, v FLOAT[2], s STRING, more STRING)";
    assert_says(db.copy("P", text, "format = 'jsonl'").unwrap(), types);
    assert_eq!(db.rows("MATCH (p:P) RETURN p.s, p.more"), r#"'' null; null '{"a": [1]}'"#);
    for bad in [r#"{"id": 4,}"#, r#"[{"id": 4}]"#, r#"{"id": 4, "id": 5}"#, r#"{"id": "x"}"#] {
        let error = db.copy("P", format!("{{\"id\": 3}}\n{bad}"), "format = 'jsonl'").unwrap_err();
        assert_says(error, "data.txt, line 2");
    }
    assert_says(db.copy("P", text, "format = 'parquet'").unwrap_err(), "as Parquet");
}

#[test]
fn a_glob_loads_its_files_as_one_table() {
    let db = Fixture::new();
    let write = |name, text| fs::write(db.folder.path().join(name), text).unwrap();
    write("a.csv", "id,x\n1,2");
    write("b.csv", "y;X;id\nz;2,5;2");
    db.run("COPY P FROM '*.csv'").unwrap();
    assert_eq!(db.rows("MATCH (p:P) RETURN p.id, p.x, p.y"), "1 2.0 null; 2 2.5 'z'");
    write("c.csv", "id\n3\n1");
    assert_says(db.run("COPY Q FROM '*.csv'").unwrap_err(), "c.csv, line 3");
    assert_says(db.run("COPY Q FROM '*.tsv'").unwrap_err(), "no file matches");
}

#[test]
fn an_encoding_is_given_and_never_guessed() {
    let wide = "\u{FEFF}id,x\n1,café".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, encoding) in [(b"id,x\n1,caf\xe9".to_vec(), "latin1"), (wide, "utf-16")] {
        let db = Fixture::new();
        assert_says(db.copy("P", &bytes, "").unwrap_err(), "`encoding`");
        db.copy("P", &bytes, &format!("encoding = '{encoding}'")).unwrap();
        assert_eq!(db.rows("MATCH (p:P) RETURN p.x"), "'café'");
    }
}

#[test]
fn a_notation_is_read_when_the_whole_column_settles_it() {
    for (cells, expected) in [
        ("03/04/2020|31/01/2020", "2020-04-03"),
        ("03/04/2020 9:30 PM|1/31/2020", "2020-03-04T21:30Z"),
        ("Jan 5, 2020 09:30:15", "2020-01-05T09:30:15Z"),
        ("03/04/2020|05/06/2020", "'03/04/2020'"),
        ("13/04/2020|04/13/2020", "'13/04/2020'"),
        ("1,234|1,234,567", "1234"),
        ("1,234|0.5", "1234.0"),
        ("1.234|1.234,5", "1234.0"),
        ("1'234|5", "1234"),
        ("1,234|5", "'1,234'"),
        ("1,2|3,4", "'1,2'"),
        ("No|Yes", "false"),
        ("NO|NO", "'NO'"),
    ] {
        let rows = cells.split('|').enumerate().map(|(id, cell)| format!("{id},\"{cell}\"\n"));
        let db = Fixture::new();
        db.copy("P", format!("id,x\n{}", rows.collect::<String>()), "").unwrap();
        assert_eq!(db.rows("MATCH (p:P {id: 0}) RETURN p.x"), expected, "{cells}");
    }
    let (db, mut text) = (Fixture::new(), String::from("id,t\n"));
    (0..20_000).for_each(|id| writeln!(text, "{id},03/04/2020").unwrap());
    assert_says(db.copy("P", text + "-1,12/31/2020", "valid_at = 't'").unwrap(), "t DATE");
    db.copy("P", "id,t\n-2,31.12.2020", "").unwrap();
    assert_eq!(
        db.rows("MATCH (p:P) WHERE p.id < 1 RETURN p.t"),
        "2020-03-04; 2020-12-31; 2020-12-31"
    );
}

#[test]
fn bad_rows_are_skipped_only_on_request_and_are_reported() {
    let db = Fixture::new();
    let text = "id,a,b\n1,5,6\n2,x,6\n3\n1,5,6\n,5,6\n4,6,5\n5,5,\n";
    let options = "valid_from = 'a', valid_to = 'b'";
    db.copy("P", text, options).unwrap_err();
    let notices = db.copy("P", text, &format!("{options}, on_error = 'skip'")).unwrap();
    assert_says(&notices, "skipped 5 bad rows");
    assert_says(&notices, "data.txt, line 5: the key 1 is taken");
    assert_eq!(db.rows("MATCH (p:P) RETURN p.id"), "1; 5");
    let notices = db.copy("K", "1,5\n1,9\n5,x", &format!("{ENDS}, on_error = 'skip'"));
    assert_says(notices.unwrap(), "skipped 2 bad rows");
    assert_eq!(db.edges(), "1 5");
}

#[test]
fn load_csv_gives_rows_of_strings() {
    let db = Fixture::new();
    fs::write(db.folder.path().join("a.csv"), "id;x\n007;\n8;\"\"\n").unwrap();
    assert_eq!(
        db.rows("LOAD CSV WITH HEADERS FROM 'a.csv' AS r RETURN r.id, r.x"),
        "'007' null; '8' ''"
    );
    db.run("LOAD CSV FROM 'a.csv' AS r FIELDTERMINATOR ';' CREATE (:N {id: r[0]})").unwrap();
    assert_eq!(db.rows("MATCH (n:N) RETURN n.id"), "'007'; '8'; 'id'");
    assert_says(db.run("LOAD CSV FROM 'b.csv' AS r RETURN r").unwrap_err(), "cannot read b.csv");
}
