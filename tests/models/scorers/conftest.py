import numpy as np
import pytest

from models.inference.encoding import Layout, Legend, Scaler
from models.tasks.field import Field


@pytest.fixture
def legend():
    """Columns: md (mean -4, SD 2), age (mean 60, SD 10), and ght's two categories."""
    fields = [
        Field(name="md", label="MD", unit="dB", min=-40, max=4),
        Field(name="age", label="Age", min=0, max=120, whole=True),
        Field(name="ght", label="GHT", categories={"within": [], "outside": []}),
    ]
    scaler = Scaler(mean=np.array([-4, 60, 0.5, 0.5]), scale=np.array([2, 10, 0.5, 0.5]))
    return Legend(["healthy", "glaucoma"], fields, Layout.of(fields), scaler)
