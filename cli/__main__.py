"""`python -m golf_cli`."""

from golf_cli.main import main

if __name__ == "__main__":
    main()
