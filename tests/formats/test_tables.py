"""Workbooks, frames and dicts give the model of the clean CSV file, or name what is wrong."""

import datetime
import enum
import json
import zipfile
from fractions import Fraction as F

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import theory
from theory import InputError, load_model
from theory.formats.tables import workbook
from theory.formats.tables.csv_file import read_csv
from theory.formats.tables.model import from_records, schema_of


def from_csv(text):
    return from_records(read_csv(text, schema_of()))


TITLES = ["state", "action", "next_state", "probability", "reward"]
ROWS = [
    [0, "stay", 0, 1 / 3, 1.125],
    [0, "stay", 1, 2 / 3, 0],
    [0, "go", 1, 1, -0.1],
    [1, "go", 0, 0.25, 1 / 3],
    [1, "go", 2, 0.75, 1500],
]
CLEAN = from_csv(
    "state,action,next_state,probability,reward\n"
    "0,stay,0,1/3,9/8\n0,stay,1,2/3,0\n0,go,1,1,-1/10\n1,go,0,1/4,1/3\n1,go,2,3/4,1500\n"
)


def essence(model):
    return model.states, model.actions, tuple(model.transitions), model.start


@pytest.fixture
def save(tmp_path):
    """Saves the table with its header at A1, then `cells`, then whatever `change` does."""

    def save(change=lambda sheet: None, **cells):
        book = openpyxl.Workbook()
        for row in (TITLES, *ROWS):
            book.active.append(row)
        for address, value in cells.items():
            book.active[address] = value
        change(book.active)
        book.save(tmp_path / "model.xlsx")
        return tmp_path / "model.xlsx"

    return save


@pytest.mark.parametrize(
    "cells",
    [
        {},
        {"D5": "25%", "D6": "0,75", "A2": "0", "C3": " 1 ", "D2": "1/3"},
        {"A2": 0.0, "C3": 1.0, "D2": 0.333333333333333, "D3": 0.666666666666667},
        {"F1": "Comment", "F2": datetime.date(2020, 1, 3), "F3": "#N/A", "F9": "=1+1"},
        {"G2": "gamma", "H2": 0.9, "G3": 2, "H3": 0.5, "I3": 7, "XFD1048576": "far away"},
        {"F1": "done", "F2": False, "F3": 0, "F4": "no"},
    ],
)
def test_cells_as_people_store_them(save, cells):
    assert essence(load_model(save(**cells))) == essence(CLEAN)


