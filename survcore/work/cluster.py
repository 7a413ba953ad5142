"""Sending tasks to a Dask cluster that the user set up.

joblib's threads each see one task through. Its own Dask backend leaves a task's data on a worker, so that both are
lost together, and waits for ever on a task that the scheduler gave up.
"""

import pickle
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from ipaddress import ip_address
from threading import Event
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, Security, get_worker

import survcore
from survcore.errors import InputError
from survcore.work.monitor import Monitor
from survcore.work.workers import Outcome, attempt

WAIT = 10  # seconds for a cluster to answer, and to have a worker
LOST = "The connection to the cluster was lost. Check its scheduler, then start Survcore again."

# The data travels in the task on purpose, so that the scheduler can give it to another worker.
warnings.filterwarnings("ignore", "Sending large graph")


def connect(address: str) -> Client:
    """Certificates come from Dask's own configuration."""
    check_address(address if "://" in address else f"tcp://{address}")
    try:
        security = Security()
        if address.startswith(("tls:", "wss:")) and not security.get_connection_args("client")["ssl_context"]:
            raise ValueError("no certificates")  # Dask would take long to say so
        return Client(address, security=security, set_as_default=False, timeout=WAIT)
    except (OSError, RuntimeError, TypeError, ValueError):
        raise InputError(
            f"The cluster at {address} could not be reached. Check the address and, for tls://, the certificates in "
            "Dask's configuration."
        ) from None


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        safe = parts.scheme in ("tls", "wss", "inproc") or parts.hostname == "localhost"
        safe = safe or ip_address(parts.hostname or "").is_loopback
    except ValueError:
        safe = False
    if not safe:
        raise InputError(
            f'Patients would travel unencrypted to "{address}". Start the scheduler and every worker with TLS and '
            "give a tls:// address, or keep them all on 127.0.0.1."
        )


def checked_threads(client: Client) -> int:
    """How many tasks the cluster runs at once. One that could be overheard is refused."""
    if client.status != "running":
        raise InputError(LOST)
    try:
        client.wait_for_workers(1, timeout=WAIT)
        threads = client.nthreads()
    except TimeoutError:
        raise InputError("The cluster has no workers. Start one, and try again.") from None
    except OSError:
        raise InputError(LOST) from None
    # Behind a tunnel, the scheduler's own address is not the one that was dialled.
    for address in (getattr(client.scheduler, "address", ""), client.scheduler_info()["address"], *threads):
        check_address(address)
    return max(1, sum(threads.values()))


def is_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


def sender(client: Client, task: Callable[[Any, Monitor], Any], monitor: Monitor) -> Callable[[Any], Outcome[Any]]:
    """A function that runs the task on one item at the cluster, and waits for it."""
    try:
        packed = cloudpickle.dumps(task)
    except (TypeError, pickle.PicklingError):
        raise InputError(
            "The function holds something that cannot be sent to a cluster, such as an open file."
        ) from None

    def send(item: Any, monitor: Monitor) -> Any:
        parcel = _Parcel(f"survcore-{uuid4().hex}", survcore.__version__, packed, cloudpickle.dumps(item))
        if client.status != "running":
            raise InputError(LOST)
        future = client.submit(parcel, key=parcel.key)
        try:
            while not future.done():
                monitor.check()
                time.sleep(0.02)
            return pickle.loads(future.result()).result()
        except KilledWorker:
            raise InputError("One task ended several workers in turn. Give each worker more memory.") from None
        except (CancelledError, OSError):
            raise InputError(LOST) from None
        except ImportError:
            raise InputError("Install the same Survcore on the cluster's scheduler and workers as here.") from None
        finally:
            future.release()

    return lambda item: attempt(send, monitor, item)


@dataclass(frozen=True, repr=False)
class _Parcel:
    """The scheduler does not unpack it, and Dask's logs and dashboard show nothing of what it holds."""

    key: str
    version: str
    task: bytes
    item: bytes

    def __call__(self) -> bytes:
        return cloudpickle.dumps(attempt(_Parcel._run, Monitor(cancel=_Withdrawn(self.key)), self))

    def _run(self, monitor: Monitor) -> Any:
        if self.version != survcore.__version__:
            raise InputError(f"A worker has Survcore {survcore.__version__}. Install {self.version} there, as here.")
        return pickle.loads(self.task)(pickle.loads(self.item), monitor)


class _Withdrawn(Event):
    """Set on a worker once nobody waits for its task, since Dask cannot stop one that has started."""

    def __init__(self, key: str) -> None:
        super().__init__()
        self.task = get_worker().state.tasks[key]

    def is_set(self) -> bool:
        return self.task.state == "cancelled"
