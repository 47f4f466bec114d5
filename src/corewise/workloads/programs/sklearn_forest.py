from sklearn.ensemble import ExtraTreesRegressor

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import labelled_rows

rows, labels = labelled_rows(60_000, 8)
forest = ExtraTreesRegressor(5, max_features=2, random_state=1).fit(rows, labels)
forest.predict(rows[:10])
begin()
for _ in range(50):
    forest.predict(rows[:20_000] * 0.99)
    rows = rows[::-1] * 0.99 + 0.005