def test_a_workbook_with_everything_around_its_table(save):
    def dress(sheet):
        sheet.move_range("A5:E6", rows=2)
        sheet.move_range("A1:E8", rows=3, cols=2)
        sheet["A1"], sheet["I4"], sheet["J4"], sheet["C9"] = "My model", "gamma", 0.9, "Later on"
        sheet["C12"], sheet["F12"], sheet["G12"] = "Total", "=SUM(F5:F11)", 1501
        sheet["C14"], sheet["D14"] = "Written", datetime.date(2020, 1, 3)
        sheet["F10"].number_format = "0%"
        sheet["XFD1000000"].number_format = "0%"
        for merged in ("A1:G1", "C5:C7", "D5:D6"):
            sheet.merge_cells(merged)
        sheet.row_dimensions[6].hidden = True
        sheet.parent.create_sheet("About", 0)["A1"] = "state"
        sheet.parent.copy_worksheet(sheet).sheet_state = "hidden"

    model = load_model(save(dress))
    assert essence(model) == essence(CLEAN)
    assert model.notes[:3] == (
        "read the sheet Sheet, and not: About, Sheet Copy",
        "not read, being outside the table: I4, J4, C9, C12, F12, G12, C14, D14",
        "hidden rows are read too: 6",
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"D2": datetime.date(2027, 1, 3)}, "cell D2 holds a date"),
        ({"C3": datetime.date(2027, 1, 2)}, "cell C3 holds a date.*apostrophe"),
        ({"A4": "#REF!"}, "cell A4 holds the error #REF!"),
        ({"D2": "=1/3"}, "cell D2 holds a formula that was never calculated"),
        ({"F1": "done", "F6": "=C6=2"}, "cell F6 holds a formula"),
        ({f"{column}7": "=A1" for column in "ABCDE"}, "cell A7 holds a formula"),
        ({"A3": None}, "cell A3: the state is missing: an empty cell does not repeat"),
        ({"A8": 2, "B8": "go"}, "cell C8: the next_state is missing"),
        ({"A8": "new", "B8": "go"}, "cell C8: the next_state is missing"),
        ({"D7": 0.5, "E7": 3}, "cell A7: the state is missing"),
        ({"F1": "done", "F3": "maybe"}, "cell F3: terminated must be true or false"),
        ({"F1": "weight"}, "row 1: the column 'weight' is unknown"),
        ({"H1": "state"}, "row 1: two columns give the state"),
        ({"E1": "rewrad"}, "row 1: the column 'rewrad' is unknown"),
        ({"E6": "1.500"}, "row 6: 1.500 is ambiguous"),
        ({"E6": True}, "cell E6: the reward"),
        ({"D6": 75}, "row 5: state 1, action go: the probabilities sum to 75.25"),
        ({"B3": "Stay"}, r"row 3: the action 'Stay' looks like 'stay' \(.*row 2\)"),
        ({"C6": 12345678901234567}, "cell C6 has over 15 digits"),
        ({"G2": 2, "H2": "go", "I2": 0, "J2": 1, "K2": 5}, "cell G2 begins what looks like a row"),
        ({"A7": "1,stay,1,1,-5"}, "cell A7 begins what looks like a row"),
        ({"A7": "# 1", "B7": "stay", "C7": 1, "D7": 1, "E7": 5}, "cell A7 .* behind a #"),
        ({"A4": '"'}, "cell A4: .* a ditto mark"),
        ({"G1": "start", "G2": 1}, "cell G1 may belong to a column of the table, or to a note"),
        ({"G1": "Terminal?", "G6": 1}, "cell G1 may belong to a column"),
        ({"G1": "done", "G6": True}, "cell G1 may belong to a column"),
        ({"G2": False, "G6": True}, "cell G6 may belong to a column"),
        ({"F6": "TRUE"}, "cell F6 may belong to a column"),
        ({"A4": "-"}, "cell A4: the state - may be a ditto mark"),
        ({"B5": "–", "B6": "–"}, "cell B5: the action – may be a ditto mark"),
        ({"A7": "Total", "B7": "all", "C7": "all", "D7": 1, "E7": 9}, "cell A7: .* row of totals"),
        ({"F1": "done", "F6": False}, "cell F6: the episode does not end here"),
    ],
)
def test_a_workbook_is_refused_by_its_cell(save, cells, message):
    with pytest.raises(InputError, match=message):
        load_model(save(**cells))


def test_a_row_that_is_struck_through_is_refused(save):
    def strike(address, on=True):
        return lambda sheet: setattr(sheet[address], "font", openpyxl.styles.Font(strike=on))

    with pytest.raises(InputError, match="cell B4 is struck through"):
        load_model(save(strike("B4")))
    for harmless in (strike("B4", on=False), strike("H4")):
        assert essence(load_model(save(harmless, H4="old"))) == essence(CLEAN)


def test_a_header_of_two_rows(save):
    def group(sheet):
        sheet.insert_rows(1)
        sheet.move_range("A2:B2", rows=-1)
        sheet["C1"] = "Outcome"
        for merged in ("A1:A2", "B1:B2", "C1:E1"):
            sheet.merge_cells(merged)

    assert essence(load_model(save(group))) == essence(CLEAN)


def test_a_row_above_the_header_is_no_title(save):
    def sort(sheet):
        sheet.insert_rows(1)
        sheet.move_range("A7:E7", rows=-6)

    with pytest.raises(InputError, match="row 1: this looks like a row"):
        load_model(save(sort))


