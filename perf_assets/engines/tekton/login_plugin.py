"""Runs a kubeconfig's login plugin, for which the Kubernetes library would wait for ever.

Run as a script, with the seconds allowed and the plugin's command.
"""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    seconds, *command = sys.argv[1:]
    try:
        plugin = subprocess.Popen(command)
        sys.exit(plugin.wait(float(seconds)))
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    except subprocess.TimeoutExpired:
        # Not by process group: a plugin may ask for a password, so it stays in the terminal's.
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        sys.exit(f"{command[0]} gave no answer in {seconds} s")


if __name__ == "__main__":
    main()
