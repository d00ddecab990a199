import zipfile

import pytest

from LungTextureQuantLib import LungTextureQuantError
from LungTextureQuantLib.io.tables import read_table

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["subject", "age"], ["a", 61]):
        book.active.append(row)
    book.save(path := tmp_path / "table.xlsx")
    return path


def test_a_damaged_byte_anywhere_gives_the_table_or_a_clear_error(workbook):
    content, whole = workbook.read_bytes(), read_table(workbook, ["subject"])
    refusals = 0
    for place in range(0, len(content), 29):
        workbook.write_bytes(content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :])
        try:
            assert read_table(workbook, ["subject"]) == whole
        except LungTextureQuantError as error:
            refusals += "is damaged" in str(error)
    assert refusals > 20


@pytest.mark.parametrize(
    ("old", "new"), [(b"</row>", b""), (b'r="B2"', b'r="B2" s="99"'), (b"<sheetView ", b'<sheetView x="1" ')]
)
def test_a_sheet_that_is_damaged_inside_a_sound_zip(workbook, old, new):
    with zipfile.ZipFile(workbook) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(workbook, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new) if name == SHEET else content)
    with pytest.raises(LungTextureQuantError, match=r"table\.xlsx is damaged"):
        read_table(workbook, ["subject"])
