apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 10
  # A Job cannot be changed, so it removes itself before the next upgrade.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {app: migrate}
    spec:
      restartPolicy: OnFailure
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: migrate
          image: askwell
          command: [askwell, migrate]
          envFrom:
            - secretRef: {name: askwell}
          env:
            - name: ASKWELL_DATABASE_URL
              value: postgresql://askwell:$(POSTGRES_PASSWORD)@postgres:5432/askwell
            - name: ASKWELL_BROKER_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/askwell}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
