"""BentoML with one worker, an async route, and no metrics or access log."""

import bentoml
import joblib
import numpy as np


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Wdbc:
    def __init__(self):
        self.model = joblib.load("model.joblib")

    @bentoml.api
    async def predict(self, instances: list[list[float | None]]) -> list[list[float]]:
        return self.model.predict_proba(np.array(instances, dtype=float)).tolist()
