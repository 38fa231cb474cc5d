"""What `sql` prints."""

import json
import os


def test_json_keeps_numbers_as_numbers_and_has_no_nan(cli):
    query = "SELECT 1.5 AS a, ['inf'::DOUBLE] AS b, 2::HUGEINT AS c, TIMESTAMPTZ '2026-01-02 03:04:05+01' AS d"
    rows = json.loads(cli("sql", query, "--format", "json").stdout)
    assert rows == [{"a": 1.5, "b": [None], "c": 2, "d": "2026-01-02T02:04:05Z"}]


def test_csv_has_no_formulas_and_keeps_negative_numbers(cli):
    query = """SELECT '=1+1' AS "@a", -2 AS b, 'x,"y"' AS c"""
    assert cli("sql", query, "--format", "csv").stdout == '''\'@a,b,c\n'=1+1,-2,"x,""y"""\n'''


def test_an_endless_table_stops_and_says_so(cli):
    assert "first 100,000 rows" in cli("sql", "FROM range(10_000_000_000)", status=2).stderr


def test_a_query_creates_no_data_folder(cli, data):
    assert cli("sql", "SELECT count(*) AS n FROM figure8").stdout.split() == ["n", "─", "0"]
    assert not data.exists()


def test_output_is_utf_8_in_any_locale(cli):
    done = cli("sql", "SELECT chr(233) AS a", "--format", "csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout == "a\né\n"
