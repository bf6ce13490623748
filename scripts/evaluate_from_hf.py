"""`acopbench evaluate`, under the name that the upstream kit gives it."""

import sys

from acopbench.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
