# Needs KEDA. It counts work in Postgres, since the length of Redis's list leaves out running work.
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
        # Unfinished trials, uploads to read, campaigns to prepare, and a slot for every 8 blocks on offer.
        query: >-
          SELECT (SELECT coalesce(sum(total - done - failed), 0) FROM experiments
                  WHERE status IN ('queued', 'running'))
               + (SELECT count(*) FROM datasets WHERE status = 'processing')
               + (SELECT count(*) FROM campaigns WHERE revision > prepared_revision)
               + (SELECT coalesce(sum(block_count / 8), 0) FROM scoring_steps
                  JOIN trials ON trials.id = trial_id WHERE status = 'running')
        targetQueryValue: "2"  # The processes of one worker.
