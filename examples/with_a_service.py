"""Upload a table to a running service (`askwell serve`), compare strategies, read the results."""

from sklearn.datasets import load_wine

import askwell

with askwell.Client() as client:
    wines = client.upload(load_wine(as_frame=True).frame, name="wines", label="target")
    spec = {"datasets": [wines["id"]], "strategies": ["random", "margin"], "budget": 15}
    result = client.wait(client.submit(spec))

    print(result.headline)
    print(result.view(metric="log_loss").headline)
    asked = result.queries.query("strategy == 'margin'")
    print("The rows that margin asks about most:", asked["row"].value_counts().index[:5].tolist())
    result.save("table.tex")