def test_a_formula_counts_only_with_its_value(tmp_path):
    def write(**value):
        with xlsxwriter.Workbook(tmp_path / "model.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate((TITLES, *ROWS)):
                sheet.write_row(number, 0, row)
            sheet.write_formula("E5", "=1/3", **value)
        return tmp_path / "model.xlsx"

    assert essence(load_model(write(value=1 / 3))) == essence(CLEAN)
    with pytest.raises(InputError, match="cell E5 holds a formula that was never calculated"):
        load_model(write())  # XlsxWriter stores a 0.


def test_a_calculated_zero_is_zero(save, tmp_path):
    with zipfile.ZipFile(save(E3="=1-1")) as old, zipfile.ZipFile(tmp_path / "x.xlsm", "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b'fullCalcOnLoad="1"', b"")
            new.writestr(name, xml.replace(b"<v />", b"<v/>").replace(b"<v/>", b"<v>0</v>"))
    assert essence(load_model(tmp_path / "x.xlsm")) == essence(CLEAN)


def test_one_of_several_tables_is_chosen_by_name(save):
    def copy(sheet):
        other = sheet.parent.copy_worksheet(sheet)
        other.title, other["E6"] = "2027", 7

    path = save(copy)
    with pytest.raises(InputError, match=r"several sheets hold a table.* one of Sheet, 2027"):
        load_model(path)
    with pytest.raises(InputError, match=r"no sheet .* one of Sheet, 2027"):
        load_model(path, kw={"sheet": "Other"})
    assert load_model(path, kw={"sheet": 2027}).transitions[1][1][1].reward == 7


def test_files_that_are_no_small_workbook(save, tmp_path, monkeypatch):
    path = save()
    (tmp_path / "cut.xlsx").write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "cut.xlsx")
    with pytest.raises(InputError, match="there is no file"):
        load_model(tmp_path / "absent.xlsx")
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 2 * path.stat().st_size)
    with pytest.raises(InputError, match="once unpacked"):
        load_model(path)


def pandas_frame():
    return pd.DataFrame(ROWS, columns=TITLES)


def polars_frame():
    return pl.DataFrame(ROWS, schema=TITLES, orient="row")


FRAMES = {
    "pandas": pandas_frame,
    "index": lambda: pandas_frame().set_index(["state", "action"]),
    "index and column": lambda: pandas_frame().set_index("state", drop=False),
    "empty row": lambda: pandas_frame().reindex([0, 1, 9, 2, 3, 4]),
    "nullable": lambda: pandas_frame().convert_dtypes().reindex([0, 1, 9, 2, 3, 4]),
    "categorical": lambda: pandas_frame().astype("category"),
    "float32": lambda: pandas_frame().astype(dict.fromkeys(("state", *TITLES[3:]), "float32")),
    "Float32": lambda: pandas_frame().astype({"reward": "Float32"}),
    "text": lambda: pandas_frame().astype(str),
    "bytes": lambda: pandas_frame().assign(action=[row[1].encode() for row in ROWS]),
    "flags": lambda: pandas_frame().assign(done=[False, 0, pd.NA, np.nan, None]),
    "polars": polars_frame,
    "lazy": lambda: polars_frame().lazy().with_row_index(),
    "polars types": lambda: polars_frame().cast(
        {"action": pl.Categorical, "probability": pl.Float32, "reward": pl.Float32}
    ),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_its_table(name):
    assert essence(load_model(FRAMES[name]())) == essence(CLEAN)


def thirds():
    return pd.DataFrame([[0, "go", 2 / 3, 1, 1], [2 / 3, "go", 0, 1, 0]], columns=TITLES)


def test_a_dash_or_a_total_may_be_a_real_name():
    rows = "a,+,-,1,0\na,-,Total,1,0\n-,+,a,1,1\nTotal,+,a,1,2\n"
    model = from_csv(",".join(TITLES) + "\n" + rows)
    assert (set(model.states), model.actions) == ({"a", "-", "Total"}, ("+", "-"))
    nested = {0: {"go": [(1, 0, 0, False)], "-": [(1, 0, 1, False)]}}
    assert set(load_model(nested).actions) == {"go", "-"}
    assert len(load_model(thirds().astype({"state": "f4", "next_state": "f4"})).states) == 2


def test_an_index_beside_numbers_begins_no_row(tmp_path):
    frame = pd.DataFrame([[0, 0, 2, 1, 0], [1, 0, 0, 1, 0], [0, 1, 1, 1, 3]], columns=TITLES)
    frame.to_excel(tmp_path / "model.xlsx")
    assert essence(load_model(tmp_path / "model.xlsx")) == essence(load_model(frame))


def test_a_frame_that_pandas_saved_with_its_index(tmp_path):
    for frame in (pandas_frame(), pandas_frame().set_index(["state", "action"])):
        frame.to_excel(tmp_path / "model.xlsx")
        assert essence(load_model(tmp_path / "model.xlsx")) == essence(CLEAN)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pandas_frame().replace(1500, np.nan)[3:], "row 1: the reward is"),
        (lambda: pandas_frame().replace(1500, np.inf), "row 4: the reward"),
        (lambda: pandas_frame().rename_axis("scenario"), "the column 'scenario' is unknown"),
        (lambda: pandas_frame().rename(columns={"reward": "cost"}), "needs `minimize`"),
        (lambda: pandas_frame()[:0], "no rows"),
        (lambda: thirds().astype({"state": "float32"}), "looks like '0.6666667'"),
        (lambda: thirds().astype({"next_state": "float32"}), "'0.6666667' looks like"),
        (lambda: pandas_frame().to_dict(), "must list"),
        (lambda: pandas_frame().to_dict("records"), "must list"),
        (lambda: pandas_frame().to_dict("list"), "the array 'state' is unknown"),
        (lambda: pd.concat({"a": pandas_frame()}, axis=1), "the column .* is unknown"),
        (lambda: polars_frame().with_columns(pl.col("state").shift()), "row 0: the state is"),
        (lambda: polars_frame().lazy().select("absent"), "cannot collect the frame"),
    ],
)
def test_a_frame_is_refused_by_its_row(make, message):
    with pytest.raises(InputError, match=message):
        load_model(make())


