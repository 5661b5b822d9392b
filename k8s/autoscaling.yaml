# Needs KEDA. Each pool follows the work of its own queues, counted in Postgres, since Redis holds
# only a few messages for each experiment and none for running work.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 1
  maxReplicaCount: 16
  pollingInterval: 10
  triggers:
    - type: postgresql
      metadata:
        host: postgres.askwell.svc.cluster.local
        port: "5432"
        dbName: askwell
        userName: askwell
        passwordFromEnv: POSTGRES_PASSWORD
        sslmode: disable
        # Unfinished trials, other tasks, and a slot for every 8 scoring blocks on offer.
        query: >-
          SELECT (SELECT coalesce(sum(total - done - failed), 0) FROM experiments
                  WHERE status IN ('queued', 'running') AND queue = 'askwell')
               + (SELECT count(*) FROM tasks WHERE queue IN ('askwell', 'askwell-interactive')
                  AND kind NOT IN ('run_trials', 'score_blocks'))
               + (SELECT coalesce(sum(block_count / 8), 0) FROM scoring_steps
                  JOIN trials ON trials.id = trial_id JOIN experiments ON experiments.id = experiment_id
                  WHERE trials.status = 'running' AND queue = 'askwell')
        targetQueryValue: "2"  # The processes of one worker.
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker-big-memory
spec:
  scaleTargetRef: {name: worker-big-memory}
  minReplicaCount: 0
  maxReplicaCount: 4
  pollingInterval: 10
  triggers:
    - type: postgresql
      metadata:
        host: postgres.askwell.svc.cluster.local
        port: "5432"
        dbName: askwell
        userName: askwell
        passwordFromEnv: POSTGRES_PASSWORD
        sslmode: disable
        # Unfinished trials, other tasks, and a slot for every 8 scoring blocks on offer.
        query: >-
          SELECT (SELECT coalesce(sum(total - done - failed), 0) FROM experiments
                  WHERE status IN ('queued', 'running') AND queue = 'big-memory')
               + (SELECT count(*) FROM tasks WHERE queue IN ('big-memory')
                  AND kind NOT IN ('run_trials', 'score_blocks'))
               + (SELECT coalesce(sum(block_count / 8), 0) FROM scoring_steps
                  JOIN trials ON trials.id = trial_id JOIN experiments ON experiments.id = experiment_id
                  WHERE trials.status = 'running' AND queue = 'big-memory')
        targetQueryValue: "1"  # The processes of one worker.
