"""`segcore promote`."""

from segcore.formats.names import DICT_TXT

from ..cluster.job import Job
from ..settings.nightly import PromoteSettings
from ..store.store import Store
from .console import Console


def run(job: Job, settings: PromoteSettings, console: Console) -> None:
    store = Store.existing(job.storage.find(settings.store))
    with store.writing():
        manifest, run = store.promote(settings.run)
    console.tell(f"Published run {run.name} as generation {manifest.generation}: {store.root / DICT_TXT}\n")
