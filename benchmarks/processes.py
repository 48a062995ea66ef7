"""Timing whole commands."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from enosed.daemon.client import DaemonClient

ENOSED = str(Path(sys.executable).with_name("enosed"))


class Cost(NamedTuple):
    cpu: float
    """Seconds, with those of any children."""
    mebibytes: float


def cost(*words: object) -> Cost:
    """Of `enosed WORDS...`, start-up included."""
    process = subprocess.Popen([ENOSED, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert process.stderr
    log = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, log
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Running(NamedTuple):
    pid: int
    client: DaemonClient
    ready: float
    """Seconds from launch until its socket answered."""

    def mebibytes(self) -> float:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024

    def cpu(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def daemon(config: Path) -> Iterator[Running]:
    """`enosed run`, held to one core. Its state folder is `state`, beside the configuration."""
    client, start = DaemonClient(config.with_name("state")), time.monotonic()
    with subprocess.Popen([ENOSED, "run", "-c", config], stderr=subprocess.DEVNULL) as process:
        try:
            os.sched_setaffinity(process.pid, [max(os.sched_getaffinity(0))])
            while not client.running():
                assert process.poll() is None, "the daemon did not start"
                time.sleep(0.002)
            client.call("status")
            yield Running(process.pid, client, time.monotonic() - start)
        finally:
            process.terminate()
