// A tour of Ballroom on a small synthetic graph: 240 made-up papers on four subjects.
//
//     cargo run --release -- -f examples/tour.cypher
//
// Name a folder before -f to keep the database.

// 1. Load the files. Types are inferred, and the dates say when each paper and edge happened.
COPY Author FROM 'tour/authors.csv';
COPY Paper FROM 'tour/papers.csv' (valid_at = 'published');
COPY WROTE FROM 'tour/wrote.csv' (from = 'Author', to = 'Paper', valid_at = 'time');
COPY CITES FROM 'tour/cites.csv' (from = 'Paper', to = 'Paper', valid_at = 'time');

// 2. Ask about the graph as it was on some day.
MATCH (:Paper)-[:CITES]->(p:Paper) AS OF date('2022-01-01')
RETURN p.title AS most_cited_by_2022, count(*) AS citations
ORDER BY citations DESC, most_cited_by_2022 LIMIT 3;

// 3. Name the part to learn from. A subgraph is a definition, so it is never out of date.
CREATE SUBGRAPH recent AS
  (:Author)-[:WROTE]->(:Paper),
  (:Paper)-[:CITES]->(cited:Paper WHERE cited.published.year >= 2021)
  DURING date('2021-01-01') TO date('2025-01-01');

// 4. Learn a vector for each author and paper from the links, their dates and the titles.
CALL embed('recent', {features: ['title'], store: 'topics'});

// 5. Find communities among the vectors. Nobody says how many, and `subject` is never shown to it.
CALL communities('recent', {embedding: 'topics', store: 'field'});

// 6. Stored results read like properties. Do the communities match the subjects?
MATCH (p:Paper) WHERE p.field IS NOT NULL
RETURN p.field AS community, count(*) AS papers, collect(DISTINCT p.subject) AS subjects,
       min(p.title) AS example
ORDER BY community;

// 7. Which citations look as if they are missing?
CALL predict_links('recent', {type: 'CITES', method: 'csadw', features: ['title'], top: 5})
YIELD source, target, score
RETURN source.title AS paper, target.title AS could_cite, round(score * 100) / 100 AS score;
