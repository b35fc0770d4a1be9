import pytest

from tests.contests import close_and_verify, ladder_with
from tests.runners.test_cluster import Processes, registered
from tests.upkeep.test_status import status
from tests.web.server.servers import add_teams, bot, eventually, season, serving


@pytest.mark.slow
def test_a_server_plays_its_seasons_on_a_clusters_workers(tmp_path):
    def configure(seconds):
        return ladder_with(tmp_path, season("One", seconds), house=["random"], deals=1).path

    processes, file = Processes(tmp_path), configure(3600)
    try:
        address = processes.scheduler().address
        registered(processes.worker(address))
        with serving(file, "--cluster", address) as server:
            upload = server.enter(add_teams(file, "ants")["ants"], bot())
            configure(0)
            eventually(lambda: "Season One is played" in server.log)
            eventually(lambda: (status(file)["cluster"], status(file)["cores"]) == (address, 1))
    finally:
        processes.stop()
    assert (tmp_path / "machine" / "referee" / "sources" / f"{upload['digest']}.tar.gz").exists()
    assert "Verified: 2 games" in close_and_verify(file, "One")
