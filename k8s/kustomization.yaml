# docs/deployment.md has the steps. secrets.env is yours to create; there is no default password.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: askwell
resources:
  - namespace.yaml
  - postgres.yaml
  - redis.yaml
  - migrate.yaml
  - api.yaml
  - worker.yaml
  - worker-big-memory.yaml
  - scheduler.yaml
  - autoscaling.yaml
secretGenerator:
  - name: askwell
    envs: [secrets.env]
images:
  - name: askwell
    newName: askwell  # Your registry's path.
    newTag: 0.1.0
