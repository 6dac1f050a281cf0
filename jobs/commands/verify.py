"""`segcore verify`."""

from segcore.errors import SegcoreError
from segcore.formats.runs import split_generation
from segcore.wording import plural

from ..cluster.job import Job
from ..nightly.rollback import roll_back
from ..settings.nightly import VerifySettings
from ..store.store import Store
from ..store.verifying import find_all_damage, restore_records, write_off
from .console import Console
from .rollback import account_of

_LISTED = 20


def run(job: Job, settings: VerifySettings, console: Console) -> None:
    store = Store.existing(split_generation(job.storage.find(settings.store))[0])
    findings = find_all_damage(store)
    if not findings:
        console.tell(
            f"{store.root} is sound: its files, up to generation {store.number}, are as they were written.\n"
        )
        return
    sentences = [each.sentence for each in findings[:_LISTED]]
    if len(findings) > _LISTED:
        sentences.append(f"There are {plural(len(findings) - _LISTED, 'more such file')}.")
    listed = "\n".join(sentences)
    if not settings.repair:
        if findings[0].is_vital:
            raise store.damaged(listed)
        raise SegcoreError(
            f"{listed} The current generation can still be built on. Restore the file from a copy, or run "
            f"`segcore verify {store.root} --repair`, which restores what the store has twice and "
            "goes on without the rest."
        )
    console.tell(f"{listed}\n")
    with store.writing():
        restore_records(store)
        if findings[0].is_vital:
            console.tell(account_of(roll_back(job, settings, store), store))
    lost = {each.path for each in write_off(store)}
    console.tell("".join(f"Going on without {store.root / path}\n" for path in sorted(lost)) + "Repaired.\n")
