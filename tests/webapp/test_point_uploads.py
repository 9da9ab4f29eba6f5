from tests.servers import picture

LINKS = "10;20;487001;4420898\n900;20;487090;4420898\n10;700;487001;4420830\n"


def test_tables_of_points_are_not_taken_for_labels(ada, work):
    dataset = ada.new_dataset()
    files = {
        "a.png": picture(),
        "links.txt": LINKS.encode(),
        "pafta/noktalar.csv": f"x;y;Sağa;Yukarı\n{LINKS}".encode("cp1254"),
        "probes.csv": b"x,y\n1,2\n",
        "broken.csv": f"x;y;easting;northing\n{LINKS}1;2;3;\n".encode(),
        "photos.csv": b"file,label,lat,lon\na.png,bare,39.9,32.8\n",
    }
    ada.upload(dataset, files)
    work()
    kinds = {item["name"]: item["kind"] for item in ada.call("get", "items/")["results"]}
    assert [kinds[name] for name in ("links.txt", "pafta/noktalar.csv", "probes.csv")] == [
        "points"
    ] * 3
    assert kinds.get("photos.csv", "labels") == "labels"
    assert not ada.call("get", f"datasets/{dataset['id']}/")["label_error"]
    (rejected,) = ada.call("get", f"datasets/{dataset['id']}/rejections/")["results"]
    assert "broken.csv, line 5: one coordinate of a pair is missing" in rejected["reason"]
