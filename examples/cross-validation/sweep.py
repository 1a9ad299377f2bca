"""A support vector classifier for the iris data, tuned by cross-validation."""

import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC


def score(c: float, gamma: float, fold: int, folds: int) -> float:
    features, species = load_iris(return_X_y=True)
    train, test = list(StratifiedKFold(folds, shuffle=True, random_state=0).split(features, species))[fold]
    return SVC(C=c, gamma=gamma).fit(features[train], species[train]).score(features[test], species[test])


def mean(accuracy: list[float]) -> float:
    return sum(accuracy) / len(accuracy)


def best(points: pd.DataFrame) -> dict:
    row = points.loc[points["mean_accuracy"].idxmax()]
    return {"c": row["c"], "gamma": row["gamma"]}


def refit(c: float, gamma: float) -> SVC:
    return SVC(C=c, gamma=gamma).fit(*load_iris(return_X_y=True))
