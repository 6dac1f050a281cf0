"""Makes a run's ledger from its intake and from what the count found."""

from msgspec import structs

from segcore.errors import SegcoreError
from segcore.segmenter import Segmenter
from segcore.tasks.account import Account
from segcore.tasks.content import Content, Point

from ..storage.paths import InputFile
from ..store.ledger import Sighting, Text, packed, table_text
from .last_lines import may_be_written_to, with_last_line
from .matching import new_text
from .plan import Plan


def texts_read(plan: Plan, night: str, account: Account, segmenter: Segmenter) -> dict[str, list[Text]]:
    """The texts that the run has counted, by the name of their file or table."""
    intake, examiner, read = plan.intake, plan.examiner, {}
    if plan.corpus.table:
        read[plan.corpus.table] = [table_text(plan.corpus.table, plan.settings.batch)]
    heads, live = examiner.heads(list(intake.fresh), account.contents), may_be_written_to(intake.fresh)
    for file, planned in intake.fresh.items():
        content = account.contents.get(file.path) or Content()
        texts = planned or [new_text(file.path, heads[file], Point(), content.read)]
        _require_as_hashed(file, texts, content)
        sketches = {"records": packed(content.records), "sequences": packed(content.sequences)}
        texts = [text if text.generation else structs.replace(text, **sketches) for text in texts]
        if file in live and (file not in intake.found or texts[-1].end == intake.found[file].end):
            texts[-1] = with_last_line(texts[-1], file, examiner, segmenter)
        read[file.path] = texts

    def dated(text: Text) -> Text:
        """A text that is counted again keeps its generation and its batch."""
        generation, batch = (
            (text.generation, text.batch) if text.generation else (plan.parent + 1, plan.settings.batch)
        )
        return structs.replace(text, generation=generation, batch=batch, night=night)

    return {path: list(map(dated, texts)) for path, texts in read.items()}


def sightings(plan: Plan, read: dict[str, list[Text]]) -> list[Sighting]:
    """The files that the run has listed, and those that the ledger remembers from before."""
    held, where = dict(plan.intake.held), plan.settings.where
    if plan.action != "refresh":
        return plan.unlisted
    if not plan.earlier:  # it has counted the files anew, all but their forgotten texts
        forgotten = {text.id for text in plan.verdicts.forgotten}
        held = {file: [id for id in ids if id in forgotten] for file, ids in held.items()}
    for file in plan.intake.fresh:
        held[file] = [*held.get(file, ()), *(text.id for text in read[file.path])]
    emptied = {id for id, text in plan.intake.shortened.items() if text.start == text.end}
    partly = plan.intake.partly if plan.earlier else {}
    listed = [
        Sighting.of(file, where, (id for id in ids if id not in emptied), partly.get(file, []))
        for file, ids in held.items()
    ]
    return sorted(plan.unlisted + listed, key=lambda sighting: sighting.path)


def _require_as_hashed(file: InputFile, texts: list[Text], content: Content) -> None:
    due = Point()
    for text in texts:
        due = due.plus(text.end.minus(text.start))
    if due != content.read:
        raise SegcoreError(f"{file.path} changed while it was being read, so nothing was written. Run again.")
