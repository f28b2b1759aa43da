//! What the schema refuses, and what changing it does.

use ballroom_storage::ColumnType::{Float, Int, String as Text, Timestamp, Vector};
use ballroom_storage::*;

use crate::{NO_LABELS, NO_PROPERTIES, definition};

/// A declared table `P`, with an interval and one node.
fn start() -> (Transaction, NodeId) {
    let columns =
        [("id", Int), ("a", Int), ("b", Int), ("x", Float), ("t", Timestamp), ("v", Vector(2))];
    let mut table = definition("P", &columns, Some("id"));
    table.validity = Some(Validity::From("a".into(), Some("b".into())));
    let mut transaction = Store::temporary().unwrap().begin().unwrap();
    transaction.create_node_table(&table).unwrap();
    let node = transaction.create_node(&["P"], &[("id", Value::Int(1))]).unwrap();
    (transaction, node)
}

#[track_caller]
fn refused<T>(outcome: Result<T>, part: &str) -> Error {
    let error = outcome.err().expect("it should have been refused");
    assert!(error.to_string().contains(part), "{error}");
    error
}

fn ints(values: &[i64]) -> Array {
    Data::Int(values.to_vec()).into()
}

#[test]
fn a_column_converts_only_what_is_obvious() {
    let (mut transaction, node) = start();
    let mut set = |name, value: Value| {
        transaction.set_node_property(node, name, value)?;
        transaction.current().node_property(node, name)
    };
    let list = |items: &[Value]| Value::from(items.to_vec());
    assert_eq!(set("x", 2.into()).unwrap(), Value::Float(2.0));
    assert_eq!(set("t", micros_to_date(0).into()).unwrap(), micros_to_timestamp(0));
    assert_eq!(set("v", list(&[1.into(), 0.5.into()])).unwrap(), vec![1.0f32, 0.5].into());
    refused(set("t", 1_700_000_000.into()), "datetime({epochSeconds");
    refused(set("a", "7".into()), "toInteger()");
    refused(set("a", 1.5.into()), "is INT64");
    refused(set("v", list(&[1.into()])), "length 1");
    refused(set("nope", 1.into()), "no property `nope`");
    refused(transaction.create_node(NO_LABELS, &[("map", Map::new().into())]), "MAP");
}

#[test]
fn a_key_is_present_unique_and_fixed_until_its_node_is_deleted() {
    let (mut transaction, node) = start();
    refused(transaction.create_node(&["P"], NO_PROPERTIES), "needs its key");
    refused(transaction.create_node(&["P"], &[("id", 1.into())]), "the key 1");
    refused(transaction.set_node_property(node, "id", 2.into()), "cannot be changed");
    for (keys, bad) in [([5, 6, 5], 2), ([5, 1, 6], 1), ([5, 1 << 40, 1 << 40], 2)] {
        let savepoint = transaction.savepoint();
        let chunks = keys.map(|key| NodeChunk { len: 1, columns: vec![ints(&[key])] }).to_vec();
        let error = refused(transaction.append_nodes(node.table, &["id"], chunks), "already has");
        assert!(matches!(error, Error::Row { index, .. } if index == bad));
        transaction.rollback_to(savepoint);
    }
    transaction.delete_node(node).unwrap();
    let again = transaction.create_node(&["P"], &[("id", 1.into())]).unwrap();
    let nodes = transaction.current().nodes(node.table).unwrap();
    assert_ne!(again, node);
    assert_eq!(nodes.find(&Value::Float(1.0)).unwrap(), Some(again.row));
    assert_eq!(nodes.find_all(&ints(&[5, 1])).unwrap(), [NO_ROW, again.row]);
}

#[test]
fn generated_keys_pass_the_given_ones() {
    let (mut transaction, _) = start();
    let mut table = definition("G", &[("id", Int)], Some("id"));
    table.generate_key = true;
    let table = transaction.create_node_table(&table).unwrap();
    transaction
        .append_nodes(table, NO_LABELS, vec![NodeChunk { len: 2, columns: vec![] }])
        .unwrap();
    transaction.create_node(&["G"], &[("id", 7.into())]).unwrap();
    transaction.create_node(&["G"], NO_PROPERTIES).unwrap();
    let nodes = transaction.current().nodes(table).unwrap();
    assert_eq!(nodes.find_all(&ints(&[0, 1, 7, 8])).unwrap(), [0, 1, 2, 3]);
}

