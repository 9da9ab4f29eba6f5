import io
import random

import openpyxl
import pytest

from ml.core.items import Item


@pytest.fixture
def item(tmp_path):
    """Makes an item whose path, as on the server, says nothing about the file."""

    def make(content, name="file"):
        path = tmp_path / str(len(made))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        made.append(path)
        return Item.from_path(path, name)

    made = []
    return make


@pytest.fixture
def xlsx():
    def make(sheets, edit=lambda book: None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        edit(book)
        file = io.BytesIO()
        book.save(file)
        return file.getvalue()

    return make


@pytest.fixture
def mutations():
    def mutate(data, count):
        chance = random.Random(0)
        for _ in range(count):
            changed = bytearray(data)
            for _ in range(chance.randint(1, 4)):
                reach = chance.choice([min(200, len(data)), len(data)])
                changed[chance.randrange(reach)] = chance.randrange(256)
            yield bytes(changed[: chance.choice([None, None, chance.randrange(len(data))])])

    return mutate
