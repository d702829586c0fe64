"""The manual's examples run, and print what it shows. `python -m tests.test_docs` renews outputs that differ.

The `python` blocks of a page share their globals, and each runs from a file of its own, `example.py`. A block marked
`output` is what the one before it prints, where a line of `...` stands for any lines. A block marked with a file's
name is written to that file, and each `ssagrad` command in an `sh` block is run beside it.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import ssagrad

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(?P<language>\w+) ?(?P<mark>\S*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
ENVIRONMENT = {"PYTHONPATH": str(ROOT)}


def run_python(source, namespace, folder):
    path = Path(tempfile.mkdtemp(dir=folder), "example.py")
    path.write_text(source, encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(source, str(path), "exec"), namespace)
    return printed.getvalue()


def run_commands(script, folder):
    printed = ""
    for line in script.splitlines():
        if line.startswith("ssagrad "):
            command = [sys.executable, "-m", *shlex.split(line, comments=True)]
            done = subprocess.run(command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"
            printed += done.stdout
    return printed


def matches(shown, printed):
    lines = [r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) + "\n" for line in shown.splitlines()]
    return re.fullmatch("".join(lines), printed) is not None


def stale_outputs(text, folder):
    """Run a page's examples, and give each output block that is wrong with what it should hold."""
    namespace, printed = {"__name__": "__main__"}, ""
    for block in BLOCK.finditer(text):
        language, mark, body = block.groups()
        if mark == "output":
            printed = printed.rstrip("\n") + "\n"
            if not matches(body, printed):
                yield block, printed
        elif mark:
            (folder / mark).write_text(body, encoding="utf-8")
        elif language == "python":
            printed = run_python(body, namespace, folder)
        elif language == "sh":
            printed = run_commands(body, folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, tmp_path):
    for block, printed in stale_outputs(page.read_text(encoding="utf-8"), tmp_path):
        assert block["body"] == printed, "renew it with `python -m tests.test_docs`"


@pytest.mark.parametrize(
    "shown, is_stale", [("1\n2\n3\n", False), ("...\n3\n", False), ("1\n2\n", True), ("...\n4\n", True)]
)
def test_a_wrong_output_is_noticed(shown, is_stale, tmp_path):
    page = f"```python\nprint(1, 2, 3, sep='\\n')\n```\n```text output\n{shown}```\n"
    assert bool(list(stale_outputs(page, tmp_path))) == is_stale


def test_links_lead_to_files():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+\.[a-z]+)[#)]", page.read_text("utf-8"))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_public_name_is_in_the_reference():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in ssagrad.__all__ if not re.search(rf"`@?{name}\b", reference)] == []


def test_notebook_runs_in_a_real_kernel(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    # With no kernels of the user's to find, Jupyter starts this interpreter.
    folders = dict.fromkeys(("JUPYTER_DATA_DIR", "IPYTHONDIR"), str(tmp_path))
    for name, value in (ENVIRONMENT | folders).items():
        monkeypatch.setenv(name, value)
    notebook = nbformat.read(ROOT / "samples" / "tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    shown = {cell.id: cell.outputs[-1].get("data") for cell in notebook.cells if cell.get("outputs")}

    assert shown["linear"]["text/plain"] == "-40.0"
    assert shown["quadratic"]["text/plain"] == "-160.0"
    assert "<span" in shown["code"]["text/html"] and "tape" in shown["code"]["text/html"]
    assert r"\partial" in shown["formula"]["text/latex"]
    assert ("image/svg+xml" if shutil.which("dot") else "text/html") in shown["graph"]


def renew(page):
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        stale = list(stale_outputs(text, Path(folder)))
    for block, printed in reversed(stale):
        text = text[: block.start("body")] + printed + text[block.end("body") :]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for page in PAGES:
        renew(page)