#[test]
fn an_interval_may_be_reversed_only_midway_through_a_statement() {
    let (mut transaction, node) = start();
    let reversed = [("id", 2.into()), ("a", 5.into()), ("b", 4.into())];
    refused(transaction.create_node(&["P"], &reversed), "ends at 4, before its start at 5");
    let chunk = NodeChunk { len: 1, columns: vec![ints(&[2]), ints(&[5]), ints(&[4])] };
    refused(transaction.append_nodes(node.table, &["id", "a", "b"], vec![chunk]), "before");
    for (name, time) in [("b", 2), ("a", 5), ("b", 6)] {
        transaction.set_node_property(node, name, time.into()).unwrap();
    }
    transaction.validate().unwrap();
    let backwards = Validity::From("b".into(), Some("a".into()));
    refused(transaction.set_validity("P", Some(backwards)), "before");
    transaction.set_node_property(node, "a", 7.into()).unwrap();
    refused(transaction.commit(), "before");
}

#[test]
fn a_node_cannot_be_deleted_from_under_its_edges() {
    let (mut transaction, node) = start();
    let edge = transaction.create_edge("LOOP", node, node, NO_PROPERTIES).unwrap();
    refused(transaction.drop_table("P"), "`LOOP` uses it");
    transaction.delete_node(node).unwrap();
    assert!(matches!(transaction.validate(), Err(Error::Connected(found)) if found == node));
    refused(transaction.create_edge("LOOP", node, node, NO_PROPERTIES), "deleted");
    assert_eq!(transaction.detach_node(node).unwrap(), 1);
    let last = [Change::EdgeCreated(edge), Change::NodeDeleted(node), Change::EdgeDeleted(edge)];
    assert_eq!(transaction.changes()[1..], last);
    transaction.drop_table("P").unwrap();
    transaction.commit().unwrap();
}

#[test]
fn a_label_that_names_a_table_is_fixed() {
    let (mut transaction, node) = start();
    let open = transaction.create_node(&["Z", "A"], NO_PROPERTIES).unwrap();
    assert_eq!(
        transaction.current().nodes(open.table).unwrap().labels(0),
        ["A".into(), "Z".into()]
    );
    transaction.create_node_table(&definition("Q", &[], None)).unwrap();
    transaction
        .create_edge_table(&definition("E", &[], None), &[(node.table, node.table)])
        .unwrap();
    refused(transaction.create_node(&["P", "Q"], NO_PROPERTIES), "both");
    refused(transaction.add_label(open, "P"), "names a table");
    refused(transaction.remove_label(node, "P"), "names a table");
    refused(transaction.create_node_table(&definition("A", &[], None)), "already have the label");
    refused(transaction.create_edge("E", node, open, NO_PROPERTIES), "not declared");
}

#[test]
fn a_result_is_no_property() {
    let (mut transaction, node) = start();
    refused(transaction.create_result("x", Vec::new(), Int), "cannot share");
    transaction.create_result("r", Vec::new(), Int).unwrap();
    transaction.set_result_value("r", node, 3.into()).unwrap();
    refused(transaction.create_node(NO_LABELS, &[("r", 1.into())]), "stored result");
    refused(transaction.rename_column("P", "x", "r"), "stored result");
    assert_eq!(transaction.current().nodes(node.table).unwrap().properties(0).unwrap().len(), 1);
    transaction.drop_result("r").unwrap();
    transaction.create_result("r", Vec::new(), Text).unwrap();
    assert_eq!(transaction.current().node_property(node, "r").unwrap(), Value::Null);
}

#[test]
fn altering_a_table_keeps_its_other_values() {
    let (mut transaction, node) = start();
    let version = transaction.current().catalog_version();
    transaction.set_node_property(node, "x", 1.5.into()).unwrap();
    transaction.rename_column("P", "x", "y").unwrap();
    assert_eq!(transaction.current().node_property(node, "y").unwrap(), 1.5.into());
    assert_ne!(transaction.current().catalog_version(), version);
    transaction.drop_column("P", "y").unwrap();
    transaction.add_column("P", "y", Text).unwrap();
    assert_eq!(transaction.current().node_property(node, "y").unwrap(), Value::Null);
    refused(transaction.drop_column("P", "b"), "validity");

    for time in [3, 9] {
        transaction.create_edge("OPEN", node, node, &[("at", time.into())]).unwrap();
    }
    transaction.set_validity("OPEN", Some(Validity::At("at".into()))).unwrap();
    let edges = transaction.current().edges(EdgeSetId(0)).unwrap();
    assert_eq!(Vec::from_iter(edges.visible(Window::During(4, 10)).unwrap()), [1]);
}
