from tests.support.data import data_file
from tests.support.server import clinfer, serving
from tests.support.tables import rows_of


def test_a_headerless_table_becomes_a_served_task_with_no_code(tmp_path):
    data, task, models = data_file("dermatology.data"), tmp_path / "skin.toml", tmp_path / "models"
    init = ["task", "init", data, "--label", "35", "--name", "skin", "--out", task]
    assert "34 numeric" in clinfer(*init).stdout
    assert "--overwrite" in clinfer(*init).stderr
    trained = clinfer("train", task, "--data", data, "--out", models, "--jobs", "1")
    assert trained.returncode == 0, trained.stderr
    with serving(tmp_path, "--models", models) as server:
        example = server.client.get("/tasks/skin").json()["example"]
        answer = server.client.post("/predict", json={"task": "skin", "features": example}).json()
        assert list(answer["probabilities"]) == list("123456")
        lines = [line.rpartition(",") for line in data.read_text().split()]
        unlabelled = "\n".join(line[0] for line in lines)
        rows = rows_of(server.client.post("/predict/file?task=skin", content=unlabelled).text)
    assert sum(row["class"] == line[2] for row, line in zip(rows, lines, strict=True)) > 0.95 * 366
