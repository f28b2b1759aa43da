//! `COPY ... FROM` for CSV, through the library's public interface.

mod export;
mod formats;

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::{env, fs};

use ballroom::{Database, Error, Map, Rows};
use tempfile::TempDir;

struct Fixture {
    database: Database,
    folder: TempDir,
}

impl Fixture {
    fn new() -> Self {
        Self { database: Database::temporary().unwrap(), folder: TempDir::new().unwrap() }
    }

    /// A database with the nodes `P` of these keys.
    fn with_nodes(keys: &[&str]) -> Self {
        let fixture = Self::new();
        fixture.copy("P", format!("id\n{}", keys.join("\n")), "").unwrap();
        fixture
    }

    fn run(&self, statement: &str) -> Result<Rows, Error> {
        let mut session = self.database.session();
        session.set_folder(self.folder.path());
        session.query(statement, &Map::new())
    }

    /// Loads `contents` as the file `data.txt`, and gives the notices.
    fn copy(
        &self,
        table: &str,
        contents: impl AsRef<[u8]>,
        options: &str,
    ) -> Result<String, Error> {
        fs::write(self.folder.path().join("data.txt"), contents).unwrap();
        Ok(self.run(&format!("COPY {table} FROM 'data.txt' ({options})"))?.notices().join("\n"))
    }

    /// The rows of a query, sorted, with a space between cells and a semicolon between rows.
    fn rows(&self, query: &str) -> String {
        let cells =
            |row: ballroom::Row| row.values().iter().map(ToString::to_string).collect::<Vec<_>>();
        let mut rows: Vec<_> = self.run(query).unwrap().map(|row| cells(row).join(" ")).collect();
        rows.sort();
        rows.join("; ")
    }

    fn edges(&self) -> String {
        self.rows("MATCH (a)-[:K]->(b) RETURN a.id, b.id")
    }
}

const ENDS: &str = "from = 'P', to = 'P'";

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[test]
fn a_column_gets_the_narrowest_type_that_loses_nothing() {
    for (cells, expected) in [
        ("true|FALSE|", "BOOL"),
        ("1|-2| 3 ", "INT64"),
        ("1|2.5|1e3", "DOUBLE"),
        ("0.5|9007199254740993", "STRING"),
        ("01234|5", "STRING"),
        ("MZ|NA|NC", "STRING"),
        ("2020-01-31|2020/02/29", "DATE"),
        ("3 Feb 2020|March 14, 2021", "DATE"),
        ("3 Feb 20", "STRING"),
        ("2023-02-28|2023-02-29", "STRING"),
        ("2020-01-31|2020-01-31 09:30", "TIMESTAMP"),
        ("[0,1]|[0.1, -2e3]|", "FLOAT[2]"),
        ("[1,2]|[3]|[]", "INT64[]"),
        ("[1,16777217]", "INT64[]"),
        ("[0.123456789012,1]", "DOUBLE[]"),
        ("[\"a,b\",null]", "STRING[]"),
        ("[draft]|[1]", "STRING"),
        ("|", "ANY"),
    ] {
        let rows = cells
            .split('|')
            .enumerate()
            .map(|(id, cell)| format!("{id},\"{}\"\n", cell.replace('"', "\"\"")));
        let notices = Fixture::new().copy("P", format!("id,x\n{}", rows.collect::<String>()), "");
        assert_says(notices.unwrap(), &format!("(id INT64, x {expected})"));
    }
}

#[test]
fn cells_arrive_as_they_were_typed() {
    let db = Fixture::new();
    let text =
        "id,x\n007,\"say \"\"hi\"\", ok\"\n7,NA\n12345678901234567890, 5\" nail\n7.0,\"\"\n8,\n";
    db.copy("P", text, "").unwrap();
    let expected =
        r#"'007' 'say "hi", ok'; '12345678901234567890' ' 5" nail'; '7' 'NA'; '7.0' ''; '8' null"#;
    assert_eq!(db.rows("MATCH (p:P) RETURN p.id, p.x"), expected);
}

