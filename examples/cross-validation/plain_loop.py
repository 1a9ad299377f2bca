"""The same sweep as a loop, with scikit-learn's own cross-validation. It checks the workflow's results."""

import pickle
from itertools import product
from math import isclose
from pathlib import Path

from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.svm import SVC

import horus_compile

features, species = load_iris(return_X_y=True)
folds = StratifiedKFold(5, shuffle=True, random_state=0)
means = {
    (c, gamma): cross_val_score(SVC(C=c, gamma=gamma), features, species, cv=folds).mean()
    for c, gamma in product([0.1, 1, 10], [0.01, 0.1, 1])
}

rows = horus_compile.results("workflow.horus", "mean")
assert [(row["c"], row["gamma"]) for row in rows] == list(means)
assert all(isclose(row["mean_accuracy"], means[row["c"], row["gamma"]]) for row in rows)

model = pickle.loads(Path("results/model.pkl").read_bytes())
assert isclose(means[model.C, model.gamma], max(means.values()))
assert (model.predict(features) == SVC(C=model.C, gamma=model.gamma).fit(features, species).predict(features)).all()
print(f"the workflow agrees with the loop: C={model.C:g}, gamma={model.gamma:g}")
