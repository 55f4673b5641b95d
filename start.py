"""Set up a virtual environment in .venv, then open the app or run the tests.

python3 start.py [--port N ...]      the app, with the options of `memoire app`
python3 start.py test [-k NAME ...]  the tests, with pytest's options
python3 start.py test -m "not slow"  the quick ones, in parallel
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Resolved, since an environment that is made through a link looks for its library beside the link.
BASE_PYTHON = os.path.realpath(sys.executable)


def install(target: str) -> None:
    """Install the tested versions once, and again whenever their list changes."""
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt"))
    # The folder counts too, since an editable install points at it.
    recipe += os.fsencode(ROOT) + target.encode()
    stamp = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if stamp.exists() and runs("-c", "import sys"):
        return
    print("Setting up .venv. This takes a minute, once.", flush=True)
    # This command links to the interpreter. A copy of a relocatable one can't find its library.
    create = [BASE_PYTHON, "-m", "venv", "--clear", str(VENV)]
    if not runs("-m", "pip", "--version") and subprocess.call(create):
        sys.exit("Python could not create .venv: see its message above, then run this again.")
    pip = [str(PYTHON), "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    if subprocess.call([*pip, "-r", "requirements.txt", "-e", target], cwd=ROOT):
        sys.exit("The installation failed: see pip's message above, then run this again.")
    stamp.touch()


def runs(*arguments: str) -> bool:
    """Whether the Python in .venv is there, and ends well with these arguments."""
    try:
        return subprocess.run([str(PYTHON), *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Mémoire needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    install(".[test]" if testing else ".")
    module = ["pytest", *arguments[1:]] if testing else ["memoire", "app", *arguments]
    if testing and "not slow" in arguments:  # the others drive a browser, which needs the cores
        module[1:1] = ["--numprocesses=auto", "--maxprocesses=4"]
    os.chdir(ROOT)
    if os.name != "nt":
        os.execv(PYTHON, [str(PYTHON), "-m", *module])
    return subprocess.call([str(PYTHON), "-m", *module])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
