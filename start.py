"""Set up a virtual environment in .venv, then open the app or run the tests.

python3 start.py [--port N ...]      the app, with the options of `memoire app`
python3 start.py test [-k NAME ...]  the tests, with pytest's options
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str) -> None:
    """Install once, and again whenever pyproject.toml changes."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + target.encode()
    stamp = ROOT / ".venv" / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if stamp.exists() and PYTHON.exists():
        return
    print("Setting up .venv. This takes a minute, once.", flush=True)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, clear=True)
    pip = [str(PYTHON), "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", target]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed: see pip's message above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Mémoire needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    install(".[test]" if testing else ".")
    module = ["pytest", *arguments[1:]] if testing else ["memoire", "app", *arguments]
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), "-m", *module])
    return subprocess.call([str(PYTHON), "-m", *module])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
