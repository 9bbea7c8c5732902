"""KServe with no gRPC and no logging of requests."""

import logging

import joblib
import kserve
import numpy as np


class Wdbc(kserve.Model):
    def __init__(self):
        super().__init__("wdbc")
        self.model = joblib.load("model.joblib")
        self.ready = True

    async def predict(self, payload, headers=None):
        x = np.array(payload["instances"], dtype=float)
        return {"predictions": self.model.predict_proba(x).tolist()}


class LoopbackServer(kserve.ModelServer):
    async def _serve(self):
        self._rest_server.config.host = "127.0.0.1"  # KServe has no setting for it.
        await super()._serve()


server = LoopbackServer(enable_grpc=False, enable_latency_logging=False)
logging.disable(logging.INFO)
server.start([Wdbc()])
