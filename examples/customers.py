"""Write the tutorial's `customers.csv`. The customers are made up.

python examples/customers.py
"""

import numpy as np
import pandas as pd

ROWS = 2000

generator = np.random.default_rng(0)
table = pd.DataFrame(
    {
        "customer_id": [f"C{number:05}" for number in range(ROWS)],
        "plan": generator.choice(["basic", "family", "business"], ROWS),
        "months": generator.integers(1, 60, ROWS),
        "monthly_bill": generator.normal(50, 12, ROWS).round(2),
        "support_calls": generator.poisson(2, ROWS),
    }
)
discontent = table.support_calls + table.monthly_bill / 10 - table.months / 10
discontent += 2 * (table.plan == "basic") + generator.normal(0, 0.5, ROWS)
table["churned"] = np.where(discontent > 6.5, "yes", "no")
table.to_csv("customers.csv", index=False)
