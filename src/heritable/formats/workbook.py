"""An Excel workbook, as the text of a CSV file."""

import csv
import io
import zipfile
from pathlib import Path


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx" and zipfile.is_zipfile(path)


def first_sheet(path: Path) -> str:
    """Each row takes one line, so that a message's line is the row that Excel shows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = workbook.get_sheet_by_index(0, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(str(error)) from None
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, float):  # as are all of Excel's numbers
        return repr(value).removesuffix(".0")
    return " ".join(str(value).splitlines())
