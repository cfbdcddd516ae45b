import sys
import tomllib

import pytest

from riskcurve import registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Does what `pip install -e` would, for this test and its subprocesses, with no network."""
    monkeypatch.chdir(tmp_path)

    def install_folder(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        record = folder / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        (record / "entry_points.txt").write_text(
            "".join(
                f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
                for group, entries in project["entry-points"].items()
            )
        )
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
        registry._scan.cache_clear()

    yield install_folder
    registry._scan.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
