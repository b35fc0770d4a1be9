"""What makes the source easy to find one's way in."""

import ast
from collections import Counter
from pathlib import Path

import referee

MODULES = {path: ast.parse(path.read_bytes()) for path in Path(referee.__file__).parent.rglob("*.py")}


def test_every_package_and_module_opens_with_its_subject():
    silent = [path for path, module in MODULES.items() if not ast.get_docstring(module)]
    assert [path.name for path in silent] == ["__main__.py"]


def test_no_two_classes_share_a_name():
    classes = (node for module in MODULES.values() for node in module.body if isinstance(node, ast.ClassDef))
    uses = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in uses.items() if count > 1] == []
