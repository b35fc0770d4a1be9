import csv
import random

import pytest

from referee.errors import InputError
from referee.rating.elo import rate
from referee.report.layout import as_text_cell
from referee.report.results_csv import read_results

CLEAN = "game,bot,rank\n1,zoë,1\n1,al,2\n2,al,1\n2,max,1\n3,max,1\n3,zoë,2\n3,al,3\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "results.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_results(path)

    return read


def test_games_are_grouped_by_table_size(read):
    outcomes = read(CLEAN)
    assert outcomes.bots == ("al", "max", "zoë")
    assert [(block.bots.tolist(), block.ranks.tolist()) for block in outcomes.blocks] == [
        ([[0, 2], [0, 1]], [[2, 1], [1, 1]]),
        ([[0, 1, 2]], [[3, 1, 2]]),
    ]


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "letter case": CLEAN.replace("game,bot,rank", "Game,BOT,Rank"),
    "column order": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.split()),
    "row order": "\n".join([CLEAN.split()[0], *sorted(CLEAN.split()[1:], key=lambda line: line[2:])]),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.split()),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": "\n".join(f",{line},," for line in CLEAN.split()),
    "title": 'Results; "spring, by game\n\n' + CLEAN,
    "repeated header": CLEAN.replace("2,al", "game,bot,rank\n2,al"),
    "decimal commas": CLEAN.replace(",", ";").replace("1\n", "1,0\n"),
    "other columns": CLEAN.replace("\n", ",n/a\n").replace("rank,n/a", "rank,score"),
} | {
    name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_a_spreadsheet_saves_it_rates_like_a_clean_one(read, form):
    assert rate(read(SAVED[form])) == rate(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        ("game,bot,rank\n", "line 1: no results"),
        ("Title\ngame,bot,place\n", "line 2: no column is called rank"),
        ("game,bot,rank,Rank\n", "line 1: two columns are called rank"),
        (CLEAN + "\n4,al,first\n", 'line 10: the rank "first" is not a number'),
        (CLEAN + "4,al,nan\n", 'line 9: the rank "nan"'),
        (CLEAN + "4,al,\x1b[2J\n", r'line 9: the rank "\\x1b\[2J"'),
        (CLEAN + "4,al\n", "line 9: the rank is missing"),
        (CLEAN + "4,,1\n", "line 9: the bot is missing"),
        (CLEAN + ",al,1\n", "line 9: the game is missing"),
        (CLEAN + "4,al,jr,1\n", "line 9: there are 4 cells"),
        (CLEAN + "4,al,1\n", 'line 9: game "4" has only one bot'),
        (CLEAN + "1,al,1\n", 'line 9: "al" is in game "1" twice'),
        ('game,bot,rank,note\n1,a,1\n1,b,2,"oops\n2,a,1\n2,b,2\n', "line 3: a quote is never closed"),
        (CLEAN + '4,"al,1\n' + "5,al,1\n" * 20_000, "line 9: .*quote"),
        ("game,match,bot,rank\n1,m,a,1\n1,n,b,2\n", "line 3: .*another match or deal on line 2"),
        (b"game,bot,rank\n1,\x81,1\n", "line 2: this is not text"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_bad_file_is_refused_with_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_results(tmp_path / "absent.csv")


def test_a_damaged_file_is_rated_or_refused_but_never_crashes(read):
    rng = random.Random(1)
    refused = 0
    for _ in range(300):
        data = bytearray(CLEAN.encode(rng.choice(["utf-8", "utf-16"])))
        data[rng.randrange(len(data))] = rng.choice(b"\0\r\n\"',;\xff\xd8 1")
        try:
            assert rate(read(bytes(data))).rows
        except InputError as error:
            refused += 1
            assert ", line " in str(error)
    assert 0 < refused < 300


@pytest.mark.parametrize(
    ("bots", "titles", "units"),
    [
        ("ab", "match,deal", 4),
        ("ab", "match,x", 8),
        ("abc", "match,deal", 2),
        ("abc", "x,deal", 2),
        ("abc", "x,y", 8),
    ],
)
def test_the_unit_is_the_deal_at_two_seats_and_the_match_at_more(read, bots, titles, units):
    rows = [f"{game},{game // 4},{game // 2 % 2},{bot},1" for game in range(8) for bot in bots]
    assert rate(read("\n".join([f"game,{titles},bot,rank", *rows]))).rows[0].units == units


def test_any_name_is_written_as_text_and_read_back_exactly(tmp_path):
    rng = random.Random(2)
    names = {"".join(rng.choices("=+-@' \t\r\n\",;a\uff1d", k=rng.randint(1, 4))) for _ in range(1000)}
    assert all(as_text_cell(name)[0] not in "=+-@ \t\r\n\uff1d" for name in names)
    with (path := tmp_path / "results.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("game", "bot", "rank"), *((1, as_text_cell(name), 1) for name in names)])
    assert set(read_results(path).bots) == names


def test_ordinary_names_are_left_alone(read):
    assert as_text_cell("greedy-2") == "greedy-2"
    assert read("game,bot,rank\n1,'t Hooft,1\n1,-x,2\n").bots == ("'t Hooft", "-x")
