"""Where ``latentia`` and ``python -m latentia`` start."""

import sys


def main() -> None:
    """Load the command line and run it. Ctrl-C is quiet during the loading, too."""
    try:
        from latentia.cli import app

        app.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
