"""`python -m faceloc`."""

from _faceloc_command import main as main

if __name__ == "__main__":
    main()
