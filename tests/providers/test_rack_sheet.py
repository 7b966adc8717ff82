import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import rack_sheet

HEADING = "name,bmc_address,mac,role,rack\n"
CLEAN = HEADING + "ctl,192.0.2.1,0c:42:a1:00:00:0a,controller+login,r1\ngpu01,192.0.2.2,0c:42:a1:00:00:0b,gpu,r1\n"
MACS = [
    "0C:42:A1:00:00:{}",
    "0c-42-a1-00-00-{}",
    "0c42.a100.00{}",
    "0C42A10000{}",
    "c:42:a1:0:0:{}",
    "0c 42 a1 00 00 {}",
]


@given(
    st.sampled_from([",", ";", "\t", ", "]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], ["Säle 3, rack plan"], ["sep=;"], ["", "Plan", ""]]),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from(MACS),
    st.sampled_from(["{}", '"{}"', "{} "]),
    st.permutations(range(6)),
)
def test_a_sheet_as_spreadsheets_save_it_reads_like_a_clean_one(
    delimiter, encoding, end, title, case, mac, cell, order
):
    rows = [
        [*map(case, ["host name", "BMC address", "MAC", "role"]), "rack", "Notes"],
        [case("ctl"), "192.0.2.1", mac.format("0a"), case("login + controller"), "r1", "new"],
        [""] * 6,
        [case("gpu01"), "192.0.2.2", mac.format("0b"), case("gpu"), "r1", ""],
    ]
    lines = [*title, *(delimiter.join(cell.format(row[index]) for index in order) for row in rows), ""]
    assert rack_sheet.parse(end.join(lines).encode(encoding)) == rack_sheet.parse(CLEAN.encode())


def test_a_clean_sheet():
    assert rack_sheet.parse(CLEAN.encode())[0] == {
        "name": "ctl",
        "bmc_address": "192.0.2.1",
        "mac": "0c:42:a1:00:00:0a",
        "roles": ["slurm_controller", "slurm_login"],
        "rack": "r1",
        "addresses": {},
    }


def test_addresses_come_only_from_the_columns_that_are_asked_for():
    sheet = "name,role,IP (Data),Storage IP,IP\na,gpu,192.0.2.7/24, 2001:DB8::7 ,tbd\nb,gpu,192.0.2.8\n"
    rows = rack_sheet.parse(sheet.encode(), ["ip_data", "storage-ip"])
    assert [row["addresses"] for row in rows] == [
        {"ip_data": "192.0.2.7", "storage-ip": "2001:db8::7"},
        {"ip_data": "192.0.2.8"},
    ]
    with pytest.raises(Refusal) as refusal:
        rack_sheet.parse(f"{sheet}c,gpu,192.0.2.8\nd,gpu,192168100200\n".encode(), ["ip_data"])
    assert "line 4: the address 192.0.2.8 is also on line 3" in str(refusal.value)
    assert "line 5: '192168100200' is no IP address" in str(refusal.value)


def test_every_bad_row_is_named_by_its_line():
    bad = {
        "GPU01,,,gpu": "the name gpu01 is also on line 4",
        "a,192.0.2.2,,gpu": "the BMC address 192.0.2.2 is also on line 4",
        "b,,0C42A100000B,gpu": "the MAC 0c:42:a1:00:00:0b is also on line 4",
        "c,,1.23457E+11,gpu": "'1.23457E+11' is no MAC",
        "d,192.0.2.300,,gpu": "'192.0.2.300' is no BMC address",
        "e,,,gpus": "'gpus' is no role. Did you mean gpu?",
        "f,,,": "it has no role",
        "g 1,,,gpu": "'g 1' is no host name",
        "h,,,controller,login,r1": "it has more cells",
    }
    with pytest.raises(Refusal) as refusal:
        rack_sheet.parse(("Title\n" + CLEAN + "\n" + "\n".join(bad)).encode())
    for line, cause in enumerate(bad.values(), 6):
        assert f"line {line}: {cause}" in str(refusal.value)


@given(st.one_of(st.binary(max_size=200), st.text(max_size=80).map(lambda text: (HEADING + text).encode())))
def test_anything_else_is_read_or_refused(data):
    try:
        assert rack_sheet.parse(data)
    except Refusal as error:
        assert "rack sheet" in str(error)


def names(*lines):
    return [row["name"] for row in rack_sheet.parse("\n".join([*lines, ""]).encode())]


@pytest.mark.parametrize("column", ["notes", "rack"])
@pytest.mark.parametrize("last", ["ok", '21"', '"21 inch', '"ok"'])
def test_a_stray_quote_swallows_no_row(column, last):
    with pytest.raises(Refusal, match="a quote on line 2 is not closed"):
        names(f"name,role,{column}", 'gpu01,gpu,"19 inch', "gpu02,gpu,ok", f"gpu03,gpu,{last}")


def test_a_note_may_have_several_lines_or_an_inch_mark():
    lines = ['gpu01,gpu,"new board,', 'in March"', 'gpu02,gpu,19" rails', 'gpu03,gpu,"spare" ']
    assert names("name,role,notes", *lines) == ["gpu01", "gpu02", "gpu03"]


@pytest.mark.parametrize("column", ["Slot", "rack"])
def test_a_numbered_row_is_no_comment(column):
    assert names(f"{column},name,role", "# the first rack", "#2,gpu02,gpu", "#3,gpu03,gpu") == ["gpu02", "gpu03"]
    with pytest.raises(Refusal, match="line 3 begins with '#2', and may be a machine or a comment"):
        names(f"{column},name,role", "1,gpu01,gpu", "#2,gpu02,gpu")
    assert names(f"{column},name,role", "r1,gpu01,gpu", "#r1,gpu02,gpu") == ["gpu01"]
    assert names(f"name,role,{column}", "gpu01,gpu,#1", "#gpu02,gpu,#2") == ["gpu01"]
