"""A contestant's league: an ordinary ladder in a folder, whose entries are frozen copies of a bot's versions."""

import os
from pathlib import Path
from typing import Any

import tomli_w
from attrs import frozen

from referee.bots.entrant import MOST_NAME_CHARACTERS
from referee.bots.files.intake import is_litter
from referee.errors import InputError
from referee.files import drafting
from referee.ladder.file import load_ladder
from referee.runners.local import local_runner
from referee.sandbox.spec import SandboxKind
from referee.settings import parse_toml, suggestion
from referee.text import Notify, printable
from referee.workbench.setup import entering, friendly_setup, prepare_all

_SUFFIX = ".tar.gz"
# What a league takes from a contest's ladder file.
_CONDITIONS = "game players rules private rank_by limits dependencies submissions docker languages"


@frozen
class League:
    folder: Path

    @property
    def file(self) -> Path:
        return self.folder / "ladder.toml"

    async def add(
        self, bot: Path, name: str, contest: Path | None, sandbox: SandboxKind | None, notify: Notify
    ) -> None:
        """Only a bot that builds and starts. Begins the league if there is none, with the game of `contest`."""
        if self.folder.resolve().is_relative_to(bot.resolve()):
            raise InputError(
                f"{self.folder} is inside {bot}, so the league would become part of your bot."
                " Keep it elsewhere, as with --folder ../league."
            )
        file = self.file if self.file.exists() else contest
        setup = friendly_setup(load_ladder(file) if file else None)
        usable = name.isprintable() and name == name.strip() and 0 < len(name) <= MOST_NAME_CHARACTERS
        if not usable or "/" in name or is_litter(self._copy(name)):
            raise InputError(f'--as: "{printable(name)}" cannot be a name. Choose a plain one, such as v2.')
        self.require_conditions(contest)
        copy = self._copy(name)
        with entering([str(bot)], setup) as (entrant,):
            if entrant.recipe.arguments:
                raise InputError(
                    f"A version takes no arguments. List this one under [versions] in {self.file}."
                )
            # The very same files may come again, which resumes an interrupted run.
            packed = entrant.archive.read_bytes()
            if name in setup.house_bots() or (copy.exists() and copy.read_bytes() != packed):
                raise InputError(f"--as: another bot is called {name} already. Choose another name.")
            async with local_runner(setup.sandbox, sandbox, [entrant], 1, notify) as runner:
                await prepare_all([entrant], setup, runner)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not self.file.exists():
            house = sorted({*setup.own_house_bots(), "random"})
            settings = {"name": "League", "bots": ["bots/*"], "house_bots": house}
            # At larger tables, many short matches say more than a few long ones.
            size = {"deals": 50} if setup.game.players == 2 else {"deals": 3, "meetings": 12}
            self.file.write_text(tomli_w.dumps(settings | size | self._conditions(contest)), "utf-8")
        with drafting(copy) as draft:
            draft.write_bytes(packed)

    def drop(self, name: str) -> Path:
        """Returns where its copy is kept, since that may be the only one."""
        names = [copy.name.removesuffix(_SUFFIX) for copy in self.folder.glob(f"bots/*{_SUFFIX}")]
        if name not in names:
            hint = suggestion(name, names) if names else "It has none."
            raise InputError(f"None of the league's versions is called {printable(name)}. {hint}")
        (retired := self.folder / "retired").mkdir(exist_ok=True)
        while (retired / self._copy(name).name).exists():
            (retired := retired / "again").mkdir(exist_ok=True)
        return self._copy(name).rename(retired / self._copy(name).name)

    def require_conditions(self, contest: Path | None) -> None:
        if contest and self.file.exists():
            ours, theirs = self._conditions(self.file), self._conditions(contest)
            if differing := [key for key in ours | theirs if ours.get(key) != theirs.get(key)]:
                raise InputError(
                    f"--ladder: {contest} and {self.file} differ in {', '.join(differing)}. Leave the option out,"
                    " edit the league's file, or start another league with --folder."
                )

    def _conditions(self, file: Path | None) -> dict[str, Any]:
        if file is None:
            return {"game": "savanna"}
        ladder, written = load_ladder(file), parse_toml(file.read_bytes())
        if ladder.setup.game_spec.digest:
            game = (file.parent / ladder.file.game).resolve()
            written["game"] = f"./{os.path.relpath(game, self.folder.resolve())}"
        return {key: written[key] for key in _CONDITIONS.split() if key in written}

    def _copy(self, name: str) -> Path:
        return self.folder / "bots" / f"{name}{_SUFFIX}"
