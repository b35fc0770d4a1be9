"""A wrong ladder file stops everything, and an oddly saved one changes nothing."""

import shutil

import pytest

from referee.errors import InputError
from referee.ladder.file import load_ladder
from referee.shipped import house_bots
from tests.ladders import SHORT_GAME, play, referee, write_ladder

GAME = 'game = "savanna"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "game: missing. Add this key."),
        ('game = "savana"', "Did you mean savanna?"),
        (GAME + "dealz = 3", "dealz: unknown key. Did you mean deals?"),
        (GAME + 'deals = "7"', 'deals: is "7". Use a whole number, without quotes.'),
        (GAME + "deals = 7.9", "deals: is 7.9. Use a whole number"),
        (GAME + "deals = true", "deals: is true. Use a whole number"),
        (GAME + "deals = 0", "deals: is 0. Use a number from 1 to"),
        (GAME + "seed = 7", "seed: is 7. Use text in quotes."),
        (GAME + 'bots = "a"', 'bots: is "a". Use a list'),
        (GAME + "bots = [1]", "bots[0]: is 1. Use text in quotes."),
        (GAME + 'tables = "some"', 'tables: is "some". Use "balanced" or "all".'),
        (GAME + "limits = 3", "limits: is 3. Use a table"),
        (GAME + "[limits]\nmove_ms = -5", "limits.move_ms: is -5. Use a number from 1 to"),
        (GAME + "[limits]\nmemory = 5", "limits.memory: unknown key. Did you mean memory_mb?"),
        (GAME + "[limits]\ndeals = 5", "limits.deals: unknown key. It belongs at the top of the file"),
        (GAME + 'anchor = { bot = "a", elo = nan }', "anchor.elo: is NaN. Use a finite number."),
        (GAME + "[rules]\nhand_size = 30", "rules.food: 2 players need 90 cards"),
        (GAME + "players = 70", "rules.food: 70 players need 71 cards"),
        (GAME + '[owners]\na = ["x"]\nb = ["x"]', "owners: x has two owners"),
        (GAME + "deals == 3", "not valid TOML"),
    ],
)
def test_a_wrong_file_is_refused_with_the_key_and_the_remedy(tmp_path, text, message):
    (file := tmp_path / "ladder.toml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_ladder(file)
    assert str(refusal.value).startswith(f"{file}: ") and message in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bots": ["nowhere"]}, "bots: nowhere does not exist"),
        ({"players": 4}, "a table has 4 seats, but there are only 3 bots"),
        (
            {"extra": 'anchor = { bot = "tip", elo = 0 }'},
            "anchor.bot: no bot is called tip. Did you mean tips?",
        ),
        ({"deals": -1}, "deals: is -1"),
    ],
)
@pytest.mark.slow
def test_the_command_exits_2_before_anything_starts(tmp_path, settings, message):
    file = write_ladder(tmp_path, **settings)
    done = referee("ladder", file, status=2)
    assert str(file) in done.stderr and message in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [file])


@pytest.mark.slow
def test_a_missing_file_exits_2(tmp_path):
    assert "referee init" in referee("ladder", tmp_path / "none.toml", status=2).stderr


@pytest.mark.slow
def test_encodings_odd_paths_litter_and_the_working_directory_change_nothing(tmp_path):
    def standings(folder, encode, cwd, litter):
        for name, bot in {"Zoë 1": "random", "b[ø]t": "tips"}.items():
            copy = shutil.copytree(house_bots()[bot], folder / "böts" / name)
            for path in litter:
                for place in (copy, copy.parent):
                    (place / path).parent.mkdir(exist_ok=True)
                    (place / path).write_text("litter")
        text = f'{GAME}name = "L"\nseed = "s"\ndeals = 5\nhouse_bots = ["böts/*"]\n{SHORT_GAME}'
        (folder / "l.toml").write_bytes(encode(text))
        file = (folder / "l.toml").relative_to(cwd)
        return referee("ladder", file, "--sandbox", "process", cwd=cwd).stdout, referee(
            "export", file, cwd=cwd
        ).stdout

    plain = standings(tmp_path / "plain", str.encode, tmp_path / "plain", [])
    litter = [".DS_Store", ".git/config", "__pycache__/main.pyc"]
    odd = standings(
        tmp_path / "ö [d] d", lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), tmp_path, litter
    )
    assert odd == plain and "Zoë 1" in plain[0]


@pytest.mark.slow
def test_bad_entries_are_left_out_with_the_reason_and_the_ladder_goes_on(tmp_path):
    entries = tmp_path / "entries"
    shutil.copytree(house_bots()["random"], entries / "twin")
    shutil.copy(house_bots()["tips"] / "main.py", entries / "twin.py")
    for name, text in {
        "README.md": "hi",
        "tips.md": "notes",
        "typo.py": "def (",
        "mute.py": "",
        "junk.zip": "PK",
    }.items():
        (entries / name).write_text(text or "pass")
    file = write_ladder(tmp_path, ["random", "tips"], SHORT_GAME, bots=["entries/*", "later/*", "."])
    done = referee("ladder", file, "--sandbox", "process")
    assert "bots: later/* matches nothing." in done.stderr
    standings = play(file)
    reasons = {left["bot"]: left["reason"] for left in standings["excluded"]}
    assert set(reasons) == {"twin", "README", "tips", "typo", "mute", "junk", tmp_path.name}
    assert "share this name" in reasons["twin"] and "SyntaxError" in reasons["typo"]
    assert "did not answer hello" in reasons["mute"] and "no bot may see" in reasons[tmp_path.name]
    assert (standings["games"], standings["played"]) == (4, 0)
    assert "SyntaxError" in referee("logs", file, "typo").stdout
