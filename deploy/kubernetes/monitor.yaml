apiVersion: apps/v1
kind: Deployment
metadata: {name: moodwire-monitor}
spec:
  # Never two at once: each would see only a part of a brand's posts.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/component: monitor}}
  template:
    metadata: {labels: {app.kubernetes.io/component: monitor}}
    spec:
      containers:
        - name: moodwire
          args: [monitor, --console-host, 0.0.0.0, --console-port, "8750"]
          ports: [{name: console, containerPort: 8750}]
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 30
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
          volumeMounts:
            - {name: store, mountPath: /data}
            - {name: registry, mountPath: /data/models}
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: moodwire-store}
        - name: registry
          persistentVolumeClaim: {claimName: moodwire-registry}
---
apiVersion: v1
kind: Service
metadata: {name: moodwire-console}
spec:
  selector: {app.kubernetes.io/component: monitor}
  ports: [{name: console, port: 8750}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: moodwire-store}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
