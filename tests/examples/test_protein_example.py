from itertools import product

import numpy as np
import pandas as pd

from examples import protein


def test_the_example_finds_the_peak_of_an_additive_landscape(tmp_path, monkeypatch, capsys):
    variants = list(product("ACDEFGH", repeat=4))
    effects = dict(zip("ACDEFGH", np.linspace(0, 1, 7) ** 2, strict=True))
    table = pd.DataFrame(dict.fromkeys(protein.NOT_FEATURES, range(len(variants))))
    table["Variants"] = ["".join(variant) for variant in variants]
    table["Fitness"] = [sum(map(effects.get, variant)) for variant in variants]
    table.to_csv(tmp_path / "gb1_mutants.csv.gz", index=False)
    monkeypatch.setattr("sys.argv", ["protein.py", str(tmp_path), "--repeats", "2"])
    protein.main()
    means = {
        row.split()[0]: float(row.split()[1]) for row in capsys.readouterr().out.splitlines()[-2:]
    }
    assert means["random"] < means["upper_confidence"] == 4
