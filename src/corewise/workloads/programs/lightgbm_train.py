import lightgbm

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import labelled_rows

settings = {"num_threads": 1, "num_leaves": 127, "force_row_wise": True, "verbose": -1}
booster = lightgbm.Booster(settings, lightgbm.Dataset(*labelled_rows(500_000, 16), params=settings))
booster.update()
begin()
for _ in range(50):
    booster.update()
