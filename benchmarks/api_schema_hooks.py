"""Loaded by schemathesis, in its own environment: aims its requests at rows that exist.

A generated id names nothing, so without this nearly every answer would be 404.
"""

import json
import os
import random
from typing import Any

import schemathesis

KNOWN = json.loads(os.environ["KNOWN_IDS"])
SHARE = 0.85
_chance = random.Random(0)


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    path = case.path_parameters or {}
    if case.operation.path.endswith(("/wait/", "/files/")):
        case.query = {**(case.query or {}), "timeout": 0}
    if _chance.random() > SHARE:
        return
    if "id" in path:
        path["id"] = KNOWN["paths"].get(case.operation.path.split("/")[3], path["id"])
    path.update({name: value for name, value in KNOWN["parts"].items() if name in path})
    for sent in (case.query, case.body):
        if isinstance(sent, dict):
            for name in sent.keys() & KNOWN["fields"].keys():
                value = KNOWN["fields"][name]
                sent[name] = [value] if isinstance(sent[name], list) else value
