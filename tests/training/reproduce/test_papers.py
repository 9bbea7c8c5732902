import re
import sys

import pytest
from matplotlib.image import imread

from models.errors import ClinferError
from tests.support.data import data_file, public
from tests.support.server import clinfer
from training.data.downloads import CYTOLOGY, KIM, MAMMOGRAPHY, WPBC
from training.evaluation.cross_validation import Protocol
from training.reproduce.engine import Bench
from training.reproduce.papers import centroid, h_svm, kmeans_knn
from training.reproduce.report import percent
from training.reproduce.results import accuracy
from training.reproduce.run import run_reproduction

BENCH = Bench(Protocol(folds=2, repeats=1), jobs=1)


def rows_of(markdown):
    """Each table row's cells by its first; of rows with one name, the last."""
    rows = [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("|")]
    return {name: cells for name, *cells in rows}


def first_number(cell):
    return float(cell.split()[0])


def written(paper, folder):
    run_reproduction([paper], BENCH, folder)
    markdown = (folder / f"{paper}.md").read_text()
    (image,) = re.findall(r"!\[.+\]\((.+)\)", markdown)
    assert imread(folder / image).std() > 0.05
    assert not re.search(r"\b(nan|undefined)\b", markdown)
    return rows_of(markdown)


@pytest.fixture
def _wisconsin():
    data_file(CYTOLOGY.name)
    data_file(WPBC.name)


@pytest.mark.usefixtures("_wisconsin")
def test_one_split_gives_the_papers_wpbc_column_exactly():
    wpbc = centroid.cohorts(BENCH)[-1]
    results = BENCH.compare("", wpbc.data, wpbc.last_rows(0), centroid.UNSCALED)
    measured = [percent(result.mean(accuracy), 2) for result in results.values()]
    assert measured == ["59.32", "59.32", "76.27"]


@pytest.mark.usefixtures("_wisconsin")
def test_centroid(tmp_path):
    wpbc = written("centroid", tmp_path)
    assert wpbc["Cosine, unscaled"][:2] == ["76.27", "76.27"]
    assert wpbc["Commonest class"][:2] == ["-", "79.66"]
    assert wpbc["C4.5"][0] == "64.74"


def test_h_svm(tmp_path, monkeypatch):
    # An SVM on unscaled fields takes a second a fit on all the rows.
    some = public("breast-nuclei").rows(slice(170))
    monkeypatch.setattr(h_svm, "load_public", lambda *_: some)
    rows = written("h-svm", tmp_path)
    assert first_number(rows["H-SVM, 10 + 5 patterns"][2]) > 85
    for name in ("benign", "malignant"):
        _, at_published, _, _, least = rows[name]
        assert float(least) <= float(at_published)


def test_kmeans_knn(tmp_path):
    pytest.importorskip("xgboost")
    data_file(MAMMOGRAPHY.name)
    rows = written("kmeans-knn-svm", tmp_path)
    crossings = [cells for name, cells in rows.items() if " + " in name][1:]
    assert len(crossings) == 8 * 4 + 1
    assert all(72 < first_number(cells[1]) < 90 for cells in crossings)


def test_without_xgboost_its_rows_say_so_and_the_rest_runs(tmp_path, monkeypatch):
    data_file(MAMMOGRAPHY.name)
    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.setattr(kmeans_knn, "IMPUTERS", dict([*kmeans_knn.IMPUTERS.items()][:2]))
    rows = written("kmeans-knn-svm", tmp_path)
    assert rows["Mean + XGBoost"][1] == rows["Unfilled + XGBoost"][1] == "needs XGBoost"
    assert first_number(rows["Mean + SVM"][1]) > 72


def test_kmeans_tree(tmp_path):
    data_file(KIM.name)
    rows = written("kmeans-tree", tmp_path)
    against_diagnosis = rows["K-means tree, cluster's commonest class"]
    assert first_number(rows["K-means tree"][1]) > first_number(against_diagnosis[1]) > 75


def test_fish_forest(tmp_path):
    rows = written("fish-forest", tmp_path)
    assert rows["Weighted SMOTE"] == rows["Fish forest, 18 trees of depth 9"]
    assert first_number(rows["Random undersampling"][2]) > 88
    assert [rows[search][0] for search in ("Swarm", "Grid", "Random")] == ["81"] * 3


def test_a_paper_without_data_fails_the_command_but_not_the_other_papers(tmp_path):
    (tmp_path / MAMMOGRAPHY.name).write_text("an edited copy")
    (tmp_path / KIM.name).symlink_to(data_file(KIM.name))
    run = clinfer(
        *("reproduce", "--paper", "kmeans-knn-svm", "--paper", "kmeans-tree", "--jobs", 2),
        *("--folds", 2, "--repeats", 1, "--data-dir", tmp_path, "--out", tmp_path / "new"),
    )
    assert run.returncode == 1
    assert "kmeans-knn-svm was not run" in run.stderr
    assert "Diagnosis, CV" in run.stderr
    assert "Warning" not in run.stderr
    assert "Against the diagnosis" in run.stdout
    assert [path.name for path in (tmp_path / "new").glob("*.md")] == ["kmeans-tree.md"]


def test_an_unknown_paper_lists_the_known_ones():
    with pytest.raises(ClinferError, match="Use one of: centroid, h-svm,"):
        run_reproduction(["centroid", "centroids"], BENCH, None)
