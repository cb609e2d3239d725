"""Every estimator keeps scikit-learn's conventions and works inside its tools."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from tests.faults.estimators import MAIN, REGRESSORS, answers, each, made, target
from tests.gpcore.interface.problems import FRAME, A, B, X

CANNOT_PASS = {"check_sample_weight_equivalence_on_dense_data": "a search magnifies differences in rounding"}


@each([*MAIN, "laser-tree"])
@pytest.mark.filterwarnings("ignore")
def test_the_estimator_checks(form):
    model = made(form)
    estimator_checks.check_estimator(model, expected_failed_checks=CANNOT_PASS)
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, model)


@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_the_checks_of_a_transformers_output(check):
    getattr(estimator_checks, check)("LaSERTransformer", made("transformer"))


@each(MAIN)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_names_pass_through_a_pipeline(form, library):
    frame, model = FRAME if library == "pandas" else pl.DataFrame({"a": A, "b": B}), made(form)
    pipeline = make_pipeline(StandardScaler().set_output(transform=library), model).fit(frame, target(model))
    assert list(model.feature_names_in_) == ["a", "b"] and np.isfinite(answers(pipeline, frame)).all()


@each(MAIN)
def test_threads_inside_a_parallel_grid_search(form):
    def likeness(model, X, y):
        return abs(np.corrcoef(answers(model, X).reshape(len(X), -1)[:, 0], y)[0, 1])

    model = made(
        form, n_jobs=2, operators=["mul", "div"], **{"passthrough": False} if form == "classifier" else {}
    )
    search = GridSearchCV(model, {"max_size": [5, 9]}, scoring=likeness, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(FRAME, target(model, A / B)).best_score_ > 0.75


@each([form for form in MAIN if form in REGRESSORS])
def test_several_targets(form):
    targets = np.c_[A / B, A * B]
    model = MultiOutputRegressor(made(form, operators=["mul", "div"])).fit(X, targets)
    assert model.score(X, targets) > 0.999
