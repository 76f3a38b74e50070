# By CPU only: the cache fills the memory budget at any load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: eigenserve
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: eigenserve}
  minReplicas: 3
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 80}
  behavior:
    # Slowly, since a pod takes its cache and its running jobs with it.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eigenserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eigenserve}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eigenserve-proxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eigenserve-proxy}