#[test]
fn a_thousands_separator_is_never_read_as_a_decimal_mark() {
    let db = Fixture::new();
    assert_says(
        db.copy("A", "id;x;y\n1;12.000;1,5", "").unwrap(),
        "(id INT64, x STRING, y DOUBLE)",
    );
    assert_says(db.copy("B", "id;x;y\n1;12,000;1.5", "").unwrap(), "because of '12,000' on line 2");
    assert_says(db.copy("C", "id;x\n1;12.000", "decimal = '.'").unwrap(), "x DOUBLE");
}

#[test]
fn a_header_may_look_blank_or_like_a_comment() {
    let db = Fixture::new();
    assert_says(db.copy("A", "\u{a0}\n", "").unwrap(), "0 nodes");
    db.copy("B", "# of pets,name\n1,Ada\n2,Bo\n", "header = true").unwrap();
    assert_eq!(db.rows("MATCH (b:B) RETURN b.`# of pets`, b.name"), "1 'Ada'; 2 'Bo'");
    db.copy("C", "# Pets, 2020\npets,name\n1,Ada\n", "header = true").unwrap();
    assert_eq!(db.rows("MATCH (c:C) RETURN c.pets, c.name"), "1 'Ada'");
}

#[test]
fn times_are_instants() {
    let db = Fixture::new();
    let text = "id,t\n1,2020-01-01T01:00:00.5+01:00\n2,2020-01-01 00:00:00.500\n3,\n";
    assert_says(db.copy("P", text, "valid_at = 't'").unwrap(), "null start in 1 row");
    assert_eq!(
        db.rows("MATCH (p:P) WHERE p.t = datetime('2020-01-01T00:00:00.5Z') RETURN p.id"),
        "1; 2"
    );
    assert_eq!(db.rows("MATCH (p:P) AS OF date('2020-01-01') RETURN p.id"), "3");

    let text = "id,since,until\n1,03/04/2020,\n";
    assert_says(db.copy("A", text, "").unwrap(), "date_format");
    assert_says(db.copy("B", text, "valid_from = 'since'").unwrap_err(), "line 2: column `since`");
    db.copy("B", text, "valid_from = 'since', valid_to = 'until', date_format = '%d/%m/%Y'")
        .unwrap();
    assert_eq!(db.rows("MATCH (b:B) RETURN b.since = date('2020-04-03')"), "true");
}

#[test]
fn a_late_row_widens_its_column() {
    let mut text = String::from("id,word,half,late,pair\n");
    (0..100_000).for_each(|id| writeln!(text, "{id},{id},{id},,[1]").unwrap());
    text.push_str("x,n/a,1.5,2020-01-01,\"[1,2]\"\n");
    let db = Fixture::new();
    let types = "(id STRING, word STRING, half DOUBLE, late DATE, pair INT64[])";
    let notices = db.copy("P", &text, "").unwrap();
    assert_says(&notices, types);
    assert_says(notices, "`word` was kept as text because of 'n/a' on line 100002");
    let query = "MATCH (p:P) WHERE p.id IN ['9', 'x'] RETURN p.word, p.half";
    assert_eq!(db.rows(query), "'9' 9.0; 'n/a' 1.5");
    assert_says(db.copy("Q", &text, "null = 'n/a'").unwrap(), "word INT64");
}

