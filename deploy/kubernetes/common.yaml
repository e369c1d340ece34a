# A patch with what every Deployment has.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9300"}
    spec:
      # Else the Service moodwire-console sets MOODWIRE_CONSOLE_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: moodwire
          image: moodwire
          envFrom:
            - configMapRef: {name: moodwire-environment}
            - secretRef: {name: moodwire}
          ports: [{name: metrics, containerPort: 9300}]
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: settings, mountPath: /settings, readOnly: true}]
      volumes:
        - name: settings
          configMap: {name: moodwire-settings}
