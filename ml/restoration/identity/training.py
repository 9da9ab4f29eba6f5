"""Making a library of originals, and scoring it on copies that are damaged for the purpose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Metric, Result, ScoredRow, Table
from ml.formats.text import counted, listed
from ml.learning.report import sampled
from ml.learning.threads import in_threads
from ml.restoration.damage import KINDS
from ml.restoration.degrading import item_rng
from ml.restoration.identity import paper, protocol
from ml.restoration.identity.matching import Library, thumbnail
from ml.restoration.identity.params import TrainParams
from ml.restoration.identity.protocol import NOT_KNOWN, Round, Test, copy_for, read_reduced
from ml.restoration.identity.scoring import identity_metrics, scored, scored_row, share_right
from ml.restoration.identity.stored import STRANGER, Settings, read_thumbnails, write_library
from ml.restoration.pairing import named_reference

WHOLE_LIBRARY_TESTS = 14  # for each repeat
PLAINEST = 1  # the deviation of a thumbnail, in grey levels


class Trained(NamedTuple):
    """`answers` has a picture's number for each test of each round, and `parts` a method's own."""

    arrays: paper.Arrays
    answers: list[int]
    parts: Result


def train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    items, notes = _originals(inputs, params)
    rounds = protocol.rounds(len(items), params.repeats, params.seed)
    method = _train_paper if params.method == "paper" else _train_match
    with threadpool_limits(1):  # a threaded BLAS would round differently for each count
        arrays, answers, parts = method(items, rounds, params, context)
    settings = Settings(method=params.method, hidden_units=params.hidden_units)
    write_library(settings, items, arrays, context)
    rows = _rows(items, rounds, answers)
    metrics = identity_metrics(rows)
    known, asked = len(rounds[0].known), len(rounds[0].tests)
    notes.append(
        f"The tests are simulated. Each of {counted(len(rounds), 'round')} has "
        f"{counted(known, 'known picture')} and {asked} copies with noise or motion blur, "
        f"{asked - protocol.KNOWN_TESTS} of them of strangers."
        + " The thesis's own numbers need 10 pictures."
        * (known < protocol.KNOWN)
    )
    wrong = [(r.group, f"{r.file}: answered {r.prediction}") for r in rows if r.loss]
    context.progress(1, "Done")
    return replace(
        parts,
        summary=f"The library holds {counted(len(items), 'picture')}. On the thesis's protocol, "
        f"{sum(not row.loss for row in rows)} of {len(rows)} answers are right. {parts.summary}",
        metrics=metrics | parts.metrics,
        notes=[*notes, *parts.notes],
        galleries=sampled("originals of the mistakes", wrong),
        scored=scored(rows),
    )


def _originals(inputs: Sequence[Item], params: TrainParams) -> tuple[list[Item], list[str]]:
    """In the order of their hashes, so that renaming files changes no number."""
    originals = [item for item in inputs if not named_reference(item)]
    by_hash = {item.sha256: item for item in reversed(originals)}
    if not by_hash:
        raise InputError("Every file is labelled as a copy of another. Add the originals.")
    if len(by_hash) > limits.LIBRARY_PICTURES:
        raise InputError(f"A library holds at most {limits.LIBRARY_PICTURES:,} pictures. Split it.")
    if params.method == "paper" and len(by_hash) > paper.MOST_PICTURES:
        raise InputError(
            f"The paper's 4-bit code names at most {paper.MOST_PICTURES} pictures, and these are "
            f"{len(by_hash):,}. Give fewer, or use the match method.",
            "method",
        )
    notes = []
    if copies := len(inputs) - len(originals):
        notes.append(f"Files left out for being labelled as copies of another: {copies:,}.")
    if twice := [item.name for item in originals if by_hash[item.sha256] is not item]:
        notes.append(f"Left out for being the same file as another: {listed(twice)}.")
    return [by_hash[key] for key in sorted(by_hash)], notes


def _row(items: Sequence[Item], test: Test, fold: int, truth: int, answer: int) -> ScoredRow:
    item = items[test.picture]
    names = (STRANGER if n == NOT_KNOWN else items[n].name for n in (truth, answer))
    file = f"{item.name} with {KINDS[test.kind].title} of {test.level:.3g}"
    return scored_row(file, f"{item.sha256}-{test.seed}", item.name, fold, *names)


def _rows(items: Sequence[Item], rounds: list[Round], answers: list[int]) -> list[ScoredRow]:
    asked = [(t, n, each.truth(t)) for n, each in enumerate(rounds, 1) for t in each.tests]
    return [_row(items, *test, answer) for test, answer in zip(asked, answers, strict=True)]


def _in_round(each: Round, number: int | None) -> int:
    return NOT_KNOWN if number is None or number == NOT_KNOWN else each.known[number]


def _train_match(
    items: list[Item], rounds: list[Round], params: TrainParams, context: Context
) -> Trained:
    thumbnails = read_thumbnails(items, context.part(0, 0.5))
    heavy = _heavy_tests(len(items), params)
    tests = [test for each in rounds for test in each.tests] + heavy
    queries = _queries(items, tests, context.part(0.5, 0.8))
    context.progress(0.8, "Matching the test copies")
    answers = []
    for each in rounds:
        small = Library(thumbnails[each.known])
        answers += [_in_round(each, small.find(queries[test]).found) for test in each.tests]

    whole, named, rejected = Library(thumbnails), [], []
    for test in heavy:
        found = whole.find(queries[test]).found
        named.append(_row(items, test, 1, test.picture, NOT_KNOWN if found is None else found))
        found = whole.find(queries[test], without=test.picture).found
        rejected.append(_row(items, test, 1, NOT_KNOWN, NOT_KNOWN if found is None else found))
    metrics = {
        "library_named": share_right(named, "Named in the whole library"),
        "library_rejected": share_right(rejected, "Rejected with the original taken out"),
    }
    summary = (
        f"In the whole library, with heavy damage of all seven kinds, it names "
        f"{metrics['library_named'].value:.0%} of {len(heavy)} copies, and rejects "
        f"{metrics['library_rejected'].value:.0%} when their original is taken out."
    )
    spreads = (small.std(axis=(0, 1)).max() for small in thumbnails)
    plain = sorted(i.name for i, spread in zip(items, spreads, strict=True) if spread < PLAINEST)
    notes = [f"Too plain to be recognised: {listed(plain)}."] if plain else []
    wrong = [(r.file, r.truth, r.prediction) for r in named + rejected if r.loss]
    table = Table("mistakes", "Mistakes in the whole library", ("test", "truth", "answer"), wrong)
    parts = Result(summary, metrics, notes, tables=[table] if wrong else [])
    return Trained({"thumbnails": thumbnails}, answers, parts)


def _heavy_tests(pictures: int, params: TrainParams) -> list[Test]:
    rng, count = np.random.default_rng([params.seed, 1]), WHOLE_LIBRARY_TESTS * params.repeats
    kinds = list(KINDS) * (count // len(KINDS))
    return [
        Test(picture, kind, KINDS[kind].heavy, int(rng.integers(2**32)), None)
        for picture, kind in zip(
            np.sort(np.resize(rng.permutation(pictures), count)).tolist(), kinds, strict=True
        )
    ]


def _queries(items: list[Item], tests: list[Test], context: Context) -> dict[Test, np.ndarray]:
    """Each test's thumbnail. A picture is read once, however many tests it has."""
    by_picture = defaultdict(list)
    for test in tests:
        by_picture[test.picture].append(test)

    def damage(picture: int) -> dict[Test, np.ndarray]:
        original = np.asarray(read_reduced(items[picture]))
        return {t: thumbnail(Image.fromarray(copy_for(t, original))) for t in by_picture[picture]}

    queries: dict[Test, np.ndarray] = {}
    for some in in_threads(damage, by_picture, context.threads):
        queries |= some
        context.progress(len(queries) / len(tests), "Making test copies")
    return queries


