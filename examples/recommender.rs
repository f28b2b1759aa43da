//! A recommender: it learns a vector for each reader and book from who read what, and suggests the
//! unread books nearest to a reader. The data are synthetic.
//!
//!     cargo run --release --example recommender

use ballroom::{Appender, Database, Result, Value, params};

const GENRES: [&str; 4] = ["crime", "poetry", "science", "travel"];
const BOOKS: usize = 80;
const READERS: usize = 200;

const SUGGEST: &str = "
    MATCH (reader:Reader {id: $reader})
    CALL nearest('taste', reader, {top: 30, label: 'Book'}) YIELD node AS book, score
    WHERE NOT (reader)-[:READ]->(book)
    RETURN book.title AS title, book.genre AS genre, score ORDER BY score DESC LIMIT 3";

/// Builds the graph, learns from it, and serves an old reader and a new one.
pub fn main() -> Result<()> {
    let db = Database::temporary()?;
    load(&db)?;
    db.query("CALL embed({store: 'taste', dim: 16, maintain: true})", params! {})?;

    // A reader and their first books arrive together, and get a vector in the same commit.
    let mut tx = db.begin()?;
    tx.query("CREATE (:Reader {id: 1000})", params! {})?;
    tx.query(
        "MATCH (reader:Reader {id: 1000}), (book:Book {genre: 'travel'}) WHERE book.id < 24
         CREATE (reader)-[:READ]->(book)",
        params! {},
    )?;
    tx.commit()?;

    let suggest = db.prepare(SUGGEST)?;
    for (reader, liked) in [(1, "poetry"), (1000, "travel")] {
        println!("Reader {reader} likes {liked}:");
        let rows = db.execute(&suggest, params! { "reader" => reader })?;
        assert_eq!(rows.len(), 3);
        for row in rows {
            println!("  {:.2}  {}", row.get::<f64>("score")?, row.get::<String>("title")?);
            assert_eq!(row.get::<String>("genre")?, liked);
        }
    }
    Ok(())
}

/// Each reader has read some books of one genre, and one of any.
fn load(db: &Database) -> Result<()> {
    let mut books = Appender::new("Book", ["id", "title", "genre"]);
    for book in 0..BOOKS {
        let genre = GENRES[book % GENRES.len()];
        let title = format!("Book {book}, of {genre}");
        books.push([Value::Int(book as i64), title.into(), genre.into()])?;
    }
    db.append(&mut books)?;

    let mut readers = Appender::new("Reader", ["id"]);
    let mut read = Appender::new("READ", ["reader", "book"])
        .with_options(params! { "from" => "Reader", "to" => "Book" });
    let mut state = 1_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for reader in 0..READERS {
        readers.push([reader as i64])?;
        for _ in 0..8 {
            let book = below(BOOKS / GENRES.len()) * GENRES.len() + reader % GENRES.len();
            read.push([reader as i64, book as i64])?;
        }
        read.push([reader as i64, below(BOOKS) as i64])?;
    }
    db.append(&mut readers)?;
    db.append(&mut read).map(drop)
}
