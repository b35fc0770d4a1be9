import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workbench.bots import PROCESS

GUIDE = Path(__file__).parents[2] / "docs" / "tuning.md"


@pytest.mark.slow
def test_the_guides_script_finds_the_best_of_the_settings_that_it_tries(tmp_path):
    (tmp_path / "tune.py").write_text(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, tmp_path / "tune.py", "4", "50", *PROCESS],
        capture_output=True,
        text=True,
        env=os.environ | {"PATH": path},
    )
    assert done.returncode == 0, done.stderr
    tried = re.findall(r"value: ([\d.]+) and parameters: \{'lean': (\S+)\}", done.stderr)
    assert len({score for score, _ in tried}) > 2
    lean, score = map(
        float, re.fullmatch(r"Best: --lean (\S+), with a score of (\S+)%\n", done.stdout).groups()
    )
    assert abs(lean) < max(abs(float(other)) for _, other in tried)
    assert score > 50
