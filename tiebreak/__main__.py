from importlib.util import find_spec


def main() -> None:
    """Starts whichever is installed, so the shipper's own package never hides the full one."""
    if find_spec("tiebreak.cli"):
        from tiebreak.cli import main as run
    else:
        from tiebreak.shipper.command import main as run
    run()


if __name__ == "__main__":
    main()
