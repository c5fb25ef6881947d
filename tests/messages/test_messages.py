"""Refusals, word for word. Their texts are in snapshot.json.

After changing a message or a call, run ``RECORD_MESSAGES=1 pytest tests/messages`` and read the diff.
"""

import json
import os
from pathlib import Path

import pytest
from messages import inference, storage, validation

SNAPSHOT = Path(__file__).with_name("snapshot.json")
AREAS = {"inference": inference, "validation": validation, "storage": storage}
REFUSALS = {
    f"{area}: {name}": refusal
    for area, module in AREAS.items()
    for name, refusal in module.REFUSALS.items()
}


def message_of(name):
    call, kind = REFUSALS[name]
    with pytest.raises(kind) as caught:
        call()
    return caught.value.args[0]


def recorded_messages(previous):
    """A call that no longer raises its error keeps its text, and fails in its test."""
    messages = {}
    for name in REFUSALS:
        try:
            messages[name] = message_of(name)
        except (Exception, pytest.fail.Exception):
            messages[name] = previous.get(name)
    return messages


@pytest.fixture(scope="module")
def snapshot():
    messages = json.loads(SNAPSHOT.read_text("utf-8"))
    if os.environ.get("RECORD_MESSAGES"):
        messages = recorded_messages(messages)
        SNAPSHOT.write_text(json.dumps(messages, indent=2, ensure_ascii=False) + "\n", "utf-8")
    return messages


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_its_cause(name, snapshot):
    assert message_of(name) == snapshot[name]


def test_the_snapshot_has_a_text_for_each_call_and_no_other(snapshot):
    assert snapshot.keys() == REFUSALS.keys()
