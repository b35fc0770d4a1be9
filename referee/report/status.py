"""A competition's status, for a person."""

import textwrap
from datetime import datetime

from tabulate import tabulate

from referee.text import counted, printable, printable_lines, shortened
from referee.upkeep.status import Status


def status_facts(status: Status) -> dict[str, str]:
    """By title. Not escaped."""
    playing, missing = status.playing, status.teams_without_entry
    play = playing.what if playing else "nothing"
    if playing and playing.total:
        play += f", {playing.games:,} of {playing.total:,} games"
        play += f", until about {_moment(playing.until)}" if playing.until else ""
    waiting = counted(status.uploads_waiting, "upload")
    where = f"on the workers of {status.cluster}" if status.cluster else "on this machine"
    copies = "; ".join(" = ".join(teams) for teams in status.identical_uploads)
    return {
        "Server": "running" if status.serving else "not running",
        "Checking": f"{', '.join(status.checking) or 'nothing'}; {waiting} with no verdict",
        "Playing": play,
        "Workers": f"{counted(status.cores, 'core')} {where}" if status.cores else "none in use yet",
        "Next deadline": f"{status.next_season}, {_moment(status.next_deadline)}"
        if status.next_deadline
        else "none",
        "Teams": f"{status.teams:,}"
        + (f"; no passing entry: {shortened(', '.join(missing), 2000)}" if missing else ""),
        **({"Same files": shortened(copies, 2000)} if copies else {}),
        "Disk": f"{status.disk.used_bytes / 1e6:,.1f} MB of results, {status.disk.free_bytes / 1e9:,.1f} GB free",
    }


def status_text(status: Status) -> str:
    """Safe to print."""
    facts = "\n".join(f"{title + ':':<15}{printable(fact)}" for title, fact in status_facts(status).items())
    sections = [printable(status.ladder), facts]
    if status.seasons:
        rows = [
            (
                season.label or "(open ladder)",
                season.state + ", hidden" * season.hidden,
                _moment(season.deadline) if season.deadline else "",
                f"{season.games:,}",
                f"{season.games_owed:,}",
            )
            for season in status.seasons
        ]
        sides = ("left", "left", "left", "right", "right")
        sections.append(
            tabulate(
                rows, ("Season", "State", "Deadline", "Games", "Owed"), disable_numparse=True, colalign=sides
            )
        )
    for obstacle in status.obstacles:
        title = f"Season {obstacle.season} is held up:" if obstacle.season else "Needs attention:"
        sections.append(f"{title}\n{textwrap.indent(printable_lines(str(obstacle)), '  ')}")
    return "\n\n".join(sections if status.obstacles else [*sections, "Nothing is held up."])


def _moment(time: datetime) -> str:
    return time.isoformat(" ", "minutes")
