import pytest


@pytest.fixture
def model(catalog):
    return catalog.model("glaucoma")
