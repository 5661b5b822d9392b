"""Is it worth asking about words? Every method spends 40 units; a document costs 1, a word 0.2.

    python examples/words_and_documents.py DATA_FOLDER

`text_tasks.py` says what the folder holds.
"""

from text_tasks import TRIAL, by_task, lead_over, study

WITHOUT_EM = {"name": "synthesized_bayes", "unlabelled_weight": 0, "word_weight": 10}
PAPERS_MODEL = {"name": "dualist_bayes", "word_weight": 50, "presence": False, "balanced": False}
# The score that synthesized documents are ranked by, with only real ones to choose from.
DOCUMENTS_ONLY = {"name": "output_change", "shortlist": 20}
ARMS = {
    "synthesized_features": {"name": "synthesized_features"},
    "documents only": DOCUMENTS_ONLY | {"learner": "synthesized_bayes"},
    "synthesized_features, no EM": {"name": "synthesized_features", "learner": WITHOUT_EM},
    "documents only, no EM": DOCUMENTS_ONLY | {"learner": WITHOUT_EM},
    "dualist": {"name": "dualist"},
    "dualist, paper's model": {"name": "dualist", "learner": PAPERS_MODEL},
    "tandem": {"name": "tandem"},
    "expected_utility": {"name": "expected_utility"},
    "margin": {"name": "margin", "learner": "naive_bayes"},
    "random": {"name": "random", "learner": "naive_bayes"},
}


def main() -> None:
    arms = [arm | {"label": label} for label, arm in ARMS.items()]
    result = study(__doc__)({"strategies": arms, "budget": 40})
    trials = result.trials.set_index(TRIAL)
    for part, title in {"final": "at 40 units", "area": "averaged over the run"}.items():
        accuracy = 100 * trials[f"accuracy_{part}"]
        table = by_task(accuracy).round(1)
        for baseline in ("margin", "documents only", "documents only, no EM"):
            table[f"over {baseline}"] = lead_over(baseline, accuracy)
        print(f"\nAccuracy {title}, in per cent:\n{table.to_string()}")

    asked = result.queries.query("kind != 'row'")
    asked = asked.assign(asked=1, answered=asked["answer"].notna() & (asked["answer"] != "[]"))
    each_arm = len(trials) / len(ARMS)
    print("\nWords or synthesized documents in a mean trial, and how many were given a class:")
    print((asked.groupby("strategy")[["asked", "answered"]].sum() / each_arm).round(1))


if __name__ == "__main__":
    main()
