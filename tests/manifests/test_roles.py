import json

import pytest

from vqa_pipe.manifests.roles import ROLE_VALUES, ROLES, parse_roles, render_roles, role_overlap

ORDER = "which happened first, opening fridge or closing the drawer?"


@pytest.mark.parametrize(
    ("answer", "roles"),
    [
        ("Moving cup to sink.", {"action": "moving", "subjects": "cup", "prep": "to", "objects": "sink"}),
        ("in garbagecan", {"subjects": "garbage can", "prep": "in"}),
        ("turning on faucet", {"action": "turning on", "subjects": "faucet"}),
        ("turning off faucet", {"action": "turning off", "subjects": "faucet", "state": "off"}),
        ("winebottle", {"subjects": "wine bottle", "state": "wine"}),
        ("yes, 12", {"number": "12", "yes/no": "yes"}),
        ("twelve", {}),
    ],
)
def test_a_phrase_parses_and_renders_back(answer, roles):
    assert parse_roles("what happened", answer) == roles
    assert parse_roles("what happened", render_roles("what happened", roles)) == roles


@pytest.mark.parametrize(
    ("answer", "roles", "rendered"),
    [
        ("the fridge opening", {"order": "former"}, "opening fridge"),
        ("former", {"order": "latter"}, "closing the drawer"),
        ("nothing happened", {"yes/no": "unanswerable"}, "unanswerable"),
    ],
)
def test_an_order_answer_names_an_option(answer, roles, rendered):
    assert parse_roles(ORDER, answer) == roles
    assert render_roles(ORDER, roles) == rendered


def test_overlap_is_agreement_over_the_union():
    assert role_overlap({"action": "moving", "subjects": "cup"}, {"subjects": "cup", "prep": "to"}) == 1 / 3
    assert role_overlap({}, {}) == 1


def test_the_parser_agrees_with_the_official_one(data):
    folder = data / "annotations/envqa"
    vocabulary = json.loads((folder / "role_vocab.json").read_text())
    assert {role: tuple(vocabulary[role][1:]) for role in ROLES} == ROLE_VALUES
    cases = [json.loads(line) for line in (folder / "answers_official_roles.jsonl").read_text().splitlines()]
    parsed = sum(parse_roles("", case["answer"]) == case["roles"] for case in cases)
    rendered = sum(parse_roles("", render_roles("", case["roles"])) == case["roles"] for case in cases)
    assert min(parsed, rendered) >= 0.995 * len(cases)
