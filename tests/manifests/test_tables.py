import csv
import io
import json
import random
import sys

import pytest

from vqa_pipe.errors import UsageError, VqaPipeError
from vqa_pipe.manifests import inputs
from vqa_pipe.manifests.tables import read_table

COLUMNS = ["video_id", "question"]


def cells(location, columns=COLUMNS):
    return [[row[column] for column in columns] for row in read_table(location, columns)]


def random_rows(rng):
    pieces = ["007", "NA", "1e3", "café", "猫", "a b", ",", ";", "|", '"', "'", "x\ty", "x\ny", "{"]
    return [["".join(rng.choices(pieces, k=3)) for _ in COLUMNS] for _ in range(rng.randint(1, 6))]


def as_a_spreadsheet_saves(rows, rng):
    delimiter, ending = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    header = rng.choice(
        [COLUMNS, ["Video ID", " Question "], ["videoId", "QUESTION"], ["video-id", "question:"]]
    )
    titles = rng.sample([["Questions, round 2"], [], ["Question"], ["by", "me; today"]], rng.randint(0, 3))
    left, right = [""] * rng.randint(0, 1), [""] * rng.randint(0, 3)
    body = [each for row in rows for each in [row, *rng.choice([[], [[]], [["", ""]], [header]])]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
    writer.writerows(left + row + right for row in [*titles, header, *body])
    top = rng.choice(["", "\ufeff"]) + rng.choice(["", f"sep={delimiter}{ending}"])
    return top + text.getvalue().replace("\r\n", ending)


def test_a_table_reads_the_same_however_it_is_saved(write):
    rng = random.Random(0)
    for _ in range(300):
        rows = random_rows(rng)
        assert cells(write("t.csv", as_a_spreadsheet_saves(rows, rng))) == rows


def test_json_reads_the_same_however_it_is_laid_out(write):
    rng = random.Random(0)
    for _ in range(30):
        rows = random_rows(rng)
        records = [dict(rng.sample(list(zip(COLUMNS, row, strict=True)), 2)) for row in rows]
        lines = "\r\n\r\n".join(map(json.dumps, records))
        assert cells(write("t.jsonl", lines)) == cells(write("t.txt", lines)) == rows
        assert cells(write("t.json", "\ufeff" + json.dumps(records, indent=2))) == rows


def test_typed_json_values_become_text(write):
    table = write("t.jsonl", '{"a": 1.50, "b": null}\n{"a": true, "c": ["x", 2]}')
    assert cells(table, "abc") == [["1.50", "", ""], ["true", "", '["x", "2"]']]


def test_parquet(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"Video ID": ["007", "NA"], "n": [3, None], "t": [float("nan"), 1.5], "c": [["x"], None]}
    parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet")
    expected = [["007", "3", "", '["x"]'], ["NA", "", "1.5", ""]]
    assert cells(tmp_path / "t.parquet", ["video_id", "n", "t", "c"]) == expected


def test_parquet_without_pyarrow_says_what_to_install(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UsageError, match="pip install pyarrow"):
        cells(write("t.parquet"))


def test_one_column_is_never_split(write):
    assert cells(write("t.csv", 'path\na,b;c\n"d,e"\n'), ["path"]) == [["a,b;c"], ["d,e"]]


def test_a_table_copied_from_a_code_block(write):
    assert cells(write("t.csv", "```csv\nvideo_id,question\na,b\n```\n")) == [["a", "b"]]


def test_a_missing_table_is_bad_usage(folder_of):
    with pytest.raises(UsageError, match=r"t\.csv does not exist"):
        cells(folder_of() + "/t.csv")


HEADER = "video_id,question\n"
REFUSALS = {
    "column": ("t.csv", "clip;question\na;b", "no column 'video_id'; its columns are 'clip', 'question'"),
    "json column": ("t.json", '[{"video_id": 1}]', "no column 'question'; its columns are 'video_id'"),
    "twice": ("t.csv", "video_id,question,Question\na,b,c", "2 columns named 'question'"),
    "extra cell": ("t.csv", f'title\n{HEADER}a,"b\nc"\na,b, c\n', "line 5: 3 cells under a header of 2"),
    "open quote": ("t.csv", f'{HEADER}a,"b\nc,d\n', "line 2: a quote"),
    "latin-1": ("t.csv", f"{HEADER}a,café".encode("latin-1"), "line 2: this is not UTF-8"),
    "utf-16": ("t.csv", HEADER.encode("utf-16-le"), "line 1: this is not UTF-8"),
    "empty": ("t.csv", "\n\n", "is empty"),
    "workbook": ("t.xlsx", "PK", "is a workbook"),
    "bad json": ("t.jsonl", '{"a": 1}\n\n{"a": }', "line 3: invalid JSON"),
    "no object": ("t.json", '[{"a": 1}, "b"]', "item 2: expected an object"),
    "bad parquet": ("t.parquet", HEADER, "(?i)parquet"),
    "long cell": ("t.csv", HEADER + "a," + "x" * 200_000, "line 2: .*limit of 131,072"),
    "long json cell": ("t.jsonl", json.dumps({"a": "x" * 200_000}), "line 1: .*limit of 131,072"),
    "deep": ("t.jsonl", '{"a": ' + "[" * 30 + "]" * 30 + "}", "line 1: .*limit of 20"),
    "very deep": ("t.json", "[" * 100_000, "line 1: .*limit of 20"),
    "wide": ("t.csv", "video_id,question" + ",x" * 2000, "limit of 1,000"),
    "wide json": ("t.jsonl", "".join(f'{{"k{n}": 1}}\n' for n in range(2000)), "limit of 1,000"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(write, case):
    name, content, message = REFUSALS[case]
    with pytest.raises(VqaPipeError, match=message) as caught:
        cells(write(name, content))
    assert name in str(caught.value)


def test_an_oversized_file_is_refused(write, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_BYTES", 10)
    with pytest.raises(VqaPipeError, match="over the limit of 10 bytes"):
        cells(write("t.csv", HEADER))


def test_a_damaged_table_never_crashes_the_reader(write):
    rng = random.Random(0)
    samples = {"t.csv": f'{HEADER}a,"b, c"\n', "t.json": '[{"video_id": 1, "question": ["a"]}]'}
    for _ in range(500):
        name, text = rng.choice(list(samples.items()))
        characters = list(text)
        for _ in range(3):
            characters[rng.randrange(len(characters))] = rng.choice(["", "sep=", *'",;\n\r[]{}\\'])
        try:
            cells(write(name, "".join(characters)))
        except VqaPipeError as error:
            assert name in str(error)
