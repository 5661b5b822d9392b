# A second pool, as an example. It runs only the experiments that say `queue: big-memory`, and has
# no pod while there are none. For a GPU pool, copy it and its ScaledObject.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker-big-memory
spec:
  # autoscaling.yaml sets the replicas.
  selector:
    matchLabels: {app: worker-big-memory}
  template:
    metadata:
      labels: {app: worker-big-memory}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: worker-big-memory
          image: askwell
          command: [askwell, worker, --concurrency, "1", --queues, big-memory]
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
            requests: {cpu: "1", memory: 32Gi}
            limits: {memory: 36Gi}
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
