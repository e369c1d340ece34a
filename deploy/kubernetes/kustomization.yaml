# Ingest, workers and monitor, for a Kafka that you already run; see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [settings.yaml, ingest.yaml, worker.yaml, monitor.yaml]

images:
  - {name: moodwire, newName: registry.example.com/moodwire, newTag: 0.1.0}

labels:
  - pairs: {app.kubernetes.io/name: moodwire}
    includeSelectors: true

patches:
  - path: common.yaml
    target: {kind: Deployment}

# KEDA asks the same broker as the workers.
replacements:
  - source: {kind: ConfigMap, name: moodwire-environment, fieldPath: data.MOODWIRE_BROKER}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.bootstrapServers]
