"""Lists and ranges become runs, runs get standings, and each paper's table names real runs."""

import pytest

from ml.core.catalogue import find_operation, studies
from ml.core.errors import InputError
from ml.core.result import Metric
from ml.core.standings import Outcome, standings
from ml.core.sweep import expand, reproducing

TRIAL = find_operation("tracker.trial")
TRAIN = find_operation("crops.train")


def values(operation, name, given, **how):
    return [run.values[name] for run in expand(operation, {}, {name: given}, **how).runs]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1,2,5", [1, 2, 5]),
        ("0.1,0.25, 1e-3", [0.1, 0.25, 0.001]),
        ("0,1; 0,25;", [0.1, 0.25]),
        ("0,5, 1, 1,5", [0.5, 1, 1.5]),
        ("0,5 1,5", [0.5, 1.5]),
        ("0,1..0,5", [0.1, 0.2, 0.3, 0.4, 0.5]),
        ("1 .. -1 : 3", [-1, 0, 1]),
        ("0.001..1:4:log", [0.001, 0.01, 0.1, 1]),
        ("1000..1000.004", [1000, 1000.001, 1000.002, 1000.003, 1000.004]),
        ([2, "2", 2.0, "0,5"], [2, 0.5]),
    ],
)
def test_numbers_are_read_as_people_type_them(typed, meant):
    assert values(TRIAL, "noise", typed) == meant


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("neighbours", "1..4", [1, 2, 3, 4]),
        ("neighbours", "1..3:9", [1, 2, 3]),
        ("neighbours", "1..16:log", [1, 2, 4, 8, 16]),
        ("classifier", "SVM knn", ["svm", "knn"]),
        ("split", "all", ["honest", "random"]),
        ("order", "a, b; b, a", ["a, b", "b, a"]),
        ("model", "../a.mercek,../b.mercek", ["../a.mercek", "../b.mercek"]),
    ],
)
def test_whole_numbers_choices_and_text(name, typed, meant):
    operation = find_operation("crops.predict") if name == "model" else TRAIN
    assert values(operation, name, typed) == meant


@pytest.mark.parametrize(
    ("vary", "how", "says"),
    [
        ({"noise": "0,1,0,2"}, {}, "decimal marks"),
        ({"noise": "0,05"}, {}, "decimal marks"),
        ({"noise": "1,500; 2"}, {}, "not a number"),
        ({"noise": "1,inf"}, {}, "not a number"),
        ({"noise": "1...5"}, {}, "not a range"),
        ({"noise": "0..1:log"}, {}, "above 0"),
        ({"noise": "1..2:1"}, {}, "from 2 to"),
        ({"noise": [[1]]}, {}, "number or a text"),
        ({"noise": " "}, {}, "give a list"),
        ({"seed": "1.5..3"}, {}, "whole numbers"),
        ({"nois": "1,2"}, {}, "Did you mean 'noise'"),
        ({"seed": "1..4000000000"}, {}, "4,000,000,000 runs"),
        ({"noise": "1..2:101"}, {"repeats": 2}, "202 runs"),
        ({"seed": "1,2"}, {"repeats": 2}, "Repeats vary the seed"),
        ({}, {}, "Give a parameter"),
    ],
)
def test_what_is_unclear_or_too_large_is_refused(vary, how, says):
    with pytest.raises(InputError, match=says):
        expand(TRIAL, {}, vary, **how)


def test_a_grid_runs_whole_before_it_is_repeated_with_the_next_seed():
    plan = expand(TRIAL, {"seed": "7", "fps": 10}, {"noise": "1,2", "controller": "all"}, repeats=2)
    assert [run.values["seed"] for run in plan.runs] == [7] * 4 + [8] * 4
    assert [run.variant for run in plan.runs[:4]] == [run.variant for run in plan.runs[4:]]
    assert plan.runs[1].variant == "noise=1, controller=paper" and plan.runs[1].values["fps"] == 10


def test_random_draws_are_seeded_distinct_and_even_on_their_scale():
    drawn = values(TRIAL, "noise", "0.001..10:log", samples=200)
    assert len(set(drawn)) == 200 and min(drawn) >= 0.001 and max(drawn) <= 10
    assert 80 < sum(value < 0.1 for value in drawn) < 120
    assert drawn == values(TRIAL, "noise", "0.001..10:log", samples=200)
    assert drawn != values(TRIAL, "noise", "0.001..10:log", samples=200, sample_seed=1)
    assert sorted(values(TRIAL, "seed", "1..3", samples=10)) == [1, 2, 3]


def test_a_rule_between_parameters_names_its_combination():
    degrade = find_operation("restoration.degrade")
    plan = expand(degrade, {"level": 1}, {"kind": "speckle,all"})
    with pytest.raises(InputError, match="With kind=all: Each kind"):
        plan.checked(degrade.validate)


def scored(better, **scores):
    return standings(
        Outcome(name, {"count": Metric(9, "Count"), "score": Metric(value, "Score", "", better)})
        for name, repeats in scores.items()
        for value in repeats
    )


def test_the_best_mean_wins_and_not_the_luckiest_repeat():
    assert scored("higher", steady=[6, 6], lucky=[9, 1]).winner.variant == "steady"
    assert scored("lower", steady=[6, 6], lucky=[9, 1]).winner.variant == "lucky"
    assert scored("higher", one=[6], same=[6]).winner is None
    assert scored("higher", alone=[6, 7]).winner is None


@pytest.mark.parametrize("study", ["crops", "wires", "soil", "tracker", "maps", "restoration"])
def test_each_paper_has_valid_runs_and_a_table_that_uses_them_all(study):
    paper, plan = studies()[study].reproduction, reproducing(study, {})
    plan.checked(plan.operation.validate)
    assert {name for row in paper.rows for name in (row.paper, row.default)} - {""} == {*paper.runs}
    assert set(paper.contest) <= set(paper.runs)
    defaults = {p.name: p.default for p in plan.operation.parameters}
    asked = reproducing(study, {name: defaults[name] for name in paper.asks})
    assert asked.checked(plan.operation.validate) == plan.checked(plan.operation.validate)
