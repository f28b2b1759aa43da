//! Embeddings beside other writers, across processes, and for nodes that training never saw.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ballroom::{Database, ErrorKind, Observer, Progress, Session, params};
use ballroom_engines::classify::{Classifier, Scores};
use ballroom_engines::{Matrix, Unwatched};
use tempfile::TempDir;

use crate::support::{data_set, repository, shell};

const TOUR: &str = "
    COPY Author FROM 'authors.csv';
    COPY Paper FROM 'papers.csv' (valid_at = 'published');
    COPY WROTE FROM 'wrote.csv' (from = 'Author', to = 'Paper', valid_at = 'time');";

fn run(session: &mut Session, script: &str) {
    for piece in ballroom::split(script) {
        session.query(&piece.text, &params! {}).unwrap();
    }
}

fn tour() -> (Database, Session) {
    let database = Database::temporary().unwrap();
    let mut session = database.session();
    session.set_folder(repository("examples/tour"));
    run(&mut session, TOUR);
    (database, session)
}

fn count(database: &Database, query: &str) -> i64 {
    database.query(query, params! {}).unwrap().next().unwrap().get(0).unwrap()
}

/// Acts once, when a phase is first reported.
struct During<F>(&'static str, AtomicBool, F);

impl<F: Fn() + Send + Sync> Observer for During<F> {
    fn progress(&self, progress: Progress) {
        if progress.phase == self.0 && !self.1.swap(true, Ordering::Relaxed) {
            self.2();
        }
    }
}

#[test]
fn one_seed_gives_the_same_vectors_in_any_process_at_any_thread_count() {
    let steps = [
        TOUR,
        // More edges than a sample takes.
        "MATCH (a:Author {id: 'a0'}), (p:Paper) UNWIND range(1, 80) AS i CREATE (a)-[:WROTE]->(p);",
        "CALL embed({features: ['title'], epochs: 3, seed: 7, store: 'z', maintain: true});",
        "MATCH (a:Author {id: 'a0'}), (p:Paper) WHERE p.id < 'p2' CREATE (a)-[:WROTE]->(p);",
        "MATCH (a:Author {id: 'a0'}) CREATE (a)-[:WROTE]->(:Paper {id: 'n', title: 'On comets'});",
        "MATCH (n) RETURN n.id, n.z ORDER BY n.id;",
    ];
    let last_output = |threads, scripts: &[&str]| {
        let database = TempDir::new().unwrap();
        let arguments =
            [database.path().to_str().unwrap(), "--threads", threads, "--format", "jsonl"];
        let rows = scripts
            .iter()
            .flat_map(|it| shell(&repository("examples/tour"), &arguments, it).rows());
        rows.filter(|row| row["n.z"].is_array()).collect::<Vec<_>>()
    };
    let in_one_process = last_output("1", &[&steps.concat()]);
    assert_eq!(in_one_process.len(), 321);
    assert!(in_one_process == last_output("3", &steps));
}

#[test]
fn a_cancelled_call_stores_nothing() {
    for (call, phase) in [
        ("CALL embed({features: ['title'], epochs: 100000, store: 'z'})", "training"),
        ("CALL communities({method: 'dpmm', epochs: 100000, store: 'z'})", "training"),
        ("CALL embed({method: 'propagate', store: 'z'})", "propagating"),
    ] {
        let (database, mut session) = tour();
        let handle = session.cancel_handle();
        session.set_observer(Arc::new(During(phase, false.into(), move || handle.cancel())));
        assert_eq!(session.query(call, &params! {}).unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(count(&database, "CALL show_results() YIELD name RETURN count(*)"), 0);
    }
}

#[test]
fn a_result_catches_up_with_what_was_written_while_it_trained() {
    for call in ["embed({", "communities({method: 'dpmm', "] {
        let (database, mut session) = tour();
        let writer = database.clone();
        let write = move || {
            let script = "
                MATCH (a:Author {id: 'a1'}) CREATE (a)-[:WROTE]->(:Paper {id: 'n', title: 'On comets'});
                MATCH (p:Paper {id: 'p3'}) DETACH DELETE p";
            run(&mut writer.session(), script);
        };
        session.set_observer(Arc::new(During("training", false.into(), write)));
        run(
            &mut session,
            &format!("CALL {call}features: ['title'], epochs: 3, store: 'z', maintain: true}})"),
        );
        assert_eq!(count(&database, "MATCH (p:Paper {id: 'n'}) RETURN count(p.z)"), 1);
        assert_eq!(count(&database, "MATCH (n) RETURN count(n.z)"), 320);
    }
}

#[test]
fn unseen_papers_of_cora_are_classified_nearly_as_well_as_seen_ones() {
    let Some(folder) = data_set("cora") else { return };
    let database = Database::temporary().unwrap();
    let mut session = database.session();
    session.set_folder(folder);
    run(
        &mut session,
        "COPY Paper FROM 'nodes-Paper.csv.gz';
         COPY CITES FROM 'edges-CITES.csv.gz' (from = 'Paper', to = 'Paper');
         MATCH (p:Paper) SET p.late = id(p) % 4 = 0, p.shown = id(p) % 4 > 0;
         CREATE SUBGRAPH shown AS (a:Paper WHERE a.shown), (a)-[:CITES]->(b:Paper WHERE b.shown);
         CALL embed({features: ['features'], store: 'trained'});
         CALL embed('shown', {features: ['features'], store: 'maintained', maintain: true});
         CALL embed({model: 'maintained', store: 'applied'})",
    );
    for batch in 0..40 {
        run(
            &mut session,
            &format!("MATCH (p:Paper) WHERE id(p) % 160 = {} SET p.shown = true", 4 * batch),
        );
    }
    let mut topics = Vec::new();
    let [trained, applied, maintained] = ["trained", "applied", "maintained"].map(|name| {
        let [(seen, known), (unseen, truth)] = [false, true].map(|late| {
            let query = format!("MATCH (p:Paper {{late: {late}}}) RETURN p.{name}, p.label");
            let (mut rows, mut classes) = (Matrix::zeros(0, 64), Vec::new());
            for row in database.query(&query, params! {}).unwrap() {
                let topic = row.values()[1].clone();
                if !topics.contains(&topic) {
                    topics.push(topic.clone());
                }
                classes.push(topics.iter().position(|it| *it == topic).unwrap() as u32);
                rows.values.extend(row.get::<Vec<f32>>(0).unwrap());
                rows.rows += 1;
            }
            (rows, classes)
        });
        let classifier = Classifier::fit(&seen, &known, &Unwatched).unwrap();
        Scores::new(&classifier.predict(&unseen, &Unwatched).unwrap(), &truth).accuracy
    });
    assert!(
        trained > 0.8 && applied.min(maintained) > trained - 0.03,
        "{trained} {applied} {maintained}"
    );
}
