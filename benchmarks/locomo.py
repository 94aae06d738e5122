"""Retrieval recall on LoCoMo (Maharana et al., ACL 2024), through `store.timeline.search`.

    python benchmarks/locomo.py FOLDER [--bursts]

FOLDER has one JSON file for each conversation: data/locomo10.zip of github.com/snap-research/locomo.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, get_args

from ltm import LTM
from ltm.records import Mode

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


class Turn(NamedTuple):
    label: str
    speaker: str
    text: str
    at: datetime


class Question(NamedTuple):
    text: str
    answer: str
    category: str
    evidence: set[str]


def read(file: Path) -> tuple[list[Turn], list[Question]]:
    data = json.loads(file.read_text(encoding="utf-8"))
    turns = list(turns_of(data))
    labels = {turn.label for turn in turns}
    questions = [
        Question(qa["question"], str(qa["answer"]), CATEGORIES[qa["category"]], evidence)
        for qa in data["qa"]
        if qa["category"] in CATEGORIES
        and (evidence := labels.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
    ]
    return turns, questions


def turns_of(data: dict[str, Any]) -> Iterator[Turn]:
    sessions = sorted(int(found[1]) for key in data if (found := re.fullmatch(r"session_(\d+)", key)))
    for number in sessions:
        at = datetime.strptime(data[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").replace(
            tzinfo=UTC
        )
        for turn in data[f"session_{number}"]:
            text = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
            yield Turn(turn["dia_id"], turn["speaker"], text, at)


def in_bursts(turns: list[Turn], questions: list[Question]) -> tuple[list[Turn], list[Question]]:
    """The same talk as a messenger would have it: a message for each sentence, 20 seconds apart.

    Of an evidence turn, the one message that shares most with the answer and the question is the evidence.
    """
    messages: dict[str, list[Turn]] = defaultdict(list)
    at = turns[0].at
    for turn in turns:
        for number, text in enumerate(re.split(r"(?<=[.!?])\s+|\s+[-–—]\s+", turn.text.strip())):
            at = max(at + timedelta(seconds=20), turn.at)
            messages[turn.label].append(Turn(f"{turn.label}.{number}", turn.speaker, text.rstrip("."), at))

    def evidence(question: Question, label: str) -> str:
        def overlap(message: Turn) -> tuple[int, int, int]:
            said = stems(message.text)
            return len(said & stems(question.answer)), len(said & stems(question.text)), len(said)

        return max(messages[label], key=overlap).label

    asked = [q._replace(evidence={evidence(q, label) for label in q.evidence}) for q in questions]
    return [message for burst in messages.values() for message in burst], asked


def stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}


def measure(
    store: LTM, thread: str, turns: list[Turn], questions: list[Question], k: int
) -> Iterator[tuple[Question, dict[str, float]]]:
    """Each question, with the share of its evidence that each mode finds."""
    labels = {store.timeline.append(thread, t.speaker, t.text, at=t.at).id: t.label for t in turns}
    store.sync()
    for question in questions:
        recalls = {}
        for mode in get_args(Mode):
            found = {
                labels[hit.item.id]
                for hit in store.timeline.search(question.text, k, thread=thread, mode=mode)
            }
            recalls[mode] = len(found & question.evidence) / len(question.evidence)
        yield question, recalls


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("-k", type=int, default=10, help="how many hits count (10)")
    parser.add_argument("--bursts", action="store_true", help="split each turn into short messages")
    parser.add_argument("--store", help="the URL of an empty PostgreSQL store (default: a temporary file)")
    options = parser.parse_args()
    if not (files := sorted(options.folder.glob("*.json"))):
        parser.error(f"{options.folder} has no .json files. Unpack locomo10.zip there.")

    by_file, by_category = defaultdict(list), defaultdict(list)
    with (
        TemporaryDirectory() as folder,
        LTM(options.store or Path(folder, "locomo.db"), durability="relaxed") as store,
    ):
        for file in files:
            talk = in_bursts(*read(file)) if options.bursts else read(file)
            for question, recalls in measure(store, file.stem, *talk, options.k):
                by_file[file.name].append(recalls)
                by_category[question.category].append(recalls)

    everything = [recalls for group in by_file.values() for recalls in group]
    print(f"{f'recall@{options.k}':14}{'questions':>10}", *(f"{mode:>8}" for mode in get_args(Mode)))
    for name, group in [*by_file.items(), *sorted(by_category.items()), ("all", everything)]:
        means = (fmean(recalls[mode] for recalls in group) for mode in get_args(Mode))
        print(f"{name:14}{len(group):10}", *(f"{mean:8.3f}" for mean in means))


if __name__ == "__main__":
    main()
