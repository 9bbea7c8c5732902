"""FastAPI + ONNX Runtime, as it is written with care: async routes, one thread, named fields."""

import os
from operator import attrgetter

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel, create_model

FIELDS = os.environ["FIELDS"].split(",")
Features = create_model("Features", **dict.fromkeys(FIELDS, (float | None, None)))
in_order = attrgetter(*FIELDS)

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
app = FastAPI()


class Case(BaseModel):
    features: Features


class Batch(BaseModel):
    cases: list[Case]


class Answer(BaseModel):
    diagnosis: str
    probability: float


def answers(cases):
    x = np.array([in_order(case.features) for case in cases], dtype=np.float32)
    risks = session.run(["probabilities"], {"X": x})[0][:, 1].tolist()
    return [{"diagnosis": "malignant" if p >= 0.5 else "benign", "probability": p} for p in risks]


@app.post("/predict")
async def predict(case: Case) -> Answer:
    return answers([case])[0]


@app.post("/predict/batch")
async def predict_batch(batch: Batch) -> list[Answer]:
    return answers(batch.cases)
