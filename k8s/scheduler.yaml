apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 1
  selector:
    matchLabels: {app: scheduler}
  template:
    metadata:
      labels: {app: scheduler}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: scheduler
          image: askwell
          command: [askwell, scheduler]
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
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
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
