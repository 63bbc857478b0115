import json

import pandas as pd

from tests.helpers import REFERENCE
from tests.sample import tables

_WHOLE = pd.read_csv(REFERENCE / "validation.csv")
OLD, NEW = _WHOLE[:300], _WHOLE[300:]
FROM_R = json.loads((REFERENCE / "validation.json").read_text())
MODELS = {
    "cox": ("Surv(time, any) ~ a + ns(b, 2) + g", {}),
    "causes": ("Surv(time, status) ~ a + b + g", {"cause": 1}),
}
KINDS = {**tables.KINDS, "times": (tables.KINDS["times"][0], {"horizon": 5})}
