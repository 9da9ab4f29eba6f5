import pytest

from webapp.datasets.models import Item


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("labels.csv", "site,date,stage,gcc\na,2024-03-01,bare,0.4\n", "colours"),
        ("labels.csv", "site,date,stage\na,2024-03-01,bare\n", "colours"),
        ("field/series.csv", "date,gcc\n03/04/2024,0.4\n", "colours"),
        ("labels.csv", "file,date,stage,gcc\na.jpg,2024-03-01,bare,0.4\n", "labels"),
        ("stages.csv", "file,date,stage\na.jpg,2024-03-01,bare\n", "labels"),
    ],
)
def test_a_dated_table_is_data_unless_it_labels_files(ada, work, name, text, kind):
    ada.upload(ada.new_dataset(), {name: text.encode()})
    work()
    assert Item.objects.get().kind == kind