def _train_paper(
    items: list[Item], rounds: list[Round], params: TrainParams, context: Context
) -> Trained:
    originals = [np.asarray(read_reduced(item)) for item in items]
    units, lessons = params.hidden_units, []

    def learn(n: int) -> np.ndarray:
        return paper.lessons(originals[n], item_rng(params.seed, items[n].sha256))

    for rows in in_threads(learn, range(len(items)), context.threads):
        lessons.append(rows)
        context.progress(0.4 * len(lessons) / len(items), "Measuring training copies")

    def play(number: int) -> dict[str, list[int]]:
        each, seed = rounds[number], params.seed + number
        x, y = paper.training_set([lessons[n] for n in each.known])
        asked = np.array([paper.features_for(t, originals[t.picture]) for t in each.tests])
        outputs = {"Levenberg-Marquardt": paper.outputs(paper.fit(x, y, units, seed), asked, units)}
        return {
            name: [_in_round(each, n) for n in paper.decode(values, len(each.known)).tolist()]
            for name, values in (outputs | paper.rivals(x, y, asked, units, seed)).items()
        }

    answers: dict[str, list[int]] = defaultdict(list)
    for done, played in enumerate(in_threads(play, range(len(rounds)), context.threads), 1):
        context.progress(0.4 + 0.55 * done / len(rounds), f"Round {done} of {len(rounds)}")
        for name, numbers in played.items():
            answers[name] += numbers
    scores = {name: identity_metrics(_rows(items, rounds, a)) for name, a in answers.items()}
    parts = Result(
        "This method must be given each copy's original, and the kind and level of its damage.",
        tables=[_algorithms_table(scores)],
    )
    arrays = paper.fit(*paper.training_set(lessons), units, params.seed)
    return Trained(arrays, answers["Levenberg-Marquardt"], parts)


def _algorithms_table(scores: dict[str, dict[str, Metric]]) -> Table:
    rows: list[list[str | float]] = [
        [name, *(round(metric.value, 4) for metric in metrics.values())]
        for name, metrics in scores.items()
    ]
    columns = ("algorithm", *next(iter(scores.values())))
    return Table("algorithms", "Training algorithms and the GRNN, on the same tests", columns, rows)
