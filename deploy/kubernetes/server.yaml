apiVersion: apps/v1
kind: Deployment
metadata:
  name: eigenserve
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: eigenserve}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  minReadySeconds: 10 # The proxy finds a new pod before an old one goes.
  template:
    metadata:
      labels: {app.kubernetes.io/name: eigenserve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would add variables named EIGENSERVE_*.
      terminationGracePeriodSeconds: 70 # More than the drain delay and the grace together.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: eigenserve}
      containers:
        - name: server
          image: eigenserve
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - configMapRef: {name: eigenserve}
            - secretRef: {name: eigenserve-s3, optional: true} # Not needed with credentials=role.
          env:
            - {name: EIGENSERVE_API_KEYS_FILE, value: /keys/keys}
            # Keep serving until the cluster's DNS, which caches, has dropped this pod.
            - {name: EIGENSERVE_DRAIN_DELAY, value: 35s}
            - {name: EIGENSERVE_GRACE, value: 25s}
          # The server takes its workers from the CPU limit, and three quarters
          # of the memory limit as its budget.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "4", memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: eigenserve-keys}
---
# One address for each ready pod, for the proxy and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: eigenserve-replicas
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: eigenserve}
  ports:
    - {name: http, port: 8080}
