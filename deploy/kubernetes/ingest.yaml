apiVersion: apps/v1
kind: Deployment
metadata: {name: moodwire-ingest}
spec:
  # Never two at once: X allows one connection, and bills for what each reads.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/component: ingest}}
  template:
    metadata: {labels: {app.kubernetes.io/component: ingest}}
    spec:
      containers:
        - name: moodwire
          args: [ingest, bluesky]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          volumeMounts: [{name: positions, mountPath: /data}]
      volumes:
        - name: positions
          persistentVolumeClaim: {claimName: moodwire-positions}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: moodwire-positions}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
