"""`python -m fem_flow` is the fem-flow command."""

from fem_flow.cli.main import main

if __name__ == "__main__":
    main()
