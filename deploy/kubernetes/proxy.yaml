apiVersion: apps/v1
kind: Deployment
metadata:
  name: eigenserve-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: eigenserve-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eigenserve-proxy}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 70
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        runAsGroup: 101
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: nginx:1.28-alpine
          command: [nginx, -e, stderr, -p, /scratch, -c, /config/nginx.conf]
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            tcpSocket: {port: http}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]} # Until the service stops sending connections.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: config
          configMap: {name: eigenserve-proxy}
        - name: scratch # Holds large bodies, so that they can be sent again.
          emptyDir: {sizeLimit: 8Gi}
---
# The address for clients, and for an Ingress or Gateway that adds TLS.
apiVersion: v1
kind: Service
metadata:
  name: eigenserve
spec:
  selector: {app.kubernetes.io/name: eigenserve-proxy}
  ports:
    - {name: http, port: 80, targetPort: http}
