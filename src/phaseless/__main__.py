"""Run the command line as `python -m phaseless`."""

from phaseless.cli import main

if __name__ == "__main__":
    main()
