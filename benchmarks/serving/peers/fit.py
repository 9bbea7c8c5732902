"""Fits the peers' model in a peer's own environment: mean filling, scaling, logistic regression."""

import json
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

x, is_benign = load_breast_cancer(return_X_y=True)
model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
joblib.dump(model.fit(x, 1 - is_benign), "model.joblib")

if find_spec("skl2onnx"):
    from skl2onnx import to_onnx

    converted = to_onnx(model, x[:1].astype(np.float32), options={"zipmap": False})
    Path("model.onnx").write_bytes(converted.SerializeToString())

if find_spec("mlserver"):
    settings = {
        "name": "wdbc",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    Path("model-settings.json").write_text(json.dumps(settings))
