use ballroom_grammar::{Splitter, split};

const SCRIPT: &str =
    "\u{FEFF}// a; b\nRETURN ';\\';', `;\\`, \";\" ;; /* ; **/\n  RETURN 4 / 2 // ;\n;é /";

#[test]
fn a_script_is_cut_outside_quotes_and_comments() {
    let pieces = split(SCRIPT);
    let found: Vec<_> = pieces.iter().map(|p| (p.text.as_str(), p.line, p.column)).collect();
    assert_eq!(
        found,
        [("RETURN ';\\';', `;\\`, \";\" ", 2, 1), ("RETURN 4 / 2 // ;\n", 3, 3), ("é /", 4, 2)]
    );
    assert!(pieces.iter().all(|piece| SCRIPT[piece.offset..].starts_with(&piece.text)));
}

#[test]
fn a_stream_gives_the_same_pieces_wherever_it_is_broken() {
    let mut splitter = Splitter::new();
    let mut pieces = Vec::new();
    for c in SCRIPT.chars() {
        splitter.push(&c.to_string());
        pieces.extend(splitter.next_statement());
    }
    pieces.extend(splitter.finish());
    assert_eq!(pieces, split(SCRIPT));
}

#[test]
fn only_code_or_an_open_comment_is_incomplete() {
    for (text, incomplete) in
        [("", false), ("a; // b", false), ("a; /* b */ ", false), ("a; /* b", true), ("a ';", true)]
    {
        let mut splitter = Splitter::new();
        splitter.push(text);
        assert_eq!(splitter.is_incomplete(), incomplete, "{text}");
    }
}
