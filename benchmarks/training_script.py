"""What a data scientist would write in place of `clinfer train`: the yardstick for its time.

A spline logistic model, on five outer folds that are each calibrated on five inner ones. It fits
no final model, tries no gaps and writes no card.
"""

import sys

import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

if __name__ == "__main__":
    table, jobs = pd.read_csv(sys.argv[1]), int(sys.argv[2])
    labels, patients = table.pop("diagnosis"), table.pop("patient")
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), SplineTransformer()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = CalibratedClassifierCV(make_pipeline(columns, LogisticRegression(max_iter=1000)), cv=5)
    risks = cross_val_predict(
        model, table, labels, groups=patients, cv=GroupKFold(5), n_jobs=jobs, method="predict_proba"
    )
    print(log_loss(labels, risks))
