"""Tables and errors in a window."""

import re

import pytest
from wcwidth import wcswidth

WORDS = "reduce(s = '', i IN range(1, 30) | s + 'word ')"


def table_in(text, columns):
    """The lines of a table, which must be whole and equally wide."""
    lines = [line for line in text.split("\n") if line.startswith(tuple("┌│├└"))]
    assert lines and all(line.endswith(tuple("┐│┤┘")) for line in lines), text
    widths = {wcswidth(line) for line in lines}
    assert len(widths) == 1 and widths.pop() <= columns, text
    return lines


def printed(launch, query, columns=80, **options):
    shell = launch("-c", query, columns=columns, lines=150, **options)
    shell.exit_status()
    return shell.text


@pytest.mark.parametrize("columns", [20, 41, 80])
def test_long_and_wide_text_wraps_in_the_window(launch, columns):
    query = (
        f"UNWIND [{WORDS}, '漢字のとても長い文は途中で折り返されます', 'é'] AS s RETURN 7 AS n, s"
    )
    text = "".join(table_in(printed(launch, query, columns), columns))
    assert text.count("word") == 30 and "す" in text


def test_a_list_is_broken_between_its_items(launch):
    text = printed(launch, "RETURN ['one two', 'é', 'three four', 'five six seven'] AS l", 26)
    cells = [line.strip("│ ") for line in table_in(text, 26)[3:-1]]
    assert cells == ["['one two', 'é',", "'three four',", "'five six seven']"]


def test_the_middle_rows_give_way(launch):
    text = printed(launch, "UNWIND range(1, 1000) AS n RETURN n")
    cells = [line.strip("│ ") for line in table_in(text, 80)[3:-1]]
    assert cells == [*map(str, range(1, 21)), "…", *map(str, range(981, 1001))]
    assert text.endswith("1000 rows (40 shown)")


@pytest.mark.parametrize("columns", [24, 80])
def test_the_middle_columns_give_way_and_numbers_stay_whole(launch, columns):
    items = ", ".join(f"n * 1000 + {i} AS c{i}" for i in range(30))
    text = printed(launch, f"UNWIND [1, 2] AS n RETURN {items}", columns)
    lines = table_in(text, columns)
    assert re.fullmatch(r"│ 1000 │.* … │.* 1029 │", lines[3])
    shown = len(re.findall(r"c\d+", lines[1]))
    assert f"2 rows, 30 columns ({shown}" in text


def test_one_wide_row_is_turned_on_its_side(launch):
    items = ", ".join(f"{i} AS c{i}" for i in range(30))
    assert table_in(printed(launch, f"RETURN {items}", 40), 40)[30] == "│ c29 │ 29 │"


def test_vectors_are_cut_and_control_characters_escaped(launch):
    query = r"RETURN [i IN range(1, 64) | i / 4.0] AS v, '\u001b[2J\u0007\u202e' AS s"
    text = printed(launch, query, 120)
    assert "2.0, … 56 more]" in text and r"\u{1b}[2J\u{7}\u{202e}" in text


def test_a_table_follows_the_window_when_it_is_resized(shell):
    table_in(shell.run(f"RETURN {WORDS} AS s;"), 80)
    shell.screen.resize(60, 40)
    shell.child.setwinsize(60, 40)
    table_in(shell.run(f"RETURN {WORDS} AS s;"), 40)


@pytest.mark.parametrize("columns", [30, 80])
def test_the_caret_stays_under_the_fault(launch, columns):
    query = f"RETURN '{'漢' * 50}' AS a, mistake, '{'y' * 90}' AS b"
    *_, line, mark = printed(launch, query, columns).split("\n")
    assert wcswidth(line[: line.index("mistake")]) == mark.index("^")
    assert mark.count("^") == len("mistake")
