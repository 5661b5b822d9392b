"""Data with known answers, and an annotator who gives them."""

import numpy as np


def blobs(rows=60):
    """Points of three overlapping classes, and the class of each."""
    codes = np.arange(rows) % 3
    points = np.random.default_rng(0).normal(size=(rows, 3)) + 2 * np.eye(3)[codes]
    return points, np.array(["ant", "bee", "cow"])[codes].tolist()


def csv_of(points, labels, known):
    """Only the rows in `known` have their label."""
    lines = [
        ",".join([*(f"{value:.6f}" for value in point), labels[row] if row in known else ""])
        for row, point in enumerate(points)
    ]
    return "\n".join(["u,v,w,kind", *lines])


class Annotator:
    def __init__(self, api, campaign_id, name="one"):
        self.api, self.path, self.name = api, f"/campaigns/{campaign_id}", name

    def post(self, action, **body):
        return self.api.post(f"{self.path}/{action}", json={"annotator": self.name, **body})

    def ask(self, count=1, **options):
        """With the API in this process, the workers catch up first."""
        if hasattr(self.api, "work"):
            self.api.work()
            options["wait"] = 0
        return self.post("ask", count=count, **options).raise_for_status().json()["queries"]

    def tell(self, query, label):
        answers = [{"query": query["id"], "label": label}]
        return self.post("tell", answers=answers).raise_for_status().json()

    def tell_all(self, queries, labels):
        """Answer in one request, with each row's label."""
        answers = [{"query": query["id"], "label": labels[query["row"]]} for query in queries]
        return self.post("tell", answers=answers).raise_for_status().json()

    def label(self, labels, count, **options):
        """Answer truly, one query at a time. Returns the queries."""
        asked = []
        while len(asked) < count:
            for query in self.ask(**options):
                self.tell(query, labels[query["row"]])
                asked.append(query)
        return asked

    def campaign(self):
        if hasattr(self.api, "work"):
            self.api.work()
        return self.api.fetch(self.path)


def start(api, content, file_name="animals.csv", label="kind", **spec):
    dataset = api.upload(file_name, content, label=label).raise_for_status().json()
    reply = api.post("/campaigns", json={"dataset": dataset["id"], **spec})
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]
