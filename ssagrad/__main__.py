"""`python -m ssagrad`."""

import sys

from ssagrad.cli import main

if __name__ == "__main__":
    sys.exit(main())
