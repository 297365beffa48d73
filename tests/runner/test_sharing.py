"""What a run saves can be handed to anyone."""

import json
from pathlib import Path

import svmbench

PLUGIN = """
def solve(qp, tolerance, server, api_key, rho):
    if rho > 1:
        raise OSError("x" * 590 + api_key if rho > 2 else f"{__file__}: {server} {api_key}")
    return __import__("svmbench").Solution(qp.lb, status=f"logged in with {api_key}")
"""


def test_no_secret_or_folder_is_saved_and_a_changed_secret_still_runs_again(tmp_path, tiny, capfd):
    folder = tmp_path / "ann private"
    folder.mkdir()
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "d.csv").write_text("a,y\n" + "".join(f"{i % 7}.5,{i % 2}\n" for i in range(30)))

    def run(key):
        options = {"server": "https://me:SECRET1@example.org/?sig=SECRET2", "api_key": key}
        solvers = [
            {
                "name": f"{folder}/mine.py:solve",
                "label": f"{rho}",
                "options": options | {"rho": rho},
            }
            for rho in (1, 2, 3)
        ]
        settings = tiny(*solvers, datasets=[str(folder / "d.csv")], tolerance="default")
        return svmbench.run(settings, tmp_path / "run")

    frame = run("SECRET3-and-a-long-tail")
    assert frame.solver_status[0] == "logged in with ***"
    assert "…/mine.py: https://example.org/ ***" in frame.message[1]
    shown = {"api_key": "***", "rho": 1, "server": "https://example.org/"}
    assert json.loads(frame.solver_options[0]) == shown
    assert run("SECRET3-and-a-long-tail").time_s[0] == frame.time_s[0] != run("SECRET4").time_s[0]
    files = filter(Path.is_file, (tmp_path / "run").rglob("*"))
    texts = [*capfd.readouterr(), *(file.read_text() for file in files)]
    assert not [text for text in texts if "SECRET" in text or "ann private" in text]
