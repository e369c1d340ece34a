apiVersion: apps/v1
kind: Deployment
metadata: {name: moodwire-worker}
spec:
  selector: {matchLabels: {app.kubernetes.io/component: worker}}
  template:
    metadata: {labels: {app.kubernetes.io/component: worker}}
    spec:
      containers:
        # No liveness probe: a stalled worker exits by itself.
        - name: moodwire
          args: [worker]
          resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 1Gi}}
          volumeMounts: [{name: registry, mountPath: /data/models, readOnly: true}]
      volumes:
        - name: registry
          persistentVolumeClaim: {claimName: moodwire-registry}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: moodwire-worker}
spec:
  scaleTargetRef: {name: moodwire-worker}
  minReplicaCount: 1
  maxReplicaCount: 12 # the partitions; a further worker would have none
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: set by kustomization.yaml
        consumerGroup: moodwire-worker
        topic: tweets.raw
        offsetResetPolicy: earliest
        lagThreshold: "10000" # one worker for each so many posts that wait
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: moodwire-registry}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 2Gi}}
