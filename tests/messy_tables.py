"""A table of customers as a spreadsheet might save it, with all that trips a plain reader."""

import numpy as np
import pandas as pd


def customers(rows, seed, first_id=1000):
    """Any of Exited, Tier and Spend can be the label."""
    random = np.random.default_rng(seed)
    age, balance = random.integers(18, 80, rows), random.gamma(2, 30_000, rows).round(2)
    town = random.choice(["Ayr", "Ely", "Rye", "Wick"], rows)
    risk = (age - 45) / 12 + 1.5 * (town == "Rye") - balance / 1e5 + random.normal(0, 0.8, rows)
    frame = pd.DataFrame(
        {
            "CustomerId": first_id + random.permutation(rows),
            "Email": [f"person{seed}.{at}@example.org" for at in range(rows)],
            "Town": np.where(random.random(rows) < 0.1, np.char.upper(town), town),
            "Age": age.astype(object),
            "Balance": [f"${amount:,.2f}" for amount in balance],
            "Exited": np.where(risk > 0, "yes", "no"),
            "Tier": np.array(["bronze", "gold", "silver"])[np.digitize(risk, [-1, 1])],
            "Spend": (20 + 5 * risk).round(2),
        }
    )
    frame.loc[random.random(rows) < 0.1, "Age"] = "?"
    frame.loc[random.random(rows) < 0.1, "Town"] = ""
    return frame


def write_customers(label, separator=","):
    """train.csv and test.csv, in the working folder. The test rows have a new town."""
    unused = [name for name in ("Exited", "Tier", "Spend") if name != label]
    training, test = customers(150, 0), customers(80, 1, first_id=5000)
    test.loc[:2, "Town"] = "Looe"
    for name, frame in (("train.csv", training), ("test.csv", test)):
        frame.drop(columns=unused).to_csv(name, sep=separator, index=False)
    return test


PROBLEMS = {
    "c_svc": ("Exited", "--class-weight yes=2"),
    "several": ("Tier", "--kernel linear"),
    "grouped": ("Tier", "--positive gold --positive silver --drop Balance"),
    "nu_svc": ("Tier", "--formulation nu_svc --nu 0.4"),
    "epsilon_svr": ("Spend", "--formulation epsilon_svr -C 10 --epsilon 1"),
    "nu_svr": ("Spend", "--formulation nu_svr -C 10 --kernel poly --coef0 1"),
    "one_class": ("Exited", "--formulation one_class --nu 0.3"),
}
"""The label and the other options of each kind of problem on these tables."""
