"""`survcore` with no command."""

from argparse import Namespace

from survcore.launcher import launch


def run(options: Namespace) -> None:
    launch(options.port, not options.no_browser, options.address, options.sign_in)