#[test]
fn the_key_is_named_or_id_or_the_first_column_or_generated() {
    for (text, options, expected) in [
        ("id,code\n1,a", "key = 'code'", "is `code`"),
        ("name,ID\na,1", "", "is `ID`"),
        ("name,age\na,1\nb,1", "", "is `name`"),
        ("version,age\n1.1,1\n1.10,1", "", "version STRING"),
        ("score,age\n1.5,1\n1.5,2", "", "score DOUBLE"),
        ("name,age\na,1\n,2", "", "generated `id`"),
    ] {
        assert_says(Fixture::new().copy("P", text, options).unwrap(), expected);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_nodes() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all("id,name,x\n1,Zoë,1.5\n2,B,\n".as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    let texts = [
        "\u{FEFF}id,name,x\r\n1,Zoë,1.5\r\n2,B,",
        "id,name,x\r1,Zoë,1.5\r2,B,\r",
        "id;name;x\n1;Zoë;1,5\n2;B;\n",
        "id\tname\tx\n1\tZoë\t1.5\n2\tB\t\n",
        "id | name | x\n1  | Zoë  | 1.5\n2  | \"B\"  |\n",
        "\"id\",\"name\",\"x\"\n\"1\",\"Zoë\",\"1.5\"\n\"2\",\"B\",\"\"\n",
        "People,,\nSaved today\n\nid,name,x\n1,Zoë,1.5\n,,\n\n2,B,\n",
        "Person,,\nid,name,x\n1,Zoë,1.5\n2,B,",
        "id;name;x\n1;Zoë;1.5\n2;B;\n",
        "# People\nid,name,x,\n1,Zoë,1.5,\n# More\n2,B,,\n",
    ];
    for contents in texts.iter().map(|text| text.as_bytes()).chain([&gzip[..]]) {
        let db = Fixture::new();
        db.copy("P", contents, "").unwrap();
        assert_eq!(db.rows("MATCH (p:P) RETURN p.id, p.name, p.x"), "1 'Zoë' 1.5; 2 'B' null");
    }
}

#[test]
fn a_first_edge_is_never_taken_for_a_header() {
    for text in
        ["1,2\n2,3", "# Nodes: 3\n1\t2\n2  3 \n", "a,b\n1,2\n2,3", "target,source\n2,1\n3,2"]
    {
        let db = Fixture::new();
        db.copy("K", text, ENDS).unwrap();
        assert_eq!(db.edges(), "1 2; 2 3", "{text}");
    }
    for text in ["a,b\nb,c", "who,whom\na,b\nb,c"] {
        let db = Fixture::with_nodes(&["a", "b", "c"]);
        db.copy("K", text, ENDS).unwrap();
        assert_eq!(db.edges(), "'a' 'b'; 'b' 'c'", "{text}");
    }
    for text in ["a,b\nb,c", "time,money\nmoney,power"] {
        assert_says(Fixture::new().copy("K", text, ENDS).unwrap_err(), "header = true");
    }
    let db = Fixture::new();
    db.copy("K", "1,b\n2,c", &format!("{ENDS}, header = false")).unwrap();
    assert_eq!(db.edges(), "'1' 'b'; '2' 'c'");
}

#[test]
fn a_missing_end_fails_the_load_unless_it_is_created_or_skipped() {
    let db = Fixture::with_nodes(&["1", "2"]);
    let error = db.copy("K", "1,2\n1,9", ENDS).unwrap_err();
    assert_says(error, "data.txt, line 2: column `column2` has the key 9");
    assert_eq!(db.rows("MATCH ()-->() RETURN count(*)"), "0");
    assert_says(db.copy("K", "1,2", "from = 'P', to = 'Q'").unwrap_err(), "no node table `Q`");

    let notices = db.copy("K", "1,2\n1,9\n1,x\n,2", &format!("{ENDS}, missing = 'skip'"));
    assert_says(notices.unwrap(), "skipped 3 edges");
    assert_says(db.copy("K", "8,9\n9,1", "missing = 'create'").unwrap(), "created 2 nodes");
    assert_eq!(db.edges(), "1 2; 8 9; 9 1");
}

#[test]
fn a_table_that_exists_is_filled_by_column_name() {
    let db = Fixture::new();
    db.run("CREATE NODE TABLE P (id INT64 PRIMARY KEY, ok BOOL, wait DURATION, v FLOAT[2])")
        .unwrap();
    db.copy("P", " OK ,id,wait\nyes,007,PT1H", "").unwrap();
    db.copy("P", "8,0,,\"[0.5,1]\"", "").unwrap();
    let query = "MATCH (p:P) RETURN p.id, p.ok, p.wait = duration('PT60M'), p.v";
    assert_eq!(db.rows(query), "7 true true null; 8 false null [0.5, 1.0]");
    assert_says(db.copy("P", "id,wiat\n1,", "").unwrap_err(), "did you mean `wait`?");
    assert_says(db.copy("P", "ok\ntrue", "").unwrap_err(), "no column for `id`");

    db.copy("Q", "id\n1", "").unwrap();
    assert_says(db.copy("Q", "age,id\n30,2", "").unwrap(), "(age INT64)");
    assert_eq!(db.rows("MATCH (q:Q) RETURN q.id, q.age"), "1 null; 2 30");
    assert_says(db.copy("Q", "id\n003", "").unwrap_err(), "cannot hold '003'");
}

#[test]
fn a_bad_file_is_refused_at_its_line_and_changes_nothing() {
    let cases: [(&[u8], &str); 8] = [
        (b"id,x\n5,\"a\nb\"\n\n1,c", "line 5"),
        (b"id,x\n5,a\n,b", "line 3"),
        (b"id,x\n5,a\nsix,b", "line 3: column `id` is INT64 and cannot hold 'six'"),
        (b"id,x\n5,a\n6\n7,c", "line 3: the row has 1 cell"),
        (b"id,x\n5,\"a\n6,b\n", "line 2: a quote is never closed"),
        (b"id,x\n5,\"a\"b\n", "line 2: there is text after"),
        (b"id,x\n5,caf\xe9", "line 2: this is not text in the UTF-8"),
        (b"\n", "has no rows"),
    ];
    let db = Fixture::with_nodes(&["1"]);
    for (contents, message) in cases {
        assert_says(db.copy("P", contents, "").unwrap_err(), message);
        assert_eq!(db.rows("MATCH (p:P) RETURN properties(p)"), "{id: 1}");
    }
    assert_says(db.run("COPY P FROM 'data.text'").unwrap_err(), "did you mean `data.txt`?");
}

#[test]
fn rows_and_lines_carry_across_blocks() {
    let mut text = String::from("id,x\r\n");
    (0..60_000).for_each(|id| write!(text, "{id},\"a\r\n\"\"{id}\"\"\r\n\"\r\n").unwrap());
    let db = Fixture::new();
    db.copy("P", &text, "").unwrap();
    let query = r#"MATCH (p:P) WHERE p.x = 'a\r\n"' + toString(p.id) + '"\r\n' RETURN count(*)"#;
    assert_eq!(db.rows(query), "60000");
    assert_says(db.copy("Q", text + "7,again", "").unwrap_err(), "line 180002");
}

#[test]
fn every_data_set_loads_with_its_published_counts() {
    let Some(folder) = env::var_os("BALLROOM_DATA") else {
        eprintln!("skipped: BALLROOM_DATA is not set");
        return;
    };
    let sets = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    for set in sets.filter(|set| set.is_dir()) {
        let description = fs::read(set.join("dataset.json")).unwrap();
        let description: serde_json::Value = serde_json::from_slice(&description).unwrap();
        let db = Fixture::new();
        for file in ["nodes", "edges"].iter().flat_map(|kind| description[kind].as_array().unwrap())
        {
            let (table, path) =
                (file["type"].as_str().unwrap(), set.join(file["file"].as_str().unwrap()));
            let (options, pattern) = match file.get("from") {
                Some(from) => {
                    (format!("from = {from}, to = {}", file["to"]), format!("()-[:{table}]->()"))
                }
                None => (String::new(), format!("(:{table})")),
            };
            db.run(&format!("COPY {table} FROM {path:?} ({options})")).unwrap();
            assert_eq!(
                db.rows(&format!("MATCH {pattern} RETURN count(*)")),
                file["count"].to_string()
            );
        }
    }
    let raw = Path::new(&folder).join("imdb/movie_metadata.csv");
    let rows = Fixture::new().run(&format!("COPY Movie FROM {raw:?}")).unwrap();
    assert_eq!(rows.counts().nodes_created, 5043);
}
