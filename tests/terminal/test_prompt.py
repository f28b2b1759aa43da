"""Editing, history, completion and commands."""

import re
import stat

UP, DOWN, BACKSPACE = "\x1b[A", "\x1b[B", "\x7f"
CTRL_C, CTRL_D, CTRL_E, CTRL_R = "\x03", "\x04", "\x05", "\x12"
PAPERS = (
    "CREATE NODE TABLE Paper (id INT64 PRIMARY KEY, title STRING, topic STRING);"
    "CREATE (:Paper {id: 1, title: 'Comets'})-[:CITES]->(:Paper {id: 2});"
)


def test_a_statement_spans_lines_and_an_earlier_one_can_be_edited(shell):
    shell.press("RETURN 20\r")
    shell.see_typed("...> ")
    shell.type("+ 1 AS answer")
    shell.press(UP + CTRL_E + BACKSPACE * 2 + "41")
    shell.see_typed("RETURN 41")
    shell.press(DOWN + CTRL_E + ";\r")
    shell.see(r"│ +42 │")


def test_a_semicolon_in_a_string_ends_nothing(shell):
    shell.press("RETURN 'a;\r")
    shell.see_typed("...> ")
    shell.press("b' AS s;\r")
    shell.see(r"│ a;\\nb │")


def test_ctrl_c_drops_what_is_typed(shell):
    shell.type("CREATE (:Dropped);")
    shell.press(CTRL_C)
    shell.see_prompt()
    assert "empty" in shell.run(":schema")


def test_the_history_outlives_the_shell_and_is_private(launch, tmp_path):
    first = launch()
    first.run("RETURN 'needle'\n AS found;")
    first.run("RETURN 2;")
    first.child.close(force=True)
    assert stat.S_IMODE((tmp_path / ".ballroom_history").stat().st_mode) == 0o600

    second = launch()
    second.press(UP)
    second.see_typed("RETURN 2;")
    second.press(CTRL_C)
    second.see_prompt()
    second.press(CTRL_R + "needl")
    second.see(r"search: needl\)> RETURN 'needle'\n.* AS found;")
    second.press("\r")
    second.see(r"^ballroom> RETURN 'needle'")
    second.press("\r")
    second.see("│ needle │")


def test_the_history_can_be_turned_off_or_be_out_of_reach(launch, tmp_path):
    launch(BALLROOM_HISTORY="").run("RETURN 1;")
    shell = launch(BALLROOM_HISTORY="missing/history")
    assert "the history cannot be kept" in shell.text
    assert "│ 1 │" in shell.run("RETURN 1;")
    assert list(tmp_path.iterdir()) == []


def test_tab_completes_from_the_live_catalog(shell):
    shell.run("BEGIN;" + PAPERS)
    for keys, completed in [
        ("mat\t", "MATCH"),
        (" (p:pa\t", "(p:Paper"),
        (")-[:\t", "-[:CITES"),
        ("]->() RETURN p.ti\t", "p.title"),
    ]:
        shell.press(keys)
        shell.see_typed(completed)
    shell.press(";\r")
    shell.see("│ Comets +│")


def test_tab_opens_a_menu_of_choices(shell):
    shell.run(PAPERS)
    shell.press("MATCH (p:Paper) RETURN p.t\t")
    shell.see(r"title +topic")
    shell.press("\t")
    shell.wait_until(lambda: shell.cell_of("topic").reverse, "the second choice to be marked")
    shell.press("\r")
    shell.see_typed("p.topic")


def test_typing_on_closes_the_menu(shell):
    shell.press("RETURN co\t")
    shell.see("cosine")
    shell.type("unt(*) AS n;")
    shell.press("\r")
    shell.see("│ 1 │")


def test_tab_completes_procedures_their_options_and_paths(shell, tmp_path):
    shell.press("CALL communiti\t")
    shell.see_typed("CALL communities(")
    shell.press("{me\t")
    shell.see_typed("{method: ")
    shell.press("'lou\t")
    shell.see_typed("'louvain'")
    shell.press(", r\t")
    shell.see(r"resolution +Higher gives more")
    shell.press(CTRL_C)
    shell.see_prompt()

    (tmp_path / "my data.csv").write_text("id\n1\n")
    shell.press("COPY T FROM 'my\t")
    shell.see_typed("'my data.csv'")
    shell.press(";\r")
    shell.see("1 node created")


def test_a_statement_is_coloured_as_it_is_typed(shell):
    shell.type("MATCH (n:Paper) WHERE n.end = 'RETURN' OR 17")
    colours = [shell.cell_of(word).fg for word in ["MATCH", "Paper", "'RETURN'", "17", "end ="]]
    assert len(set(colours)) == 5 and colours[-1] == "default"
    assert shell.cell_of("RETURN").fg == shell.cell_of("'RETURN'").fg


def test_no_color_leaves_out_every_style(launch):
    shell = launch(NO_COLOR="1")
    shell.run("MATCH (n:Nobody) RETURN 'a' AS s UNION RETURN null AS s;")
    shell.run("RETURN x;")
    shell.run(":help embed")
    shell.press("CALL e\t")
    shell.see("evolve")
    assert set(re.findall(rb"\x1b\[([0-9;]*)m", shell.received)) <= {b"", b"0"}


def test_commands(shell, tmp_path):
    assert ":schema [NAME]" in shell.run(":help")
    assert "resolution" in shell.run(":help communities")
    (tmp_path / "papers.cypher").write_text(PAPERS)
    assert "2 nodes created" in shell.run(":read papers.cypher")
    assert re.search(r"Paper: 2 nodes\n  id +INT64 PRIMARY KEY", shell.run(":schema"))
    shell.run(":param id = 1")
    assert shell.run(":param") == "  $id  1"
    shell.run(":format csv")
    shell.run(":timing on")
    printed = shell.run("MATCH (p:Paper {id: $id}) RETURN p.title;")
    assert re.fullmatch(r"p.title\nComets\nTime: [\d.]+ ms", printed)
    assert "no command `:nope`" in shell.run(":nope")
    shell.press(":quit\r")
    assert shell.exit_status() == 0


def test_the_words_that_people_try_first_work(shell):
    assert "Commands" in shell.run(".help")
    shell.press("exit\r")
    assert shell.exit_status() == 0


def test_the_prompt_shows_a_transaction_and_leaving_rolls_it_back(launch):
    shell = launch("db")
    shell.run("CREATE (:Kept); BEGIN; CREATE (:Lost);")
    assert shell.cursor_line == "ballroom*> "
    shell.run("RETURN x;")
    assert shell.cursor_line == "ballroom*> "
    shell.press(CTRL_D)
    assert shell.exit_status() == 1 and "rolled back" in shell.text

    again = launch("db")
    assert again.cursor_line == "ballroom> "
    assert re.findall("Kept|Lost", again.run("MATCH (n) RETURN n;")) == ["Kept"]


def test_rows_can_go_to_a_file_while_the_prompt_stays(launch, tmp_path):
    shell = launch("--format", "csv", redirect="> rows.csv")
    shell.see_typed("ballroom> ")
    shell.press("RETURN 1\r")
    shell.see_typed("...> ")
    shell.press("AS n;\r:quit\r")
    assert shell.exit_status() == 0
    assert (tmp_path / "rows.csv").read_text() == "n\n1\n"
