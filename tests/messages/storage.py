"""The refusals of `from_dict`: each call, with the type of its error."""

import bootfold as bf

HEADER = {"result": "VarianceResult", "format": 1, "version": "9.0.0"}

REFUSALS = {
    "unread JSON": (lambda: bf.from_dict("{}"), TypeError),
    "some other dict": (lambda: bf.from_dict({"estimate": 1}), ValueError),
    "later format": (lambda: bf.from_dict(HEADER | {"format": 2}), ValueError),
    "unknown format": (lambda: bf.from_dict(HEADER | {"format": "one"}), ValueError),
    "unknown kind": (lambda: bf.from_dict(HEADER | {"result": "bootstrap"}), ValueError),
    "missing key": (lambda: bf.from_dict(HEADER), ValueError),
}