def nested(state=lambda number: number, number=lambda value: value):
    table = {state(2): {}}
    for source, action, to, chance, reward in ROWS:
        outcome = (number(chance), state(to), number(reward), None if to == 2 else False)
        table.setdefault(state(source), {}).setdefault(action, []).append(outcome)
    return table


@pytest.mark.parametrize(
    "table",
    [nested(), nested(np.int64, np.float32), nested(float, str), json.loads(json.dumps(nested()))],
)
def test_a_dict_is_its_table(table):
    assert essence(load_model(table)) == essence(CLEAN)


def test_states_of_any_kind_and_lists_for_dicts():
    cells = load_model(nested(lambda number: (np.int64(number), 0.0)))
    assert (cells.states, cells.transitions) == (("(0, 0)", "(1, 0)", "(2, 0)"), CLEAN.transitions)
    room = enum.IntEnum("Room", "hall porch", start=0)
    table = {room.hall: [[(1, 1, 0, False)]], room.porch: [[(1, None, 5, np.True_)]]}
    assert load_model(table).states == ("hall", "porch")
    listed = load_model([[[(1.0, 1, 0, False)]], [[(1.0, 0, 5, True)]]])
    assert listed.transitions[1] == {0: ((1, None, 5, 0),)}
    assert load_model([[[(1, 0, 5, 1)]]]).transitions[0] == {0: ((1, None, 5, 0),)}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
def test_gymnasiums_dict_has_the_environments_transitions(name):
    env = pytest.importorskip("gymnasium").make(name)
    assert load_model(env.unwrapped.P).transitions == load_model(env).transitions


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({0: {0: [(1, 0)]}}, r"P\[0\]\[0\] must list \(probability"),
        ({"a": {"go": (1, "a", 1, False)}}, r"P\['a'\]\['go'\] must list"),
        ({"a": {"go": [(1, "b", 1, False)]}}, r"P\['a'\]\['go'\]\[0\]: .* b has no outcomes"),
        ({0: {0: [(1, 0, False, 5)]}}, "terminated must be true or false"),
        ({0: {0: [(F(1, 2), 0, 1, False)]}}, r"P\[0\]\[0\]\[0\]: .* sum to 0.5"),
        ({1: {}, "1": {}}, "the keys 1 and '1'"),
        ({0: {0: [(1, 1, 1, False)]}, 1: {}}, "the episode does not end here"),
        ({0: 3}, r"P\[0\] must be a dict or a list"),
        ({0: {}}, "no outcomes"),
    ],
)
def test_a_dict_is_refused_by_its_entry(table, message):
    with pytest.raises(InputError, match=message):
        load_model(table)


def test_questions_take_frames_and_dicts():
    answer = theory.regions(CLEAN).headline()
    for source in (pandas_frame(), polars_frame(), nested()):
        assert theory.regions(source).headline() == answer
