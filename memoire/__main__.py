"""`python -m memoire` is the `memoire` command."""

import sys

from memoire.cli import main

if __name__ == "__main__":
    sys.exit(main())
