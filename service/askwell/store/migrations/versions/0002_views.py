"""Views for people who query the database themselves. `docs/results.md` describes them."""

from alembic import op

revision = "0002"
down_revision = "0001"

_TRIALS = """
SELECT trials.experiment_id, experiments.name AS experiment, experiments.created_at,
       trials.dataset_id, datasets.name AS dataset, arms.label, arms.strategy, arms.learner,
       trials.repeat, trials.id AS trial_id, trials.status, trials.rounds, trials.seconds,
       trials.stop_reason, trials.error
FROM trials
JOIN experiments ON experiments.id = trials.experiment_id
JOIN datasets ON datasets.id = trials.dataset_id
JOIN arms ON arms.experiment_id = trials.experiment_id AND arms.position = trials.arm
"""
_ARM = "experiment_id, experiment, created_at, dataset_id, dataset, label, strategy, learner"
_SCORES = f"""
SELECT {_ARM}, repeat, trial_id, series AS metric, area, final
FROM trial_overview JOIN curves USING (trial_id)
WHERE status = 'succeeded' AND series NOT IN ('labels', 'cost', 'seen')
"""
_ARMS = f"""
SELECT {_ARM}, metric, count(area) AS trials, avg(area) AS area, avg(final) AS final
FROM trial_results GROUP BY {_ARM}, metric
"""


def upgrade() -> None:
    is_postgres = op.get_bind().dialect.name == "postgresql"
    views = {
        "trial_overview": _TRIALS,
        "trial_results": _SCORES,
        "arm_results": _ARMS,
        "curve_points": _points(is_postgres),
        "query_log": _queries(is_postgres),
    }
    for name, select in views.items():
        op.get_bind().exec_driver_sql(f"CREATE VIEW {name} AS {select}")


def _points(is_postgres: bool) -> str:
    def double(column: str) -> str:
        """Neither database can cast bytes to a float, so its fields are taken apart."""

        def byte(at: int) -> str:
            if is_postgres:
                return f"get_byte({column}, 8 * round + {at})::bigint"
            digits = f"hex(substr({column}, 8 * numbers.key + {at + 1}, 1))"
            high, low = (f"instr('123456789ABCDEF', substr({digits}, {k}, 1))" for k in (1, 2))
            return f"(16 * {high} + {low})"

        exponent = f"(({byte(7)} & 127) * 16 + ({byte(6)} >> 4))"
        low_bits = " + ".join(f"{byte(at)} * {256**at}" for at in range(6))
        mantissa = f"({low_bits} + (({byte(6)} & 15) + 16) * {256**6})"
        scale = f"power(CAST(2 AS DOUBLE PRECISION), {exponent} - 1075)"
        value = f"(1 - 2 * ({byte(7)} >> 7)) * {mantissa} * {scale}"
        return f"CASE {exponent} WHEN 2047 THEN NULL WHEN 0 THEN 0 ELSE {value} END"

    if is_postgres:
        # Joining an empty string on makes Postgres fetch a long curve once, not for each byte.
        whole = (
            "SELECT own.points || '' AS score, told.points || '' AS labels, "
            "spent.points || '' AS cost OFFSET 0"
        )
        rounds = f"LATERAL ({whole}) AS whole CROSS JOIN generate_series(0, rounds) AS round"
        number, columns = "round", ("whole.labels", "whole.cost", "whole.score")
    else:
        zeros = "'[' || replace(hex(zeroblob(rounds)), '00', '0,') || '0]'"
        rounds = f"json_each({zeros}) AS numbers"
        number, columns = "numbers.key", ("told.points", "spent.points", "own.points")
    labels, cost, value = map(double, columns)
    return f"""
        SELECT {_ARM}, repeat, trial.trial_id, own.series AS metric, {number} AS round,
               {labels} AS labels, {cost} AS cost, {value} AS value
        FROM trial_overview AS trial
        JOIN curves AS own ON own.trial_id = trial.trial_id AND own.series NOT IN ('labels', 'cost')
        JOIN curves AS told ON told.trial_id = trial.trial_id AND told.series = 'labels'
        JOIN curves AS spent ON spent.trial_id = trial.trial_id AND spent.series = 'cost'
        CROSS JOIN {rounds}
        WHERE status = 'succeeded'
    """


def _queries(is_postgres: bool) -> str:
    real = "DOUBLE PRECISION"
    fields = {"round": "INTEGER", "kind": "TEXT", "row": "INTEGER", "answer": "TEXT"}
    fields |= {"cost": real, "score": real, "words": "TEXT"}
    field = "asked.value ->> '{}'" if is_postgres else "json_extract(asked.value, '$.{}')"
    columns = [f'CAST({field.format(key)} AS {kind}) AS "{key}"' for key, kind in fields.items()]
    return f"""
        SELECT {_ARM}, repeat, trial_id, {", ".join(columns)}
        FROM trial_overview JOIN trial_logs USING (trial_id)
        CROSS JOIN {"json_array_elements" if is_postgres else "json_each"}(queries) AS asked
        WHERE status = 'succeeded'
    """
