"""`python run.py ...` is the same as `whybt ...`."""

from whybt.cli.app import main

if __name__ == "__main__":
    main()
