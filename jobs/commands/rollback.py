"""`segcore rollback`."""

from segcore.formats.names import DICT_TXT
from segcore.wording import plural, some

from ..cluster.job import Job
from ..nightly.rollback import Restored, roll_back
from ..settings.nightly import RollbackSettings
from ..store.store import Store
from .console import Console


def run(job: Job, settings: RollbackSettings, console: Console) -> None:
    store = Store.existing(job.storage.find(settings.store))
    with store.writing():
        restored = roll_back(job, settings, store, settings.to, settings.drop_decisions)
    console.tell(account_of(restored, store))


def account_of(restored: Restored | None, store: Store) -> str:
    if restored is None:
        return "Nothing to do: the current generation has that run already.\n"
    manifest = restored.generation.manifest
    text = (
        f"Generation {manifest.generation} restores generation {manifest.restores}: {store.root / DICT_TXT}\n"
    )
    if restored.decisions:
        kept = plural(restored.decisions, "decision")
        text += f"It keeps {kept} from later reviews. --drop-decisions undoes those too.\n"
    if paths := list(dict.fromkeys(each.batch or each.path for each in restored.forgotten)):
        text += f"It has text that was forgotten later, from {some(paths)}. "
        text += "`segcore forget` takes it out again.\n"
    if again := restored.without_forgotten:
        text += f"Generation {again.number} takes the forgotten text out of it again.\n"
    return text
