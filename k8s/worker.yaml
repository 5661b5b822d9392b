apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # autoscaling.yaml sets the replicas.
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: worker
          image: askwell
          command: [askwell, worker, --concurrency, "2"]
          envFrom:
            - secretRef: {name: askwell}
          env:
            - name: ASKWELL_DATABASE_URL
              value: postgresql://askwell:$(POSTGRES_PASSWORD)@postgres:5432/askwell
            - name: ASKWELL_BROKER_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
          livenessProbe:
            exec:
              command: [sh, -c, 'find "$ASKWELL_HOME/heartbeat" -mmin -5 | grep -q .']
            initialDelaySeconds: 60
            periodSeconds: 30
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 9Gi}  # ASKWELL_MAX_TRIAL_BYTES for each process, and room to spare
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
