import csv
import json
import random
import re

import pytest

from referee.errors import InputError
from referee.rating.elo import rate
from referee.report.layout import as_text_cell
from referee.report.result_files import read_results
from referee.report.result_files.verdicts import Choices
from tests.ladders import referee

CLEAN = "game,bot,rank\n1,zoë,1\n1,al,2\n2,al,1\n2,max,1\n3,max,1\n3,zoë,2\n3,al,3\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **named):
        path = tmp_path / "results.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        read.said.clear()
        return read_results(path, Choices(**named), read.said.append)

    read.said = []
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
} | {name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_a_spreadsheet_saves_it_rates_like_a_clean_one(read, form):
    assert rate(read(SAVED[form])) == rate(read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("game,bot,rank\n", "no results follow"),
        ("Title\ngame,bot,mood\n", "line 2: no column is called rank or score"),
        ("game,bot,rank,Rank\n", "line 1: two columns are called rank"),
        (CLEAN + "\n4,al,first\n", 'line 10: the rank "first" is not a number'),
        (CLEAN + "3,bo,nan\n", "line 9: the rank is missing"),
        (CLEAN + "4,al,inf\n", 'line 9: the rank "inf"'),
        (CLEAN + "4,al,\x1b[2J\n", r'line 9: the rank "\\x1b\[2J"'),
        (CLEAN + "3,bo\n", "line 9: the rank is missing"),
        (CLEAN + "4,,1\n", "line 9: the bot is missing"),
        (CLEAN + ",al,1\n", "line 9: the game is missing"),
        (CLEAN + "4,al,jr,1\n", "line 9: there are 4 cells"),
        (CLEAN + "4,al,1\n", 'line 9: game "4" has only one bot'),
        (CLEAN + "1,al,1\n", 'line 9: game "1" has "al" twice'),
        ('game,bot,rank,note\n1,a,1\n1,b,2,"oops\n2,a,1\n2,b,2\n', "line 3: a quote is never closed"),
        (CLEAN + '4,"al,1\n' + "5,al,1\n" * 20_000, "line 9: .*quote"),
        ("game,match,bot,rank\n1,m,a,1\n1,n,b,2\n", "line 3: .*another match or deal on line 2"),
        (b"game,bot,rank\n1,\x81,1\n", "it is not text"),
        ("x,y,z\na,b,1-0\n", 'line 1: no column is called bot.*--bot.*The header is "x", "y", "z"'),
        ("game,player,team,rank\n", "either of player and team may be meant. Choose one with --bot"),
        ("white,black,home,away,result\n", "the bots may be white and black or home and away"),
        ("white,black,moves\n", "no column says who won"),
        ("bot,rank\n", "no column is called game"),
        ("white,black,result\na,b,01-Jan\n", 'line 2: the result "01-Jan" is not understood'),
        ("white,black,result\na,b,1\na,b,2\n", 'line 3: the result "2"'),
        ("white,black,result\na,,1-0\n", "line 2: the bot is missing"),
        ("white,black,result\na,b,*\n", "no results follow"),
        ("p1,p2,winner\nant,bee,cat\n", 'line 2: the winner "cat" is not one of'),
        ("p1,p2,winner\nant,bee,0\n", 'the winner "0"'),
        ("p1,p2,p3,result\n", "no column says who won"),
        ("game,bot,score,result\n", "either of score and result may say who won"),
        ("p1,p2,score1,score2\na,b,3,\n", "line 2: the score is missing"),
        ('game,bot,score\n1,a,"1,234"\n', 'line 2: the score "1,234" may mean 1234 or about 1'),
        ("game;bot;score\n1;a;1.234\n", "may mean 1234"),
        ('[White "a"]\n[Result "1-0"]\n', "line 1: this game has no Black tag"),
        ('[White "a"]\n[Black "b"]\n[Result "won?"]\n', "the result .* is not understood"),
        (
            '[White "a"]\n[Black "b"]\n[Result "1-0"]\n1. e4 {oh\n[White "c"]',
            "line 4: a comment is never closed",
        ),
        ("game,bot,rank\n" + "," * (2 << 20), "line 2: a row or a cell is far too long"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_bad_file_is_refused_with_the_line_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_results(tmp_path / "absent.csv", Choices(), print)


@pytest.mark.slow
def test_a_damaged_file_is_rated_or_refused_but_never_crashes(read):
    rng = random.Random(1)
    refused = 0
    for _ in range(300):
        data = bytearray(rng.choice([CLEAN, *SHAPES]).encode(rng.choice(["utf-8", "utf-16"])))
        data[rng.randrange(len(data))] = rng.choice(b"\0\r\n\"',;\xff\xd8 1")
        try:
            assert rate(read(bytes(data))).rows
        except InputError as error:
            refused += 1
            assert re.search(": line |not text|no results follow", str(error))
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
    assert set(read_results(path, Choices(), print).bots) == names


def test_ordinary_names_are_left_alone(read):
    assert as_text_cell("greedy-2") == "greedy-2"
    assert read("game,bot,rank\n1,'t Hooft,1\n1,-x,2\n").bots == ("'t Hooft", "-x")


DUELS = "game,bot,rank\n1,Ant,1\n1,Bee,2\n2,Bee,1\n2,Cat,1\n3,Cat,2\n3,Ant,1\n"
PGN = """% a note
[Event "x"]
[White "Ant"]
[Black "Bee"]
[Result "1-0"]

1. e4 {a comment that quotes
[White "Nobody"]
} e5 ; and no { comment
1-0

[White "Bee"] [Black "Cat"] [Result "1/2-1/2"]
[White "Cat"]
[Black "Ant"]
[Result "0-1"]
0-1
"""


def games(header, first, second, third):
    return f"{header}\nAnt,Bee,{first}\nBee,Cat,{second}\nCat,Ant,{third}\n"


SHAPES = [
    PGN,
    games("White,Black,Result", "1-0", "1/2-1/2", "0-1"),
    games("White Player,Black Player,Result", '"=""1-0"""', "½\u2013½", "'0 - 1"),
    games("Home,Away,Score", "10:9", "0:0", "2:11"),
    games("HomeTeam,AwayTeam,FTR", "H", "D", "A"),
    games("player,opponent,outcome", "Win", "Draw", "Loss"),
    games("p1,p2,result", "1.0", "0.5", "0"),
    games("home_team,away_team,home_score,away_score", "10,9", "0,0.0", "-2,-1"),
    games("Player 1,Player 2,Score 2,Score 1", '999,"1,000.5"', "1 000,1000", "1.234,1.2"),
    games("bot0,bot1,bot0_rank,bot1_rank", "1st,2nd", "1,1", "2,1"),
    games("Team A,Team B,Winner", "Ant", "Draw", "ant"),
    games("model_a,model_b,winner", "model_a", "tie (bothbad)", "model_b"),
    games("white,black,winner", "white", "draw", "black"),
    games("p1,p2,score1,score2,winner", "2,1,Ant", "0,0,", "0,1,Ant"),
    games("player1,player2,player3,score1,score2,score3", ",2,1,", ",1,1,", ",0,1,"),
    "Winner,Loser,Draw,Score\nAnt,Bee,no,6-4\nBee,Cat,yes,\nAnt,Cat,,6-0\n",
    "Game ID,Player,Points\n1,Ant,3\n1,Bee,-1\n2,Bee,½\n2,Cat,0.5\n3,Cat,9\n3,Ant,10\n",
    DUELS.replace("game,bot,rank", "match,name,place"),
    DUELS.replace("\n", ",x,y,z\n").replace("rank,x,y,z", "rank,white,black,player"),
]


@pytest.mark.parametrize("content", SHAPES, ids=lambda content: content[:30])
def test_results_in_any_usual_shape_rate_alike(read, content):
    assert rate(read(content)) == rate(read(DUELS))


def test_a_row_may_hold_a_game_of_more_than_two(read):
    (block,) = read("bot1,bot2,bot3,winner\na,b,c,b\n").blocks
    assert (block.bots.tolist(), block.ranks.tolist()) == ([[0, 1, 2]], [[2, 1, 2]])


def test_it_says_how_it_read_the_file_and_what_it_left_out(read):
    read("White,Black,Result\nAnt,Bee,1-0\nAnt,Ant,1-0\nant ,B ee,0-1\nAnt,Bee,*\nAnt,Bee,\n")
    assert read.said[:3] == [
        'Read 2 games from a row each: the bots are "White" and "Black", and "Result" is the result for the first.',
        "Left out 1 game in which a bot met itself, the first on line 3.",
        "Left out 2 games with no result, the first on line 5.",
    ]
    assert [line.partition(" differ")[0] for line in read.said[3:]] == [
        'Warning: "Ant" and "ant"',
        'Warning: "B ee" and "Bee"',
    ]


def test_names_that_differ_only_in_punctuation_get_a_warning(read):
    read("winner,loser\nHerons,Foxes\nFoxes,Herons.\n")
    assert read.said[1].startswith('Warning: "Herons" and "Herons." differ only')


@pytest.mark.parametrize("nothing", ["NA,NA", "#N/A,#N/A", ",", "-,-"])
def test_a_game_that_was_not_played_is_left_out_and_counted(read, nothing):
    outcomes = read(f"home,away,home_score,away_score\nAnt,Bee,2,1\nCat,Ant,{nothing}\n")
    assert outcomes.bots == ("Ant", "Bee")
    assert read.said[1] == "Left out 1 game with no result, the first on line 3."


def test_an_empty_winner_is_asked_about_unless_the_file_writes_its_ties(read):
    content = "a,b,winner\nAnt,Bee,Ant\nAnt,Bee,\n"
    with pytest.raises(InputError, match=r"line 3: .*--empty-winner=tie or --empty-winner=unplayed"):
        read(content)
    assert read(content, empty_winner="tie").blocks[0].ranks.tolist() == [[1, 2], [1, 1]]
    assert read(content, empty_winner="unplayed").blocks[0].ranks.tolist() == [[1, 2]]
    assert read(content + "Ant,Bee,draw\n").blocks[0].ranks.tolist() == [[1, 2], [1, 1]]
    assert read.said[1] == "Left out 1 game with no result, the first on line 3."


@pytest.mark.parametrize(
    "columns", ["score1,score2,winner\nAnt,Bee,3,7,Ant", "rank1,rank2,winner\nAnt,Bee,9,2,Ant"]
)
def test_two_readings_that_disagree_are_both_named_with_options_that_work(tmp_path, columns):
    (path := tmp_path / "r.csv").write_text(f"player1,player2,{columns}\n")
    asked = referee("rate", path, status=2).stderr
    assert re.search('line 2: there are two readings.*"Bee" ahead of "Ant".*"Ant" ahead of "Bee"', asked)
    choices = re.search(r"Choose with (.*) or with (.*)\.", asked).groups()
    tables = [json.loads(referee("rate", path, *one.split(), "--format=json").stdout) for one in choices]
    assert [table["standings"][0]["bot"] for table in tables] == ["Bee", "Ant"]


def test_a_world_ranking_is_not_taken_for_a_place_in_the_game(read):
    with pytest.raises(InputError, match="place in the game or in a ranking"):
        read("player1,player2,rank1,rank2\nAnt,Bee,31,4\nCat,Bee,1,4\nAnt,Dog,31,8\n")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            "Heim;Gast;Tore H;Tore G\nAnt;Bee;2;1\n",
            ["--bot=Heim", "--bot=gast", "--score=Tore H", "--score=Tore G"],
        ),
        (
            "Runde,Wer,Schläge\n1,Ant,70\n1,Bee,72\n",
            ["--game=Runde", "--bot=Wer", "--score=Schläge", "--lowest-wins"],
        ),
        ("Sieger,Verlierer\nAnt,Bee\n", ["--winner=Sieger", "--loser=Verlierer"]),
        ("white,black,Ende\nBee,Ant,0-1\n", ["--result=Ende"]),
        ("game,bot,score,result\n1,Ant,2,win\n1,Bee,5,loss\n", ["--result=result"]),
        ("game,bot,rank,score\n1,Ant,2,5\n1,Bee,1,3\n", ["--score=score"]),
    ],
)
@pytest.mark.slow
def test_options_name_the_columns(tmp_path, content, options):
    (tmp_path / "r.csv").write_text(content, "utf-8")
    done = referee("rate", tmp_path / "r.csv", *options, "--format", "json")
    assert [(row["bot"], row["wins"]) for row in json.loads(done.stdout)["standings"]] == [
        ("Ant", 1),
        ("Bee", 0),
    ]
    assert done.stderr.startswith("Read 1 game from a row")


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("MOST_MIB", "is over 0 MiB"),
        ("rows.MOST_BOTS", "line 2: there are over 0 bots"),
        ("rows.MOST_ROWS", "line 2: there are over 0 results"),
        ("rows.MOST_PAIRS", 'line 6: game "3" has 3 bots'),
    ],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, words):
    monkeypatch.setattr(f"referee.report.result_files.{limit}", 0)
    with pytest.raises(InputError, match=words):
        read(CLEAN)


@pytest.mark.slow
def test_input_with_no_end_is_refused():
    assert "is over 256 MiB" in referee("rate", "/dev/zero", status=2).stderr
