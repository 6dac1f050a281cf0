"""`segcore evaluate`."""

from dataclasses import replace

from segcore.errors import SegcoreError
from segcore.evaluation import Scores, combined, evaluate
from segcore.formats.versioned import json_text
from segcore.reading.local import read_texts

from ..cluster.job import Job
from ..settings.commands import EvaluateSettings
from ..store.dictionaries import load_segmenter
from .console import Console


def run(job: Job, settings: EvaluateSettings, console: Console) -> None:
    files = dict(zip(settings.gold, job.storage.find_or_input(settings.gold), strict=True))
    segmenter, reading = load_segmenter(job.storage, settings), replace(settings.reading(), segmented=True)
    by_file = {name: evaluate(segmenter, read_texts(file, reading)) for name, file in files.items()}
    if empty := next((name for name, scores in by_file.items() if not scores.gold_words), None):
        raise SegcoreError(
            f"{empty} has no words. Gold text is a sentence a line, with spaces between words."
        )
    total = combined(by_file.values())
    errors = total.commonest_errors(settings.errors)
    if settings.json:
        details = {
            "files": [{"file": name, **scores.figures()} for name, scores in by_file.items()],
            "errors": [{"gold": gold, "cut": cut, "count": count} for gold, cut, count in errors],
        }
        console.write(json_text(total.figures() | details) + "\n")
        return
    lines = [f"{'precision':>9} {'recall':>7} {'F1':>7} {'OOV rate':>9} {'OOV recall':>11} {'words':>11}"]
    lines += [f"{_line(scores)} {name}" for name, scores in by_file.items()]
    lines += [f"{_line(total)} all"] if len(files) > 1 else []
    lines += ["", "Commonest errors (times, gold -> cut):"] if errors else []
    lines += [f"{count:9,}  {gold} -> {cut}" for gold, cut, count in errors]
    console.write("".join(f"{line}\n" for line in lines))


def _line(scores: Scores) -> str:
    shares = f"{scores.precision:9.2%} {scores.recall:7.2%} {scores.f1:7.2%}"
    return f"{shares} {scores.oov_rate:9.2%} {scores.oov_recall:11.2%} {scores.gold_words:11,} "
