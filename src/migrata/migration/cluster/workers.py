"""The workers of a Dask cluster, and what is shipped to them. They need none of the user's files."""

import io
import pickle
import tempfile
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from migrata.core.errors import InputError
from migrata.core.inputs import FileState
from migrata.migration.cluster.shipping import Files, relocated, unpack_files
from migrata.migration.scenario import Scenario
from migrata.ocean import Ocean
from migrata.ocean.readers.cut import Cut
from migrata.ocean.readers.files import Variable

try:
    import cloudpickle
    import distributed
except ImportError:
    raise InputError(
        "Running on a cluster needs Dask, which is not installed. Install the extra, here and on the "
        "workers: pip install 'migrata[cluster]'"
    ) from None


@dataclass
class Delivery:
    """A shipment as one of a worker's threads has it. That thread may keep what it likes in `own`."""

    cargo: Mapping[str, Any]
    places: Mapping[str, str]
    own: dict[str, Any] = field(default_factory=dict)

    def local(self, scenario: Scenario) -> Scenario:
        """With the paths that its files have on this worker."""
        return relocated(scenario, self.places)


class Shipment(distributed.WorkerPlugin):
    """Objects by name, and files. The scheduler gives a plugin to each worker once, also to a later one."""

    def __init__(self) -> None:
        self.name = f"migrata-{uuid.uuid4().hex}"
        self.version = metadata.version("migrata")
        self.cargo: dict[str, bytes] = {}
        self.files: Files = {}

    def load(self, name: str, goods: object, cut: Cut | None) -> None:
        """With a `cut`, that stands in for the files of any ocean among the goods."""
        stream = io.BytesIO()
        (_Cutting(stream, cut) if cut else cloudpickle.Pickler(stream)).dump(goods)
        self.cargo[name] = stream.getvalue()

    def setup(self, worker: distributed.Worker) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="migrata-", dir=worker.local_directory)
        self._places = unpack_files(self.files, Path(self._folder.name))
        self._unloading = threading.Lock()
        self._goods: dict[str, Any] = {}
        self._deliveries: dict[int, Delivery] = {}

    def teardown(self, worker: distributed.Worker) -> None:
        self._folder.cleanup()

    def deliver(self) -> Delivery:
        if (own := metadata.version("migrata")) != self.version:
            raise InputError(f"A worker has migrata {own}, not {self.version}. Install the same on all.")
        with self._unloading:
            for name in list(self.cargo):
                self._goods[name] = pickle.loads(self.cargo[name])
                del self.cargo[name]
        # An engine serves one swim at a time, so each thread keeps its own.
        return self._deliveries.setdefault(threading.get_ident(), Delivery(self._goods, self._places))


class _Cutting(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO, cut: Cut) -> None:
        super().__init__(stream)
        self._cut = cut

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Variable):
            return replace(value, stored=self._cut.of(value)).__reduce_ex__(2)
        return super().reducer_override(value)


class Workers:
    """Dask gives the work of one that dies to another."""

    def __init__(self, client: distributed.Client) -> None:
        self._client = client
        client.wait_for_workers(1)
        self.threads = sum(client.nthreads().values())

    def see(self, ocean: Ocean) -> bool:
        """Whether each has the ocean's very files at the same paths. A server is read from here alone."""
        sources = [
            source for model in ocean.models for source in (model.settings, *model.settings.extra.values())
        ]
        if any(source.addresses for source in sources) or not all(
            model.settings.files for model in ocean.models
        ):
            return False
        theirs = self._client.run(partial(_states, ocean.paths), on_error="return")
        own = _states(ocean.paths)
        return all(states == own for states in theirs.values())

    @contextmanager
    def holding(self, shipment: Shipment) -> Iterator["Tasks"]:
        tasks = Tasks(self._client, shipment.name)
        try:
            self._client.register_plugin(shipment)
            yield tasks
        finally:
            if self._client.status == "running":
                with suppress(OSError, ValueError):
                    self._client.cancel(list(tasks.waiting))
                    self._client.unregister_worker_plugin(shipment.name)


class Tasks:
    """Work on one shipment. More may be submitted while the results are being taken."""

    def __init__(self, client: distributed.Client, shipment: str) -> None:
        self._client = client
        self._shipment = shipment
        self._done = distributed.as_completed(loop=client.loop)
        self.waiting: dict[distributed.Future, Any] = {}

    def submit(self, label: Any, work: Callable[[Delivery], Any]) -> None:
        # A task's arguments would be searched for other tasks; those of a partial are not.
        task = partial(_work, self._shipment, work)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # a batch of animals is meant to be sent
            future = self._client.submit(task, key=f"{self._shipment}-{uuid.uuid4().hex}")
        self.waiting[future] = label
        self._done.add(future)

    def results(self) -> Iterator[tuple[Any, Any]]:
        """The label and the result of each as it ends. One that fails gives its exception."""
        for future in self._done:
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = InputError("Several workers died during this run. Give the workers more memory.")
            except CancelledError:
                result = InputError("The cluster was lost. Start it again, and resume.")
            except Exception as error:  # the work's own
                result = error
            yield self.waiting.pop(future), result


@contextmanager
def connected(scheduler: str | distributed.Client) -> Iterator[Workers]:
    if isinstance(scheduler, distributed.Client):
        yield Workers(scheduler)
        return
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at '{scheduler}'. Start one with `dask scheduler`, and give the "
            "address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        yield Workers(client)


def _states(paths: Iterable[Path]) -> list[tuple[int, int]]:
    return [(state.size, state.modified) for state in map(FileState.of, paths)]


def _work(shipment: str, work: Callable[[Delivery], Any]) -> Any:
    return work(cast(Shipment, distributed.get_worker().plugins[shipment]).deliver())
