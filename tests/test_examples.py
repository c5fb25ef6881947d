"""Every example runs. Each asserts nothing itself, so what it teaches is checked here."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = {
    "01_auto_degree": lambda own: own["loo"].one_se == {"degree": 2},
    "02_flexibility": lambda own: (
        (np.diff(own["ten_fold"].training) <= 0).all() and own["ten_fold"].test.min() > 1
    ),
    "03_decision_boundaries": lambda own: all(
        result.test.min() > own["bayes_error"] - 0.005 for result in own["results"]
    ),
    "04_bias_and_variance": lambda own: (
        own["errors"]["hold-out"].mean()
        > own["errors"]["5-fold"].mean()
        > own["errors"]["leave-one-out"].mean()
    ),
    "05_stepwise": lambda own: own["result"].model.selected_[:2] == ["weight", "year"],
    "06_threshold": lambda own: own["result"].false_negative_rate < 0.1,
    "08_two_assets": lambda own: (
        own["result"].standard_error == pytest.approx(own["truth"].standard_error, rel=0.3)
    ),
    "09_variance": lambda own: (
        np.ptp(own["errors"]["heavy-tailed"][1:]) < np.ptp(own["errors"]["heavy-tailed"][::2]) / 2
    ),
    "10_regression": lambda own: (
        own["rows"].standard_error > 1.1 * own["formula"].standard_errors
    ).all(),
    "11_ab_test": lambda own: (
        own["result"]["lift"].standard_error > 1.2 * own["by_row"].standard_error
    ),
    "12_auc_difference": lambda own: (
        own["result"]["difference"].standard_error < own["result"]["full"].standard_error
    ),
    "13_sharpe_ratio": lambda own: own["blocks"].standard_error > own["rows"].standard_error,
    "14_polars_segments": lambda own: own["saved"]["status"].to_list() == ["ok"] * 6,
    "15_stream": lambda own: own["stream"].result().estimate == pytest.approx(own["spend"].mean()),
    "16_dask": lambda own: (
        own["result"].estimate
        == pytest.approx(own["events"].groupby("country").spend.mean().to_numpy())
    ),
    "17_text_pipeline": lambda own: own["by_author"].estimate > own["by_row"].estimate + 0.1,
    "07_wrong_and_right": lambda own: all(
        wrong < 0.35 < 0.42 < right < 0.58 for wrong, right in own["rates"]
    ),
}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_example_shows_its_lesson(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert LESSONS[path.stem](runpy.run_path(path, run_name="__main__"))
    pyplot.close("all")
