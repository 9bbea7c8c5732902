import pickle
from dataclasses import replace

import orjson

from models.errors import Fault


def test_json_has_only_the_keys_that_apply():
    plain = Fault(None, "code", "Mend it.")
    placed = pickle.loads(pickle.dumps(replace(plain, row=7, fields=("iop",))))
    keys = {"field": None, "code": "code", "message": "Mend it."}
    assert orjson.loads(orjson.dumps(plain)) == keys
    assert orjson.loads(orjson.dumps(placed)) == keys | {"row": 7, "fields": ["iop"]}
    assert (plain.row, placed.option) == (None, None)
